#version 450
// Rotations of a subgroup and of its clusters, also by more than their size.
#extension GL_KHR_shader_subgroup_rotate : require
#include "common.glsl"

void main() {
    put4(subgroupRotate(u4(0), 3u)); same(subgroupRotate(f(4), inputs[gl_WorkGroupID.x] % 100u));
    putb(subgroupRotate(s(5) < 0, 1u));
    put(subgroupClusteredRotate(u(6), 1u, 4u)); put(subgroupClusteredRotate(u(7), gl_WorkGroupID.y + 2u, 2u));
}
