#version 450
// Every id, in a workgroup of three dimensions.
#define OWN_SIZE
layout(local_size_x = 8, local_size_y = 2, local_size_z = 4) in;
#include "common.glsl"

void main() {
    put4(gl_GlobalInvocationID.xyzz); put4(gl_LocalInvocationID.xyzz); put4(gl_WorkGroupID.xyzz);
    put4(gl_NumWorkGroups.xyzz); put4(gl_WorkGroupSize.xyzz); put(gl_LocalInvocationID[u(0) % 3u]);
}
