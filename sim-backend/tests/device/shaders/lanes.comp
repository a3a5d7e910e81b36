#version 450
// glslc: --target-env=vulkan1.2 -g
// Two lanes mark one buffer each, with or without saying that they differ, and sample one image.
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 2) in;
layout(binding = 0) writeonly buffer Part { uint mark; } parts[2];
layout(binding = 1) uniform utexture2D marks;
layout(binding = 2) uniform sampler reader;
layout(push_constant) uniform Push { bool declares; };

void main() {
    uint lane = gl_LocalInvocationIndex, mark = textureLod(usampler2D(marks, reader), vec2(0), 0).x;
    if (declares) parts[nonuniformEXT(lane)].mark = mark;
    else parts[lane].mark = mark;
}
