#version 450
// 16-bit integers in registers, buffers, push constants and shared memory.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#include "common.glsl"

#define BITS 16
#define U uint16_t
#define S int16_t
#include "narrow.glsl"
