#version 450
// The gate, the up projection and SwiGLU in one dispatch, from their stacked matrices.

layout(push_constant) uniform Shape { uint columns; float epsilon; uint rows; } shape;

#define NORMALIZED
#include "project.glsl"

layout(binding = 3) writeonly buffer Gated { float gated[]; };

void main() {
    vec2 pair;
    if (project(team() + uvec2(0, shape.rows), pair)) {
        gated[team()] = pair.x / (1.0 + exp(-pair.x)) * pair.y;
    }
}
