#version 450
// Arrays of every other kind: each plane gets a sampled texel plus a fetched one plus a uniform.
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 2) in;
layout(binding = 0, r32ui) writeonly uniform uimage2D planes[];
layout(binding = 1) uniform usampler2D sampled[2];
layout(binding = 2) uniform usamplerBuffer fetched[2];
layout(set = 1, binding = 0) uniform Term { uint value; } terms[2];

void main() {
    uint at = gl_LocalInvocationIndex;
    uint sum = textureLod(sampled[nonuniformEXT(at)], vec2(0.5), 0).x
        + texelFetch(fetched[nonuniformEXT(at)], 0).x + terms[nonuniformEXT(at)].value;
    imageStore(planes[nonuniformEXT(at)], ivec2(0), uvec4(sum));
}
