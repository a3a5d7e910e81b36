#version 450
// Products of matrices that are not square.
#include "common.glsl"

void main() {
    mat2x4 a = mat2x4(f4(0), f4(4));
    mat3x2 b = mat3x2(f4(8).xy, f4(10).xy, f4(12).xy);
    mat3x4 product = a * b, outer = outerProduct(f4(0), f4(5).xyz);
    for (int i = 0; i < 3; i++) { within4(product[i], 8e-6); within4(outer[i], 2e-6); }
    within4(a * f4(9).xy, 8e-6); within4((f4(9) * a).xyxy, 2e-5);
    mat4x2 turned = transpose(a * f(13));
    within4(vec4(turned[1], turned[3]), 2e-6);
}
