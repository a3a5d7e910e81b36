#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
// The functions of 16-bit floats that a software driver leaves to the C library.

layout(binding = 0) buffer Values { float values[]; };

void main() {
    values[0] = exp(float16_t(values[0]));
    values[1] = log2(float16_t(values[1]));
    values[2] = sin(float16_t(values[2]));
    values[3] = cos(float16_t(values[3]));
    values[4] = pow(float16_t(values[4]), float16_t(values[4]));
}
