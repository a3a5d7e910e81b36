#version 450
// Squares each value in place.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { uint values[]; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < values.length()) {
        values[index] *= values[index];
    }
}
