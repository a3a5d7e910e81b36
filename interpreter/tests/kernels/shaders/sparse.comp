#version 450
// Touches one word of every 16 MiB.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint data[]; };

void main() {
    data[gl_LocalInvocationIndex << 22] += gl_LocalInvocationIndex;
}
