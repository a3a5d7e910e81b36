#version 450
// Determinants and inverses of well-conditioned matrices.
#include "common.glsl"

void main() {
    mat4 m = mat4(f4(0), f4(4), f4(8), f4(12)) * 0.0625 + mat4(2.0);
    mat3 m3 = mat3(m);
    mat2 m2 = mat2(m);
    within(determinant(m), 4e-5); within(determinant(m3), 1e-5); within(determinant(m2), 2e-6);
    for (int i = 0; i < 4; i++) within4(inverse(m)[i], 4e-6);
    for (int i = 0; i < 3; i++) within4(inverse(m3)[i].xyzz, 4e-6);
    within4(vec4(inverse(m2)[0], inverse(m2)[1]), 4e-6);
}
