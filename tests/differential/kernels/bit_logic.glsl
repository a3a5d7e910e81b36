#version 450
// Bitwise operations and shifts.
#include "common.glsl"

void main() {
    put(u(0) & u(1)); put(u(0) | u(1)); put(u(0) ^ u(1)); put(~u(0));
    uint by = u(2) % 32u;
    put(u(0) << by); put(u(0) >> by); puti(s(0) >> by);
    put4(u4(0) << (u4(4) & uvec4(31u))); put4(uvec4(ivec4(u4(0)) >> 7));
}
