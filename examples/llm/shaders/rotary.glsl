// Projection into attention heads. A team takes the two rows that rotary encoding mixes:
// the same place in each half of a head.

#define NORMALIZED
#include "project.glsl"

layout(binding = 3) readonly buffer Position { uint position; };
layout(binding = 4) readonly buffer Turns { vec2 turns[]; };

uvec2 partner_rows() {
    uint span = shape.head_size / 2;
    uint first = team() / span * shape.head_size + team() % span;
    return uvec2(first, first + span);
}

vec2 rotate(vec2 pair) {
    uint span = shape.head_size / 2;
    vec2 turn = turns[position * span + team() % span];
    return vec2(pair.x * turn.x - pair.y * turn.y, pair.y * turn.x + pair.x * turn.y);
}
