#version 450
// state += matrix * vector: the end of an attention or feed-forward block.

layout(push_constant) uniform Shape { uint columns; } shape;

#include "project.glsl"

layout(binding = 2) buffer State { vec2 state[]; };

void main() {
    vec2 pair;
    if (project(2 * team() + uvec2(0, 1), pair)) state[team()] += pair;
}
