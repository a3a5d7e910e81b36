#version 450
// Reading bits as wider and narrower types.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#include "common.glsl"

void main() {
    put4(uvec4(unpack8(u(0)))); put4(uvec4(ivec4(unpack8(s(0))))); put2(uvec2(unpack16(u(0))));
    put(pack32(u8vec4(u4(1)))); put(pack32(u16vec2(u4(1).xy))); put(pack16(u8vec2(u4(1).xy)));
    uint64_t wide = pack64(u16vec4(u4(5)));
    put2(unpack32(wide)); put4(uvec4(unpack16(wide + 1ul)));
}
