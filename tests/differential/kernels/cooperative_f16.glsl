#version 450
// Cooperative matrices of 16-bit floats, summed in 16 bits.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"

#define FACTOR float16_t
#define SUM float16_t
#define FACTOR_OF(word) FACTOR(word >> 29)
#define TERM_OF(word) SUM(float(word >> 28) + 0.5)
#include "cooperative.glsl"
