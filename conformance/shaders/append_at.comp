#version 450
// Appends a digit to each word of one range, and stores the results in another.
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
layout(push_constant) uniform Push { uint count; uint digit; Words from; Words to; };

void main() {
    for (uint at = gl_LocalInvocationIndex; at < count; at += 4) {
        to.words[at] = from.words[at] * 10 + digit;
    }
}
