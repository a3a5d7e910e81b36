#version 450
// glslc: --target-env=vulkan1.1 -g
// Reverses 64 values through shared memory.
layout(local_size_x = 64) in;
layout(constant_id = 0) const bool REPAIRED = false;
layout(binding = 0) buffer Data { uint values[]; };
shared uint tile[64];

void main() {
    uint lane = gl_LocalInvocationID.x;
    tile[lane] = values[lane];
    if (REPAIRED) barrier();
    values[lane] = tile[63 - lane];
}
