#version 450
// Arrays of descriptors, fixed and open, by constant, uniform and other indices. An open one has 40.
#extension GL_EXT_nonuniform_qualifier : require
#include "common.glsl"

layout(binding = 5) readonly buffer Source { uint words[]; } sources[36];
layout(binding = 6) buffer Target { uint words[]; } targets[];
layout(binding = 7) uniform Terms { uvec4 rows[64]; } terms[3];

void main() {
    put(sources[35].words[me()]); put(sources[gl_WorkGroupID.x + 33u].words[me()]);
    put(sources[nonuniformEXT(u(0) % 36u)].words[u(1) % 256u]);
    put(sources[gl_WorkGroupID.y + 7u].words.length());
    put4(terms[nonuniformEXT(u(2) % 3u)].rows[u(3) % 64u]);
    targets[nonuniformEXT(u(4) % 32u)].words[me()] += u(5);
    atomicXor(targets[nonuniformEXT(32u + u(6) % 8u)].words[u(7) % 4u], u(8));
}
