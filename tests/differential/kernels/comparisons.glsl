#version 450
// Every comparison, on values that are often equal.
#include "common.glsl"

void main() {
    int a = s(0) >> 30, b = s(1) >> 30;
    putb(a == b); putb(a != b); putb(a < b); putb(a <= b); putb(a > b); putb(a >= b);
    uint c = uint(a), d = uint(b);
    putb(c < d); putb(c <= d); putb(c > d); putb(c >= d);
    float x = float(a), y = float(b);
    putb(x == y); putb(x != y); putb(x < y); putb(x <= y); putb(x > y); putb(x >= y);
    put4(uvec4(lessThan(f4(0), f4(4))));
    float odd = uintBitsToFloat(u(2) % 2u == 0u ? 0x7f800000u | (u(3) & 0x80400000u) : u(3) >> 2);
    putb(isnan(odd)); putb(isinf(odd));
}
