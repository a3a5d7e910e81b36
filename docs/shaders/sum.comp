#version 450
// glslc: -g
// The kernel of the tutorial, after its repair.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Input { uint values[]; };
layout(binding = 1) buffer Output { uint total; };
shared uint partial[64];

void main() {
    uint lane = gl_LocalInvocationID.x, sum = 0;
    for (uint i = lane; i < values.length(); i += 64) sum += values[i];
    partial[lane] = sum;
    barrier();
    for (uint width = 32; width > 0; width /= 2) {
        if (lane < width) partial[lane] += partial[lane + width];
        barrier();
    }
    if (lane == 0) total = partial[0];
}
