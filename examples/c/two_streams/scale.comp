#version 450
// __global__ void scale(const float *in, float *out, float factor, unsigned count)
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float target[]; };
layout(push_constant) uniform Arguments { float factor; uint count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < count) {
        target[i] = source[i] * factor;
    }
}
