#version 450
// Reductions and scans, with some lanes inactive and inside a loop.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
#include "common.glsl"

void main() {
    for (int i = 0; i < int(u(9) % 4u); i++) put(subgroupAdd(u(i)));
    subgroupBarrier();
    if (u(1) % 4u == 0u) return;
    put4(subgroupInclusiveAdd(u4(0))); put(subgroupExclusiveMul(u(0) | 1u));
    put(subgroupExclusiveMin(u(0))); put(subgroupMax(u(0)));
    puti(subgroupExclusiveMin(s(0))); puti(subgroupExclusiveMax(s(0)));
    put(subgroupExclusiveAnd(u(0))); put(subgroupOr(u(0) & u(2))); put(subgroupInclusiveXor(u(0)));
    putb(subgroupExclusiveAnd(s(0) < 0)); putb(subgroupInclusiveOr(s(0) < 0)); putb(subgroupXor(s(0) < 0));
    within(subgroupAdd(f(0)), 2e-4); ulps(subgroupInclusiveMul(1.0 + f(0) / 64.0), 128.0);
    same(subgroupMin(f(0))); same(subgroupInclusiveMax(f(0)));
    put(subgroupClusteredAdd(u(0), 4u)); puti(subgroupClusteredMax(s(0), 2u));
}
