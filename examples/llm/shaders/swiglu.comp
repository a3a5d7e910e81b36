#version 450
// gate = silu(gate) * up.

layout(local_size_x = 64) in;
layout(push_constant) uniform Shape { uint count; } shape;
layout(binding = 0) readonly buffer Up { float up[]; };
layout(binding = 1) buffer Gate { float gate[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= shape.count) return;
    float value = gate[i];
    gate[i] = value / (1.0 + exp(-value)) * up[i];
}
