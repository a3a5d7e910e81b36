#version 450
// A runtime array of structures, read and written whole and in parts.
#include "common.glsl"

struct Record { uint tag; uvec2 pair; mat2x2 turn; uvec3 triple; uint small[2]; };
layout(binding = 4, row_major) buffer Records { uint count; Record records[]; };

void main() {
    puti(records.length()); puti(inputs.length());
    if (me() >= 100u) return;
    Record record = records[me()];
    put(record.tag); put2(floatBitsToUint(record.turn[1])); put(record.small[u(0) % 2u]);
    record.turn[0] = record.turn[1];
    record.triple.y = count;
    records[me() + 100u] = record;
    records[me()].turn[u(1) % 2u] = vec2(1.0, 2.0);
    records[me()].triple.zx = record.pair;
}
