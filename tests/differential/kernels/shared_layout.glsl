#version 450
// Blocks of shared memory that lie over each other.
#extension GL_EXT_shared_memory_block : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"

shared Words { uvec4 words[64]; };
shared Bytes { uint8_t bytes[1024]; };
shared Shorts { layout(offset = 512) uint16_t shorts[256]; };
layout(scalar) shared Triples { uint head; uvec3 triples[85]; };

void main() {
    uint lane = gl_LocalInvocationIndex;
    words[lane] = u4(0);
    barrier();
    put(bytes[u(4) % 1024u]); put(shorts[u(5) % 256u]); put4(uvec4(triples[u(6) % 85u], head));
    barrier();
    bytes[5u * lane] = uint8_t(u(7));
    shorts[3u * lane] = uint16_t(u(8));
    barrier();
    put4(words[lane]);
}
