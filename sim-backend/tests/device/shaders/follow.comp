#version 450
// glslc: --target-env=vulkan1.2 -g
// Adds one to a word whose address lies in a buffer.
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
layout(binding = 0) readonly buffer Table { Word word; };

void main() {
    word.value += 1;
}
