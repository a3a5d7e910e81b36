#version 450
// result = matrix * normalized vector: the gate, the up projection and the logits.

layout(push_constant) uniform Shape { uint columns; float epsilon; } shape;

#define NORMALIZED
#include "project.glsl"

layout(binding = 3) writeonly buffer Result { vec2 result[]; };

void main() {
    vec2 pair;
    if (project(2 * team() + uvec2(0, 1), pair)) result[team()] = pair;
}
