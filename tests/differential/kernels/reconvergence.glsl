#version 450
// Which lanes run together, where only maximal reconvergence says so.
#extension GL_EXT_maximal_reconvergence : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#include "common.glsl"

uint company() { return subgroupAdd(me() * me() + 1u); }

uint leaving_early(uint key) {
    if (key % 2u == 0u) return company();
    if (key % 3u == 0u) return company() + 1u;
    return company() + 2u;
}

void main() [[maximally_reconverges]] {
    put(leaving_early(u(0))); put(company());
    for (uint round = 0u; round < 4u; round++) {
        if ((u(1) >> round) % 2u == 0u) continue;
        if ((u(2) >> 2u * round) % 4u == 0u) { put(company()); break; }
        put(company());
    }
    put(company());
    // Each round serves the lanes that have the first one's key.
    for (uint key = u(3) % 4u;;) {
        if (key == subgroupBroadcastFirst(key)) { put(company()); break; }
    }
    if (s(4) < 0) return;
    put(company());
}
