#version 450
// Division by variables and constants. Vulkan leaves negative remainders undefined.
#include "common.glsl"

void main() {
    uint divisor = max(u(1) >> (u(2) % 32u), 1u);
    put(u(0) / divisor); put(u(0) % divisor);
    put(u(0) / 16u); put(u(0) % 64u); put(u(0) / 7u); put(u(0) % 1000u); put(u(0) / 1u);
    puti((s(0) >> 1) / ((s(1) >> 20) | 1)); puti(s(0) / 8); puti(s(0) / -3);
    puti(int(u(0) >> 1) % (int(u(1) >> 20) + 1));
}
