#version 450
// Votes and ballots, with some lanes inactive.
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#include "common.glsl"

void main() {
    put(gl_SubgroupSize); put(gl_NumSubgroups); put(gl_SubgroupID); put(gl_SubgroupInvocationID);
    put4(gl_SubgroupEqMask); put4(gl_SubgroupLtMask); put4(gl_SubgroupLeMask);
    put(subgroupBallotBitCount(gl_SubgroupGeMask)); put(subgroupBallotBitCount(gl_SubgroupGtMask));
    put(subgroupBroadcast(u(0), 3u));
    if (u(1) % 4u == 0u) return;
    putb(subgroupElect()); putb(subgroupAll(u(2) % 16u != 0u)); putb(subgroupAny(u(2) % 16u == 0u));
    putb(subgroupAllEqual(u(2) % 32u == 3u)); putb(subgroupAllEqual(vec2(gl_WorkGroupID.xy)));
    put4(subgroupBroadcastFirst(u4(3)));
    uvec4 ballot = subgroupBallot(s(4) < 0), present = subgroupBallot(true);
    put4(ballot); putb(subgroupInverseBallot(ballot)); putb(subgroupBallotBitExtract(ballot, 2u));
    put(subgroupBallotInclusiveBitCount(ballot)); put(subgroupBallotExclusiveBitCount(ballot));
    put(subgroupBallotFindLSB(present)); put(subgroupBallotFindMSB(present));
}
