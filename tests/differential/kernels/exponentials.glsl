#version 450
// Powers, logarithms, roots and hyperbolic functions.
#include "common.glsl"

void main() {
    float x = f(0), p = positive(1);
    ulps(exp(x), 4.0 + 2.0 * abs(x)); ulps(exp2(x), 4.0 + 2.0 * abs(x));
    within(log(p), 1e-6); within(log2(p), 1e-6); ulps(pow(p, x), 48.0);
    ulps(sqrt(p), 5.0); ulps(inversesqrt(p), 3.0);
    within(sinh(x), 5e-5); ulps(cosh(x), 14.0); within(tanh(x), 5e-6);
    within(asinh(p), 3e-6); within(acosh(p + 1.0), 3e-6); within(atanh(x * 0.2), 3e-6);
}
