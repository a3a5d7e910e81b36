#version 450
// Atomic loads, stores and barriers under the Vulkan memory model.
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_null_initializer : require
#pragma use_vulkan_memory_model
#include "common.glsl"

shared uint zeroed[64] = {};

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane % 2u == 0u) zeroed[lane] = u(0);
    atomicStore(scratch[me()], u(1), gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup,
                   gl_StorageSemanticsShared | gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
    put(zeroed[63u - lane]);
    put(atomicLoad(scratch[me() ^ 9u], gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire));
}
