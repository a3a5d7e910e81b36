#version 450
// Gathers a word from each element of an array, a texel buffer and the layers of an image.
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) readonly buffer Term { uint value; } terms[2];
layout(binding = 1) writeonly buffer Sum { uint value; } sums[];
layout(binding = 2, r32ui) readonly uniform uimageBuffer line;
layout(binding = 3, r32ui) readonly uniform uimage1DArray layers;

void main() {
    int at = int(gl_WorkGroupID.x);
    sums[at].value = terms[at % 2].value + imageLoad(line, at).x + imageLoad(layers, ivec2(0, at)).x;
}
