#version 450
// Cooperative matrices of bfloat16, summed in 32 bits.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_bfloat16 : require
#include "common.glsl"

#define FACTOR bfloat16_t
#define SUM float
#define FACTOR_OF(word) FACTOR(float(word >> 24))
#define TERM_OF(word) (float(word >> 20) + 0.5)
#include "cooperative.glsl"
