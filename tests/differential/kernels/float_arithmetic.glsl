#version 450
// Basic arithmetic in single precision.
#include "common.glsl"

void main() {
    ulps(f(0) + f(1), 1.0); ulps(f(0) - f(1), 1.0); ulps(f(0) * f(1), 1.0); same(-f(0));
    ulps(f(0) / positive(1), 3.0);
    within(fma(f(0), f(1), f(2)), 4e-6);
    within4(f4(0) * f(4), 2e-6);
    // Halves keep the quotient away from whole numbers, where the result jumps.
    within(mod(float(s(0) >> 24) + 0.5, float(u(1) % 9u + 1u)), 1e-4);
}
