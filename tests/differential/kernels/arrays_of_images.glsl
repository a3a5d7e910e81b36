#version 450
// Arrays of images and samplers. Each element of `textures` has another format.
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
#include "common.glsl"

layout(binding = 5) uniform usampler2D combined[];
layout(binding = 6) uniform itexture2D textures[6];
layout(binding = 7) uniform sampler samplers[4];
layout(binding = 8, r32ui) uniform uimage2D planes[5];

void main() {
    ivec2 at = ivec2(me() % 16u, me() / 16u);
    // Odd eighths of a texel, well past the edges.
    vec2 place = (2.0 * floor(f4(0).xy * 32.0) + 1.0) / 128.0;
    put4(texelFetch(combined[nonuniformEXT(u(2) % 40u)], at, 0));
    put4(uvec4(texelFetch(textures[gl_WorkGroupID.x + 4u], at, 0)));
    put4(uvec4(textureLod(nonuniformEXT(isampler2D(textures[u(3) % 6u], samplers[u(4) % 4u])), place, 0.0)));
    uint plane = u(5) % 4u;
    imageStore(planes[nonuniformEXT(plane)], at, imageLoad(planes[nonuniformEXT(plane)], at) + u(6));
    imageAtomicAdd(planes[4], at / 4, u(7));
}
