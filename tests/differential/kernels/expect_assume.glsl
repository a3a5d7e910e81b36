#version 450
// Hints, right and wrong, that change no value.
#extension GL_EXT_expect_assume : require
#include "common.glsl"

void main() {
    uint count = u(0) % 8u;
    assumeEXT(count < 8u);
    for (uint at = 0u; expectEXT(at < count, true); at++) put(u(1) >> at);
    puti(expectEXT(s(2), 0)); put4(expectEXT(u4(3), uvec4(1u)));
    if (expectEXT(s(7) < 0, false)) put(count);
}
