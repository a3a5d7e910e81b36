#version 450
#extension GL_EXT_spirv_intrinsics : require
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 32); // DenormPreserve
layout(local_size_x = 1) in;
layout(binding = 0) buffer Value { float value; };

void main() {
    value *= 0.5;
}
