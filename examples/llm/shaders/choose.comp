#version 450
// Greedy choice: the index of the largest logit, the lowest such index on a tie. One workgroup.

const uint GROUP = 128;
layout(local_size_x = GROUP) in;
layout(push_constant) uniform Shape { uint count; } shape;
layout(binding = 0) readonly buffer Logits { vec4 logits[]; };
layout(binding = 1) writeonly buffer Choice { uint choice; };

shared float peaks[GROUP];
shared uint indices[GROUP];

float peak = -3.4e38;
uint index = 0;

void consider(float logit, uint at) {
    bool better = logit > peak || (logit == peak && at < index);
    peak = better ? logit : peak;
    index = better ? at : index;
}

void main() {
    uint me = gl_LocalInvocationID.x;
    for (uint i = me; i < shape.count / 4; i += GROUP) {
        vec4 quad = logits[i];
        for (uint j = 0; j < 4; j++) consider(quad[j], 4 * i + j);
    }
    peaks[me] = peak;
    indices[me] = index;
    barrier();
    if (me != 0) return;
    for (uint i = 1; i < GROUP; i++) consider(peaks[i], indices[i]);
    choice = index;
}
