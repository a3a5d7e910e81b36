// What the twins in this folder's tables share. `table.rs` describes the tables.
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require

#ifdef FAULTY
#define TWIN(repaired, faulty) faulty
#else
#define TWIN(repaired, faulty) repaired
#endif

layout(local_size_x = INVOCATIONS) in;
layout(binding = 0) buffer Result { uint result[]; };
layout(binding = 1) coherent buffer Zeroed { uint zeroed[]; };
layout(binding = 2) buffer Unwritten { uint unwritten[]; };
layout(push_constant) uniform Push { uint zero; };
shared uint tile[256];

#define me gl_LocalInvocationIndex
#define lane gl_SubgroupInvocationID
#define LOAD(word) atomicLoad(word, gl_ScopeDevice, 0, 0)
#define STORE(word, value) atomicStore(word, value, gl_ScopeDevice, 0, 0)

// The same value, hidden from compilers.
uint u(uint value) { return value ^ zero; }
int i(int value) { return value ^ int(zero); }
float f(float value) { return uintBitsToFloat(floatBitsToUint(value) ^ zero); }
float infinity() { return uintBitsToFloat(u(0x7f800000)); }
float nan() { return uintBitsToFloat(u(0x7fc00000)); }

// Undefined values that no compiler can remove.
uint junk() { return tile[u(255)]; }
float float_junk() { return uintBitsToFloat(junk()); }

// Appends to the result.
uint given = 0;
void give(uint value) { result[given++] = value; }
void give(int value) { give(uint(value)); }
void give(bool value) { give(uint(value)); }
void give(float value) { give(floatBitsToUint(value)); }

// Adds to the result's first word.
void tally(uint value) { atomicAdd(result[0], value); }
