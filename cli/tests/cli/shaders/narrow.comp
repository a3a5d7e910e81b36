#version 450
// Scales signed bytes by half floats, and stores their low bits and a 16-bit product.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Bytes { int8_t bytes[]; };
layout(binding = 1) buffer Halves { float16_t halves[]; };
layout(binding = 2) writeonly buffer Shorts { int16_t shorts[]; };
layout(push_constant) uniform Push { uint count; };

void main() {
    uint at = gl_GlobalInvocationID.x;
    if (at >= count) return;
    int value = int(bytes[at]);
    halves[at] = float16_t(float(halves[at]) * value);
    shorts[at] = int16_t(value * 200);
    bytes[at] = int8_t(~value);
}
