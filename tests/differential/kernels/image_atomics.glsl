#version 450
// Atomics on texels, and conversion on the way into an image.
#include "common.glsl"

layout(binding = 8, r32ui) uniform uimage2D counts;
layout(binding = 9, rg16f) uniform image3D halves;

void main() {
    imageAtomicAdd(counts, ivec2(u(0) % 16u, u(1) % 4u), u(2));
    if (me() < 192u) put(imageAtomicMax(counts, ivec2(me() % 16u, me() / 16u + 4u), u(3)));
    imageStore(halves, ivec3(me() % 8u, me() / 8u % 4u, me() / 32u), floor(f4(0) * 64.0) / 64.0 + 8.0);
}
