#version 450
// Each workgroup sums its share of the values in shared memory.
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Values { int values[]; };
layout(binding = 1) writeonly buffer Sums { int sums[]; };
shared int partial[128];

void main() {
    uint lane = gl_LocalInvocationID.x, at = gl_GlobalInvocationID.x;
    partial[lane] = at < values.length() ? values[at] : 0;
    for (uint reach = 64; reach > 0; reach /= 2) {
        barrier();
        if (lane < reach) partial[lane] += partial[lane + reach];
    }
    if (lane == 0) sums[gl_WorkGroupID.x] = partial[0];
}
