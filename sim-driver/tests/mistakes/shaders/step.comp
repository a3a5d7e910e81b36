#version 450
// glslc: --target-env=vulkan1.1 -g
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer From { uint from[]; };
layout(binding = 1) writeonly buffer To { uint to[]; };
layout(push_constant) uniform Push { uint first; };

void main() {
    uint at = first + gl_GlobalInvocationID.x;
    to[at] = from[at] + 1;
}
