#version 450
// Appends a digit to every word, so that a result spells the order in which dispatches ran.
layout(local_size_x = 4, local_size_x_id = 0) in;
layout(constant_id = 1) const uint BASE = 10;
layout(binding = 0) buffer Words { uint words[]; };
layout(push_constant) uniform Push { uint digit; };

void main() {
    uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    for (uint i = gl_GlobalInvocationID.x; i < words.length(); i += stride) {
        words[i] = words[i] * BASE + digit;
    }
}
