#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { uint n; };
shared float sums[256];

void main() {
    uint i = gl_GlobalInvocationID.x, me = gl_LocalInvocationID.x;
    sums[me] = i < n ? x[i] : 0.0;
    barrier();
    for (uint reach = 128; reach > 0; reach >>= 1) {
        if (me < reach) sums[me] += sums[me + reach];
        barrier();
    }
    if (me == 0) y[gl_WorkGroupID.x] = sums[0];
}
