#version 450
// One of the query, key and value projections. Keys and values go to their row of the cache.

layout(push_constant) uniform Shape {
    uint columns;
    float epsilon;
    uint head_size;
    uint rotates;
    uint stride;
} shape;

#include "rotary.glsl"

layout(binding = 5) writeonly buffer Heads { float heads[]; };

void main() {
    uvec2 rows = partner_rows();
    vec2 pair;
    if (!project(rows, pair)) return;
    if (shape.rotates != 0) pair = rotate(pair);
    rows += position * shape.stride;
    heads[rows.x] = pair.x;
    heads[rows.y] = pair.y;
}
