#version 450
// Nested selections, short circuits and an early return.
#include "common.glsl"

bool noted(int k) { put(uint(k)); return s(k) < 0; }

void main() {
    uint x = u(0);
    if (noted(1) && (noted(2) || noted(3))) {
        x += 1u;
        if (gl_WorkGroupID.x == 1u) x *= 3u; else if (s(4) < 0) return;
    } else if (noted(5)) {
        x = s(6) < 0 ? u(7) : x ^ u(8);
    }
    put(x);
}
