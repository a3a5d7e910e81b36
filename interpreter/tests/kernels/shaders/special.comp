#version 450
// Results that processors and math libraries disagree on, and a workgroup size given by constants.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float SCALE = 1.0;
layout(binding = 0) buffer Data { float zero; float results[5]; uint tickets; uint order[]; };
shared float scratch[gl_WorkGroupSize.x * 2];

void main() {
    uint me = gl_GlobalInvocationID.x;
    order[me] = atomicAdd(tickets, 1);
    if (me == 0) {
        results = float[](zero / zero, 1.0 / zero - 1.0 / zero, sin(zero + 1.0), zero + SCALE,
                          scratch[gl_WorkGroupSize.x * 2 - 1]);
    }
}
