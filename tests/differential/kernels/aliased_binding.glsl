#version 450
// One binding under two types, in the form that SPIR-V 1.0 uses too.
#include "common.glsl"

layout(binding = 4) buffer Words { uint words[]; };
layout(binding = 4) buffer Quads { uvec4 quads[]; };

void main() {
    put4(quads[me()]); put(words[4u * me() + u(0) % 4u]);
    quads[me() + 256u] = u4(1);
    words[2048u + me()] = u(5);
}
