#version 450
// Doubles a sampled image, read one texel to the right, into a storage image.
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, r32f) uniform writeonly image2D result;

void main() {
    vec2 at = (vec2(gl_GlobalInvocationID.xy) + vec2(1.5, 0.5)) / vec2(textureSize(source, 0));
    imageStore(result, ivec2(gl_GlobalInvocationID.xy), 2.0 * textureLod(source, at, 0));
}
