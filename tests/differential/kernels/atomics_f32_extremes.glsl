#version 450
// Atomic minima and maxima of 32-bit floats.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
#include "common.glsl"

#define REAL float
#define ONE atomicMax
#define OTHER atomicMin
#include "float_atomics.glsl"
