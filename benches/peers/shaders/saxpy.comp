#version 450
// y += 2 x. A workgroup takes 8 KiB of each, so that 256 MiB stay under 65,536 workgroups.

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { vec4 x[]; };
layout(binding = 1) buffer Y { vec4 y[]; };

void main() {
    uint i = gl_WorkGroupID.x * 512 + gl_LocalInvocationID.x;
    vec4 first = 2.0 * x[i] + y[i];
    vec4 second = 2.0 * x[i + 256] + y[i + 256];
    y[i] = first;
    y[i + 256] = second;
}
