#version 450
// Starts a token: looks up its embedding, and moves its position from host to device memory.

#include "bfloat.glsl"

layout(local_size_x = 64) in;
layout(push_constant) uniform Shape { uint columns; } shape;
layout(binding = 0) readonly buffer Request { uint token; uint position; } request;
layout(binding = 1) readonly buffer Table { uvec2 table[]; };
layout(binding = 2) writeonly buffer State { vec4 state[]; };
layout(binding = 3) writeonly buffer Position { uint position; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    uint quads = shape.columns / 4;
    if (i < quads) state[i] = widen(table[request.token * quads + i]);
    if (i == 0) position = request.position;
}
