#version 450
// glslc: --target-env=vulkan1.1
#extension GL_KHR_shader_subgroup_basic : require
// Outputs that depend on the subgroup size: an integer if COUNTS, and a float by DRIFT for each lane.
layout(local_size_x = 256) in;
layout(constant_id = 0) const bool COUNTS = false;
layout(constant_id = 1) const float DRIFT = 0.0;
struct Entry { uint count; float weight; };
layout(binding = 0) buffer Entries { uint header; Entry entries[]; };
layout(binding = 1) buffer Done { uint done; };

void main() {
    if (gl_LocalInvocationIndex != 0) return;
    entries[1] = Entry(COUNTS ? gl_SubgroupSize : 7, 100.0 + DRIFT * float(gl_SubgroupSize));
    done = 1;
}
