#version 450
// Adds up the words that a table of addresses points to, and increments each.
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 8) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
layout(binding = 0) readonly buffer Table { Word table[]; };
layout(push_constant) uniform Push { Word sum; uint count; };

void main() {
    for (uint at = gl_LocalInvocationIndex; at < count; at += 8) {
        atomicAdd(sum.value, table[at].value++);
    }
}
