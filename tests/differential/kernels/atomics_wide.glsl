#version 450
// Atomics on 64-bit integers, and on floats whose sums are exact.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require
#include "common.glsl"

layout(binding = 4) buffer Cells { uint64_t wide[16]; int64_t signed_wide[8]; float sums[]; };

void main() {
    uint bin = u(0) % 8u;
    uint64_t value = packUint2x32(u4(1).xy);
    atomicAdd(wide[bin], value); atomicMax(wide[8u + bin], value); atomicMin(signed_wide[bin], int64_t(value));
    sums[me()] = float(u(3) % 100u);
    same(atomicAdd(sums[me()], float(u(4) % 100u)));
}
