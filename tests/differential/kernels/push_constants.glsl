#version 450
// Push constants with a gap, an array and a matrix.
#include "common.glsl"

layout(push_constant) uniform Push { uint head; uvec3 triple; uint list[6]; mat2x2 turn; } push;

void main() {
    put(push.head); put4(push.triple.xyzz); put(push.list[gl_WorkGroupID.x + 3u]);
    put2(floatBitsToUint(push.turn[1]));
}
