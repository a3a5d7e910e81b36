#version 450
// Counts values in 64 bins, first in shared memory and then across workgroups.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Bins { uint bins[64]; };
shared uint local_bins[64];

void main() {
    uint lane = gl_LocalInvocationID.x;
    local_bins[lane] = 0;
    barrier();
    for (uint at = gl_GlobalInvocationID.x; at < values.length(); at += gl_NumWorkGroups.x * 64) {
        atomicAdd(local_bins[values[at] % 64], 1);
    }
    barrier();
    atomicAdd(bins[lane], local_bins[lane]);
}
