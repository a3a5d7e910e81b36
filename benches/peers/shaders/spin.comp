#version 450
// Keeps the device busy. The number of workgroups sets for how long.

layout(local_size_x = 64) in;
layout(push_constant) uniform Work { uint rounds; };
layout(binding = 0) buffer State { uint state[]; };

void main() {
    uint value = state[gl_GlobalInvocationID.x];
    for (uint i = 0; i < rounds; i++) value = value * 1664525 + (value >> 13) + 1;
    state[gl_GlobalInvocationID.x] = value;
}
