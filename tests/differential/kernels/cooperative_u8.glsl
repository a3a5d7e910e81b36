#version 450
// Cooperative matrices of unsigned bytes.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"

#define FACTOR uint8_t
#define SUM uint
#define FACTOR_OF(word) FACTOR(word)
#define TERM_OF(word) (uint(word) >> 12)
#include "cooperative.glsl"
