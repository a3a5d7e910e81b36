#version 450
// Limits, blends and steps.
#include "common.glsl"

void main() {
    same(min(f(0), f(1))); same(max(f(0), f(1))); same(clamp(f(0), -1.0, positive(1)));
    within4(mix(f4(0), f4(4), f(8) * 0.25), 4e-6);
    same(step(f(0), f(1))); same(step(f(0), f(0)));
    within(smoothstep(-positive(0), positive(1), f(2)), 4e-6);
}
