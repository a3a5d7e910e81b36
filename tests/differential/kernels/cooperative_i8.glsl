#version 450
// Cooperative matrices of signed bytes.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"

#define FACTOR int8_t
#define SUM int
#define FACTOR_OF(word) FACTOR(word)
#define TERM_OF(word) (word >> 12)
#include "cooperative.glsl"
