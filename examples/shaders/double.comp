#version 450
// Doubles each value in place.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float values[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < values.length()) {
        values[i] *= 2.0;
    }
}
