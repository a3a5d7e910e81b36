#version 450
// Lengths, products and rays.
#include "common.glsl"

void main() {
    vec3 a = f4(0).xyz, b = f4(3).xyz;
    vec3 normal = normalize(vec3(a.xy, positive(6))), ray = normalize(vec3(b.xy, -positive(7)));
    within(dot(a, b), 1.2e-5); ulps(length(a), 8.0); ulps(distance(a, b), 8.0);
    within4(vec4(cross(a, b), 0.0), 8e-6); within4(vec4(normal, 0.0), 2e-6);
    within4(vec4(reflect(ray, normal), 0.0), 1e-5);
    within4(vec4(refract(ray, normal, 0.7), 0.0), 1e-5);
    within4(vec4(refract(vec3(0.8, 0.0, -0.6), vec3(0.0, 0.0, 1.0), 2.0 + positive(8)), 0.0), 1e-37);
    within4(vec4(faceforward(a, floor(a), floor(b)), 0.0), 1e-37);
}
