#version 450
// 64-bit integers.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#include "common.glsl"

layout(binding = 4) buffer Wide { uint64_t cells[]; };

void put64(uint64_t x) { put2(unpackUint2x32(x)); }

void main() {
    uint64_t a = cells[me()], b = packUint2x32(u4(0).xy), small = (b >> (u(2) % 64u)) | 1ul;
    int64_t c = int64_t(a), d = int64_t(b);
    put64(a + b); put64(a - b); put64(a * b); put64(a / small); put64(a % small);
    put64((c | 1l) / (d >> 20 | 1l)); put64(-c); put64(abs(c | 1l)); put64(min(c, d)); put64(max(a, b));
    put64(a << (u(2) % 64u)); put64(c >> (u(2) % 64u)); put64(~a & b); putb(a < b); putb(c < d);
    put64(int64_t(s(3))); put64(uint64_t(u(3))); ulps(float(a), 1.0); ulps(float(c), 1.0);
    put64(int64_t(f(4) * 1099511627776.0)); put64(s(5) < 0 ? a : b);
    cells[me()] = a ^ b;
}
