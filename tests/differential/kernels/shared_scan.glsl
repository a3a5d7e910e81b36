#version 450
// A prefix sum in shared memory.
#include "common.glsl"

shared uint sums[64];

void main() {
    uint lane = gl_LocalInvocationIndex;
    sums[lane] = u(0);
    for (uint reach = 1u; reach < 64u; reach *= 2u) {
        barrier();
        uint before = 0u;
        if (lane >= reach) before = sums[lane - reach];
        barrier();
        sums[lane] += before;
    }
    put(sums[lane]);
}
