#version 450
// 8-bit integers in registers, buffers, push constants and shared memory.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
#include "common.glsl"

#define BITS 8
#define U uint8_t
#define S int8_t
#include "narrow.glsl"
