#version 450
// glslc: --target-env=vulkan1.2 -g
// Marks one buffer of an open array.
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) writeonly buffer Part { uint mark; } parts[];
layout(push_constant) uniform Push { uint chosen; };

void main() {
    parts[chosen].mark = 1;
}
