#version 450
// Appends to each element of an open array a digit from an array of three.
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 8) in;
layout(constant_id = 0) const uint DIGITS = 3;
layout(binding = 0) readonly buffer Digit { uint value; } digits[DIGITS];
layout(binding = 1) buffer Word { uint value; } words[];
layout(binding = 2) readonly buffer Count { uint count; };

void main() {
    for (uint at = gl_LocalInvocationIndex; at < count; at += 8) {
        uint digit = digits[nonuniformEXT(at % DIGITS)].value;
        words[nonuniformEXT(at)].value = words[nonuniformEXT(at)].value * 10 + digit;
    }
}
