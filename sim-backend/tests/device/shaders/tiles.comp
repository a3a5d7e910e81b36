#version 450
// glslc: --target-env=vulkan1.3 -g
// Two subgroups each copy a cooperative matrix, and swap them through shared memory on the way.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer From { float from[]; };
layout(binding = 1) writeonly buffer To { float to[]; };
layout(push_constant) uniform Push { uint first, stride, lane_step, apart, lanes, waits; };
shared float swapped[512];

void main() {
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> tile;
    uint start = first + 256 * gl_SubgroupID + lane_step * (gl_SubgroupInvocationID & 1);
    coopMatLoad(tile, from, start, stride, gl_CooperativeMatrixLayoutRowMajor);
    coopMatStore(tile, swapped, 256 * gl_SubgroupID, 16, gl_CooperativeMatrixLayoutColumnMajor);
    if (waits != 0) barrier();
    coopMatLoad(tile, swapped, 256 - 256 * gl_SubgroupID, 16, gl_CooperativeMatrixLayoutColumnMajor);
    if (gl_SubgroupInvocationID >= lanes) return;
    coopMatStore(tile, to, apart * gl_SubgroupID, 16, gl_CooperativeMatrixLayoutRowMajor);
}
