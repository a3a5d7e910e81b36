// What the kernels in this folder share. `mod.rs` says how they are run and mutated.
#version 450
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require

layout(local_size_x = 64) in;
// 256 numbers below 1,000.
layout(binding = 0) readonly buffer Data { uint data[]; };

#define me gl_LocalInvocationIndex
#define group gl_WorkGroupID.x
#define global gl_GlobalInvocationID.x
#define lane gl_SubgroupInvocationID

// The last arguments of an atomic on a buffer.
#define RELAXED gl_ScopeQueueFamily, 0, 0
#define ACQUIRE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquire | gl_SemanticsMakeVisible
#define RELEASE gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsRelease | gl_SemanticsMakeAvailable
// All arguments of a barrier that orders a workgroup's buffers and shared memory.
#define WHOLE_WORKGROUP gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, \
    gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible
