#version 450
// Texel buffers of 256 texels. The elements of the arrays go through every format.
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
#include "common.glsl"

layout(binding = 5) uniform textureBuffer floats[10];
layout(binding = 6) uniform utextureBuffer naturals[6];
layout(binding = 7) uniform itextureBuffer integers[6];
layout(binding = 8, r32ui) uniform uimageBuffer counts;
layout(binding = 9, rgba16f) uniform imageBuffer halves;
layout(binding = 10, rgba8i) uniform iimageBuffer bytes[2];

void main() {
    int at = int(me());
    put2(uvec2(textureSize(floats[3]), imageSize(halves)));
    within4(texelFetch(floats[nonuniformEXT(u(0) % 10u)], 255 - at), 4e-5);
    put4(texelFetch(naturals[nonuniformEXT(u(1) % 6u)], at));
    put4(uvec4(texelFetch(integers[nonuniformEXT(u(2) % 6u)], at)));
    imageAtomicMax(counts, int(u(3) % 256u), u(4));
    within4(imageLoad(halves, at), 1e-37);
    imageStore(halves, at, floor(f4(5) * 64.0) / 64.0 + 8.0);
    uint side = u(9) % 2u;
    imageStore(bytes[nonuniformEXT(side)], at, imageLoad(bytes[nonuniformEXT(1u - side)], at).wzyx);
}
