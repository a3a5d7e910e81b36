#version 450
// Atomic sums of 16-bit floats.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
#include "common.glsl"

#define REAL float16_t
#define ONE atomicAdd
#define OTHER atomicAdd
#include "float_atomics.glsl"
