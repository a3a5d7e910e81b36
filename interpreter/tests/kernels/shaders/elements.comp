#version 450
// glslc: --target-env=vulkan1.2 -g
// Each invocation picks a buffer of an array, and adds its length to its first word.
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Part { uint words[]; } parts[];
layout(push_constant) uniform Push { uint count; };

void main() {
    uint part = gl_LocalInvocationIndex % count;
    parts[nonuniformEXT(part)].words[0] += parts[nonuniformEXT(part)].words.length();
}
