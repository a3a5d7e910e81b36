#version 450
// glslc: --target-env=vulkan1.3
// SPIR-V 1.6, unoptimized: its interface lists variables that its code never reaches.
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Unused { uint unused; };
layout(binding = 1) buffer Count { uint count; };
layout(set = 1, binding = 0) uniform sampler2D unsampled;
layout(push_constant) uniform Push { uint unread; };

void main() { atomicAdd(count, 1); }
