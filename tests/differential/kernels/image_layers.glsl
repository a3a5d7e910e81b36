#version 450
// 1-D images of 256 texels, and images with layers: 4 lines of 64, and 4 planes of 8 by 8.
#include "common.glsl"

layout(binding = 5) uniform sampler1D line;
layout(binding = 6) uniform sampler1DArray lines;
layout(binding = 7) uniform sampler2DArray planes;
layout(binding = 8, r32ui) uniform uimage1D stored_line;
layout(binding = 9, rgba8i) uniform iimage1DArray stored_lines;
layout(binding = 10, r32ui) uniform uimage2DArray stored_planes;

void main() {
    ivec2 in_lines = ivec2(me() % 64u, me() / 64u);
    ivec3 in_planes = ivec3(me() % 8u, me() / 8u % 8u, me() / 64u);
    put4(uvec4(textureSize(line, 0), textureSize(lines, 0), imageSize(stored_line)));
    put4(uvec4(textureSize(planes, 0), 0)); put4(uvec4(imageSize(stored_planes), imageSize(stored_lines).y));
    within4(texelFetch(line, int(me()), 0), 1e-37);
    within4(texelFetchOffset(lines, in_lines / 2, 0, 5), 1e-37);
    within4(texelFetch(planes, in_planes.yxz, 0), 1e-37);

    // Odd eighths of a texel or a layer, well past the edges. A layer is rounded and clamped, never filtered.
    vec3 texels = (2.0 * floor(f4(0).xyz * 16.0) + 1.0) / 8.0;
    float layer = (2.0 * floor(f(3) * 4.0) + 1.0) / 8.0 + 1.0;
    within4(textureLod(line, texels.x / 256.0, 0.0), 1e-6);
    within4(textureLod(lines, vec2(texels.y / 64.0, layer), 0.0), 1e-6);
    within4(textureLodOffset(planes, vec3(texels.xz / 8.0, layer), 0.0, ivec2(1, -2)), 1e-6);
    within4(textureGather(planes, vec3(texels.zy / 8.0, layer), 2), 1e-37);

    imageStore(stored_line, int(me()), imageLoad(stored_line, int(me())) ^ u(4));
    imageStore(stored_lines, in_lines, imageLoad(stored_lines, in_lines).yzwx);
    imageAtomicAdd(stored_planes, ivec3(u4(5).xyz % uvec3(8, 8, 4)), u(8));
}
