#version 450
// Cooperative matrices of 16-bit floats, summed in 32 bits.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"

#define FACTOR float16_t
#define SUM float
#define FACTOR_OF(word) FACTOR(word >> 24)
#define TERM_OF(word) (float(word >> 20) + 0.5)
#include "cooperative.glsl"
