#version 450
// Invocations trade words through a buffer.
#include "common.glsl"

layout(binding = 4) coherent buffer Mail { uint mail[]; };

void main() {
    mail[me()] = u(0);
    memoryBarrierBuffer();
    barrier();
    put(mail[me() ^ 37u]);
}
