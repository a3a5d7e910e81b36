// Each subgroup clears its own bins, passes a subgroup barrier, and counts atomically. The faulty build drops
// that barrier.
// run: --groups 2 --bind 0=zeros:16 --print 0:u32
// right: 64 64 64 64
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Out { uint total[4]; };
shared uint bins[128 * 4];
void main() {
    uint base = gl_SubgroupID * 4;
    for (uint i = gl_SubgroupInvocationID; i < 4; i += gl_SubgroupSize) bins[base + i] = 0;
#ifdef FAULTY
    // FAULT: relies on the subgroup running in step
#else
    subgroupBarrier();
#endif
    atomicAdd(bins[base + (gl_LocalInvocationIndex * 3 + 1) % 4], 1);
    barrier();
    if (gl_LocalInvocationIndex < gl_NumSubgroups * 4)
        for (uint i = gl_LocalInvocationIndex; i < gl_NumSubgroups * 4; i += 128) atomicAdd(total[i % 4], bins[i]);
}
