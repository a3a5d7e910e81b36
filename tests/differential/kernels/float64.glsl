#version 450
// Double precision. Sums and products are chosen to be exact.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#include "common.glsl"

layout(binding = 4) buffer Doubles { double cells[]; };

void exact(double x) { put2(unpackDouble2x32(x == 0.0lf ? 0.0lf : x)); }

void main() {
    double a = double(f(0)), b = double(f(1)), p = double(positive(2));
    exact(a + b); exact(a * b - p); exact(fma(a, b, p)); exact(-a); exact(min(a, b)); exact(floor(a * b));
    exact(double(s(3))); exact(double(u(3))); exact(double(int64_t(s(3)) * 1000l));
    ulps(float(a / p), 4.0); ulps(float(sqrt(p)), 6.0); ulps(float(a * b), 1.0);
    puti(int(a * b * 1024.0lf)); put(uint(p * 536870912.0lf)); putb(a < b);
    exact(packDouble2x32(uvec2(u(4), 0x40000000u | u(5) >> 12)) * 2.0lf);
    exact((dmat2(a, b, p, 1.0lf) * dvec2(b, a)).x);
    cells[me()] = p * p;
}
