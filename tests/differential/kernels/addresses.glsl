#version 450
// A pushed address: casts, arithmetic, members, and pointers that are passed on.
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"
#include "pointers.glsl"

layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
layout(buffer_reference, buffer_reference_align = 1) buffer Byte { uint8_t value; };
layout(buffer_reference, buffer_reference_align = 16) buffer Record { uvec3 triple; uint last; uvec2 pairs[2]; };

uint sum(Word word, uint count) {
    uint total = 0u;
    for (Word end = word + count; uint64_t(word) != uint64_t(end); word += 1) total += word.value;
    return total;
}

void main() {
    uint64_t start = uint64_t(first);
    put(first.at[u(0) % 128u]); put(sum(Word(first) + u(1) % 120u, u(2) % 8u));
    put(Byte(start + u(3) % 512u).value);
    Record record = Record(first)[u(4) % 16u];
    put4(uvec4(record.triple, record.last)); put2(record.pairs[u(5) % 2u]);
    put(uint(uint64_t(record) - start));
    uvec2 halves = uvec2(first);
    uint carry;
    halves.x = uaddCarry(halves.x, 4u * (u(6) % 128u), carry);
    put(Word(halves + uvec2(0u, carry)).value);
    Byte(start + 512u + me()).value = uint8_t(u(7));
    atomicAdd(first.at[192u + u(8) % 64u], u(9));
}
