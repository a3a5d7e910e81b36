#version 450
// Every integer atomic, in ways whose outcome is free of order.
#include "common.glsl"

layout(binding = 4) buffer Signed { int cells[]; };
shared uint histogram[8];

void main() {
    uint bin = u(0) % 8u, lane = gl_LocalInvocationIndex;
    atomicAdd(scratch[bin], u(1)); atomicMin(scratch[8u + bin], u(1)); atomicMax(scratch[16u + bin], u(1));
    atomicAnd(scratch[24u + bin], u(1) | u(2) | u(3)); atomicOr(scratch[32u + bin], 1u << (u(1) % 32u));
    atomicXor(scratch[40u + bin], u(1)); atomicMin(cells[bin], s(1)); atomicMax(cells[8u + bin], s(1));
    put(atomicExchange(scratch[256u + me()], u(2)));
    put(atomicCompSwap(scratch[512u + me()], inputs[512u + me()] ^ (lane & 1u), 5u));
    for (uint seen = scratch[48];;) {
        uint found = atomicCompSwap(scratch[48], seen, seen * (u(3) | 1u));
        if (found == seen) break;
        seen = found;
    }
    if (lane < 8u) histogram[lane] = 0u;
    barrier();
    atomicAdd(histogram[bin], 1u);
    barrier();
    put(histogram[lane % 8u]);
}
