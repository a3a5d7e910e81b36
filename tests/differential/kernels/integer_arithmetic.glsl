#version 450
// Wrapping arithmetic, and the integer functions of GLSL.std.450.
#include "common.glsl"

void main() {
    put(u(0) + u(1)); put(u(0) - u(1)); put(u(0) * u(1)); puti(-s(0));
    put4(u4(0) * u4(4) + u4(8));
    puti(abs(s(0) | 1)); puti(sign(s(1)));
    put(min(u(0), u(1))); put(max(u(0), u(1))); puti(min(s(0), s(1))); puti(max(s(0), s(1)));
    put(clamp(u(2), 1000u, 3000000000u)); puti(clamp(s(2), -70000, 90000));
}
