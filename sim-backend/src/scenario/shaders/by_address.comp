#version 450
// The kernels that take buffers, on ranges that are given by address.
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Push { Words first; Words last; uint words; uint value; uint kernel; };
const uint ADD = 0, COUNT = 1;

void main() {
    uvec3 id = gl_GlobalInvocationID;
    if (id.x >= words || id.y + id.z != 0) return;
    if (kernel == ADD) {
        last.at[id.x] += value;
    } else if (kernel == COUNT) {
        atomicAdd(last.at[id.x], value);
    } else {
        last.at[id.x] = 3 * last.at[id.x] + first.at[id.x] + value;
    }
}
