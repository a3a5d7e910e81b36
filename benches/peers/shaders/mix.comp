#version 450
// One small workgroup. The result changes if a dispatch is lost, repeated or run out of order.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { uint a[]; };
layout(binding = 1) readonly buffer B { uint b[]; };
layout(binding = 2) buffer State { uint state[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    state[i] = state[i] * 3 + (a[i] ^ b[i]);
}
