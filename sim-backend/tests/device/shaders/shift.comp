// glslc: --target-env=vulkan1.1 -g
// Adds one to each value and stores it `shift` places further on.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) buffer To { uint to[]; };
layout(push_constant) uniform Push { uint shift; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    to[i + shift] = from[i] + 1;
}
