#version 450
// Scalar layout, where vectors straddle 16 bytes.
#extension GL_EXT_scalar_block_layout : require
#include "common.glsl"

struct Tight { uint tag; uvec3 triples[2]; mat3x3 turn; };
layout(binding = 4, scalar) buffer Tights { uint head; Tight tights[]; };

void main() {
    if (me() >= 200u) return;
    put4(tights[me()].triples[u(0) % 2u].xyzz); put4(floatBitsToUint(tights[me()].turn[2]).xyzz);
    tights[me()].triples[1] = u4(1).xyz;
}
