#version 450
// Adds the channels of each texel of one buffer to a word of another.
layout(local_size_x = 4) in;
layout(binding = 0) uniform usamplerBuffer source;
layout(binding = 1, r32ui) uniform uimageBuffer sums;

void main() {
    for (int at = int(gl_LocalInvocationIndex); at < min(textureSize(source), imageSize(sums)); at += 4) {
        uvec4 texel = texelFetch(source, at);
        imageAtomicAdd(sums, at, texel.x + texel.y + texel.z + texel.w);
    }
}
