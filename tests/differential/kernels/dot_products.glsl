#version 450
// Integer dot products, packed and saturating.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_integer_dot_product : require
#include "common.glsl"

void main() {
    put(dotPacked4x8EXT(u(0), u(1))); puti(dotPacked4x8EXT(s(0), s(1))); puti(dotPacked4x8EXT(s(0), u(1)));
    put(dotPacked4x8AccSatEXT(u(0), u(1), u(2)));
    puti(dotPacked4x8AccSatEXT(s(0), s(1), s(2))); puti(dotPacked4x8AccSatEXT(s(0), u(1), s(2)));
    puti(dotEXT(unpack8(s(0)), unpack8(s(1)))); put(dotEXT(unpack16(u(0)), unpack16(u(1))));
    put(dotEXT(u4(0), u4(4)));
}
