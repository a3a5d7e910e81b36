#version 450
// A tiled matrix product.
#include "common.glsl"

shared float left[8][8];
shared float right[8][8];

void main() {
    uint x = gl_LocalInvocationIndex % 8u, y = gl_LocalInvocationIndex / 8u;
    float sum = 0.0;
    for (int tile = 0; tile < 3; tile++) {
        left[y][x] = f(tile);
        right[y][x] = f(tile + 3);
        barrier();
        for (int k = 0; k < 8; k++) sum += left[y][k] * right[k][x];
        barrier();
    }
    within(sum, 4e-4);
}
