#version 450
// Copies a uniform buffer in a second set to a binding that follows a gap.
layout(set = 1, binding = 2) uniform From { uvec4 from; };
layout(binding = 5) buffer To { uvec4 to; };

void main() {
    to = from;
}
