#version 450
// glslc: --target-env=vulkan1.1
// Squares the n by n matrix x, four by four in local arrays. Unoptimized, with calls.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { uint n; };

float element(uint row, uint column) { return x[row * n + column]; }

void main() {
    uvec2 corner = 4 * gl_GlobalInvocationID.xy;
    float sums[16], left[4], right[4];
    for (uint i = 0; i < 16; i++) sums[i] = 0.0;
    for (uint k = 0; k < n; k++) {
        for (uint i = 0; i < 4; i++) {
            left[i] = element(corner.y + i, k);
            right[i] = element(k, corner.x + i);
        }
        for (uint i = 0; i < 16; i++) sums[i] += left[i / 4] * right[i % 4];
    }
    for (uint i = 0; i < 16; i++) y[(corner.y + i / 4) * n + corner.x + i % 4] = sums[i];
}
