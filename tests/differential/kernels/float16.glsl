#version 450
// Half precision. One unit in the last place is 8192 of single precision.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#include "common.glsl"

layout(binding = 4) buffer Halves { f16vec2 cells[]; };

void close(float16_t x, float count) { within(float(x), count * (abs(float(x)) / 1024.0 + 6.2e-5)); }

void main() {
    // Multiples of 1/128 below 4 are exact.
    f16vec4 v = f16vec4(floor(f4(0) * 128.0) / 128.0);
    float16_t p = abs(v.w) + 0.5hf;
    close(v.x + v.y, 1.0); close(v.x * v.y, 1.0); close(v.x / p, 3.0); close(sqrt(p), 4.0);
    close(float16_t(f(4)), 1.0); within(float(dot(v.xy, v.zw)), 0.07);
    same(float(floor(v.x))); same(float(max(v.x, -v.y))); same(float(float16_t(s(5) >> 22)));
    puti(int(v.x * 16.0hf)); putb(v.x < v.y); put(packFloat2x16(f16vec2(p, -p)));
    cells[me()] = f16vec2(p, -p);
}
