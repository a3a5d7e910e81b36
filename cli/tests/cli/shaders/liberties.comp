#version 450
// glslc: --target-env=vulkan1.3
#extension GL_KHR_shader_subgroup_basic : require
// Each result changes under one liberty. The inputs are 1024, 2^-126, 0.5, 1 + 2^-12, -(1 + 2^-11) and 1.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Inputs { float x[6]; };
layout(binding = 1) buffer Results { float relaxed, subnormal, fused, sine; uint size, strays; };

void main() {
    if (gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID != gl_LocalInvocationIndex) atomicOr(strays, 1);
    if (gl_LocalInvocationIndex != 0) return;
    mediump float narrow = x[0];
    relaxed = narrow * narrow;
    subnormal = x[1] * x[2];
    fused = x[3] * x[3] + x[4];
    sine = sin(x[5]);
    size = gl_SubgroupSize;
}
