#version 450
// Gathers one word through each kind of binding and address.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Word { uint value; };
layout(binding = 0) writeonly buffer Result { uint result[]; };
layout(binding = 1) readonly buffer Element { uint value; } elements[];
layout(binding = 2) uniform usamplerBuffer texels;
layout(binding = 3, r32ui) readonly uniform uimage1DArray lines;
layout(binding = 4) uniform usampler2D sampled;
layout(push_constant) uniform Push { Word first; Word second; uint element; };

void main() {
    result[0] = elements[element].value;
    result[1] = texelFetch(texels, 0).y;
    result[2] = imageLoad(lines, ivec2(0, 1)).x;
    result[3] = textureLod(sampled, vec2(1.25, 0.5), 0).x;
    result[4] = first.value;
    result[5] = second.value;
}
