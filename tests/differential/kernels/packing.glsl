#version 450
// Normalized integers and halves. What is packed lies away from ties.
#include "common.glsl"

void main() {
    within4(unpackUnorm4x8(u(0)), 4e-7); within4(unpackSnorm4x8(u(0)), 4e-7);
    within4(vec4(unpackUnorm2x16(u(0)), unpackSnorm2x16(u(0))), 4e-7);
    vec4 steps = vec4(ivec4(u4(1)) >> 22) + 0.25;
    put(packUnorm4x8(steps / 255.0)); put(packSnorm4x8(steps / 127.0));
    put(packUnorm2x16(steps.xy * 133.0 / 65535.0)); put(packSnorm2x16(steps.zw * 133.0 / 32767.0));
    put(packHalf2x16(steps.xy));
    within4(unpackHalf2x16(u(5) & 0xbfffbfffu | 0x04000400u).xyxy, 1e-37);
}
