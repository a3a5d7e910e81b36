#version 450
// Rounding, signs and ties.
#include "common.glsl"

void main() {
    float x = f(0) * 16.0, tie = float(s(1) >> 26) + 0.5;
    same(floor(x)); same(ceil(x)); same(trunc(x)); within(fract(x), 2e-7);
    same(roundEven(x)); same(roundEven(tie)); same(round(tie + 0.25));
    same(abs(x)); same(sign(x)); same(floor(float(s(2))));
}
