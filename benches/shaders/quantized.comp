#version 450
// glslc: --target-env=vulkan1.2 -O
// A matrix of 8-bit blocks times the vector at the start of x: a small workgroup for each row of n.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;
struct Block { uint16_t scale; int8_t weights[32]; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 0) readonly buffer Blocks { Block blocks[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { uint n; };
shared float sums[32];

void main() {
    uint me = gl_LocalInvocationID.x, row = gl_WorkGroupID.x;
    float sum = 0.0;
    for (uint column = 8 * me; column < n; column += 256) {
        uint block = (row * n + column) / 32;
        float part = 0.0;
        for (uint i = 0; i < 8; i++) part += float(blocks[block].weights[column % 32 + i]) * x[column + i];
        sum += part * float(uint16BitsToHalf(blocks[block].scale & 0x1fffus));
    }
    sums[me] = sum;
    barrier();
    for (uint reach = 16; reach > 0; reach >>= 1) {
        if (me < reach) sums[me] += sums[me + reach];
        barrier();
    }
    if (me == 0) y[row] = sums[0];
}
