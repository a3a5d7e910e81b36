#version 450
// Between integers, floats and booleans of 32 bits.
#include "common.glsl"

void main() {
    ulps(float(u(0)), 1.0); ulps(float(s(0)), 1.0);
    puti(int(f(1) * 65536.0)); put(uint(abs(f(1)) * 536870912.0 + 0.0));
    put4(uvec4(ivec4(f4(2) * 4.0))); same(float(s(3) < 0)); putb(bool(u(4) & 1u));
}
