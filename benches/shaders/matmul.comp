#version 450
// Squares the n by n matrix x.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { uint n; };
shared float left[16][16];
shared float right[16][16];

void main() {
    uvec2 me = gl_LocalInvocationID.xy, at = gl_GlobalInvocationID.xy;
    float sum = 0.0;
    for (uint tile = 0; tile < n; tile += 16) {
        left[me.y][me.x] = x[at.y * n + tile + me.x];
        right[me.y][me.x] = x[(tile + me.y) * n + at.x];
        barrier();
        for (uint k = 0; k < 16; k++) sum += left[me.y][k] * right[k][me.x];
        barrier();
    }
    y[at.y * n + at.x] = sum;
}
