#version 450
// Moving values between lanes.
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_quad : require
#include "common.glsl"

void main() {
    uint lane = gl_SubgroupInvocationID;
    put4(subgroupShuffle(u4(0), u(4) % gl_SubgroupSize)); same(subgroupShuffleXor(f(0), 3u));
    uint up = subgroupShuffleUp(u(0), 2u), down = subgroupShuffleDown(u(0), 1u);
    put(lane >= 2u ? up : 0u); put(lane + 1u < gl_SubgroupSize ? down : 0u);
    put(subgroupQuadBroadcast(u(0), 2u)); put(subgroupQuadSwapHorizontal(u(0)));
    put(subgroupQuadSwapVertical(u(0))); put(subgroupQuadSwapDiagonal(u(0)));
}
