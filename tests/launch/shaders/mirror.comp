#version 450
// Mirrors each block's values through shared memory, then scales and shifts them. The first two
// results are the sizes that the kernel was compiled with.
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(constant_id = 3) const uint SHARED = 1;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) buffer Dropped { float dropped[]; };
layout(binding = 2) writeonly buffer Result { float block, shared_floats, result[]; };
layout(push_constant) uniform Push { uint count; vec2 scale_and_shift; };
shared float tile[SHARED];

void main() {
    uint size = gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z;
    uint lane = gl_LocalInvocationIndex, at = gl_WorkGroupID.x * size + lane;
    if (gl_GlobalInvocationID == uvec3(0)) {
        block = size;
        shared_floats = SHARED;
    }
    if (at < count) tile[lane] = source[at];
    barrier();
    if (at < count) result[at] = tile[size - 1 - lane] * scale_and_shift.x + scale_and_shift.y;
}
