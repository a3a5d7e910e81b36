#version 450
// glslc: --target-env=vulkan1.2 -g
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 16) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Push { Words from; Words to; };

void main() {
    to.at[gl_GlobalInvocationID.x] = from.at[gl_GlobalInvocationID.x] + 1;
}
