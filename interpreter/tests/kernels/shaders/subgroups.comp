#version 450
// Twelve results for each active invocation, which a model in the test predicts for any subgroup size.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 200) in;
layout(binding = 0) buffer Result { uint result[][12]; };

void main() {
    uint me = gl_LocalInvocationIndex;
    if (me % 7 == 0) return;
    uint value = me * me;
    uvec4 odd = subgroupBallot(me % 2 == 1);
    result[me] = uint[](
        subgroupAdd(value), subgroupInclusiveAdd(value), subgroupExclusiveMax(value),
        subgroupClusteredAdd(value, 4), subgroupBroadcastFirst(value), uint(subgroupElect()),
        subgroupBallotBitCount(odd), subgroupBallotExclusiveBitCount(odd), subgroupBallotFindMSB(odd),
        subgroupShuffle(value, subgroupMax(gl_SubgroupInvocationID)),
        subgroupBallotBitCount(gl_SubgroupGtMask), gl_SubgroupID + 1000 * gl_NumSubgroups);
}
