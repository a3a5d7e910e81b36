#version 450
// Taking floats apart and putting them together.
#include "common.glsl"

void main() {
    vec2 whole;
    vec2 fraction = modf(f4(0).xy * 8.0, whole);
    same(fraction.x); same(fraction.y); same(whole.x); same(whole.y);
    int exponent;
    same(frexp(f(2), exponent)); puti(exponent);
    same(ldexp(f(3), s(4) >> 26));
    put(floatBitsToUint(positive(5))); same(intBitsToFloat(0x3f000000 | (s(6) & 0xffffff)));
}
