#version 450
// glslc: --target-env=vulkan1.1 -g
// Adds one to each value.
layout(local_size_x = 64) in;
layout(constant_id = 0) const bool REPAIRED = false;
layout(binding = 0) buffer Data { uint values[]; };

void main() {
    uint at = gl_GlobalInvocationID.x;
    if (REPAIRED && at >= values.length()) return;
    values[at] += 1;
}
