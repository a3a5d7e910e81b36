#version 450
// Folds a number into each value, so that the result shows the order of the dispatches.
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint values[]; };
layout(push_constant) uniform Push { uint number; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < values.length()) {
        values[i] = values[i] * 31u + number;
    }
}
