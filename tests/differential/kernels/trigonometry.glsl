#version 450
// Angles, inside the ranges where Vulkan states a precision.
#include "common.glsl"

void main() {
    float angle = f(0) * 0.75, unit = f(1) * 0.24;
    within(sin(angle), 4.9e-4); within(cos(angle), 4.9e-4); within(tan(unit), 2.1e-3);
    within(asin(unit), 7e-4); within(acos(unit), 1.5e-3);
    ulps(atan(f(2) + 5.0), 4096.0); ulps(atan(-positive(3), f(4)), 4096.0);
    ulps(radians(f(5)), 2.0); ulps(degrees(f(5)), 2.0);
}
