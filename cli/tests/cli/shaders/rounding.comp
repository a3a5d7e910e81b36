// Narrows floats under two float controls.
#version 450
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(capabilities = [4467], 4462, 16); // RoundingModeRTE
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32); // SignedZeroInfNanPreserve
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer Wide { float wide[]; };
layout(binding = 1) writeonly buffer Narrow { float16_t narrow[]; };

void main() {
    narrow[gl_GlobalInvocationID.x] = float16_t(wide[gl_GlobalInvocationID.x]);
}
