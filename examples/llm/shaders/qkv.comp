#version 450
// The query, key and value projections in one dispatch, from their stacked matrices.

layout(push_constant) uniform Shape {
    uint columns;
    float epsilon;
    uint head_size;
    uint stride;
} shape;

#include "rotary.glsl"

layout(binding = 5) writeonly buffer Query { float query[]; };
layout(binding = 6) writeonly buffer Keys { float keys[]; };
layout(binding = 7) writeonly buffer Values { float values[]; };

void main() {
    uvec2 rows = partner_rows();
    vec2 pair;
    if (!project(rows, pair)) return;
    uint first_key = shape.columns;
    uint first_value = first_key + shape.stride;
    if (rows.x < first_value) pair = rotate(pair);
    for (uint i = 0; i < 2; i++) {
        uint row = rows[i];
        if (row < first_key) query[row] = pair[i];
        else if (row < first_value) keys[position * shape.stride + row - first_key] = pair[i];
        else values[position * shape.stride + row - first_value] = pair[i];
    }
}
