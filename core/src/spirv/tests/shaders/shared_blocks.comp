#version 450
// glslc: --target-env=vulkan1.2 -O
#extension GL_EXT_shared_memory_block : require
#extension GL_EXT_scalar_block_layout : require
layout(scalar) shared Points { vec3 points[100]; };
shared Words { uint words[200]; };
layout(binding = 0) buffer Result { uint result; };
void main() {
    points[0] = vec3(1);
    result = words[0];
}
