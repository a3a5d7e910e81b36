#version 450
// Shared cases, falling through, a default in the middle, and leaving a loop from a case.
#include "common.glsl"

void main() {
    uint x = 1u;
    for (int i = 0; i < 5; i++) {
        switch (s(i) >> 29) {
        case -4: case 3: x += 10u; break;
        case -1: x *= 3u;
        default: x += 1u;
        case 0: x ^= 64u; break;
        case 1: continue;
        case 2: if (s(i + 5) < 0) break; x += 1000u; break;
        }
        put(x);
    }
}
