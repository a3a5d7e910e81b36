// The body of the image kernels. Images are 16 by 16 and 8 by 4 by 8: one texel for each invocation.
layout(binding = 5) uniform TYPED(sampler2D) flat_combined;
layout(binding = 6) uniform TYPED(texture3D) deep_texture;
layout(binding = 7) uniform sampler lone_sampler;
layout(binding = 8) uniform TYPED(image2D) flat_storage;
layout(binding = 9) uniform TYPED(image3D) deep_storage;
// What converting a texel may lose, and what filtering may.
layout(push_constant) uniform Push { float conversion; float filtering; };

void main() {
    ivec2 flat_at = ivec2(me() % 16u, me() / 16u);
    ivec3 deep_at = ivec3(me() % 8u, me() / 8u % 4u, me() / 32u);
    put4(uvec4(textureSize(flat_combined, 0), imageSize(flat_storage)));
    put4(uvec4(textureSize(deep_texture, 0), textureQueryLevels(flat_combined)));
    put4(uvec4(imageSize(deep_storage), 0));

    TYPED(vec4) fetched = texelFetch(flat_combined, flat_at.yx, 0);
    TEXEL(fetched, conversion);
    TEXEL(texelFetchOffset(deep_texture, deep_at / 2, 0, ivec3(3, 1, 2)), conversion);

    // Odd eighths of a texel: exact weights, never on a boundary, and well past the edges.
    vec3 texels = (2.0 * floor(f4(0).xyz * 32.0) + 1.0) / 8.0;
    TEXEL(textureLod(flat_combined, texels.xy / 16.0, 0.0), filtering);
    TEXEL(textureLodOffset(flat_combined, texels.yx / 16.0, 0.0, ivec2(-2, 3)), filtering);
    // Odd quarters in depth: NVIDIA rounds the product of three weights to 8 bits.
    vec3 coarse = vec3(texels.xy, floor(texels.z * 2.0) / 2.0 + 0.25);
    TEXEL(textureLod(TYPED(sampler3D)(deep_texture, lone_sampler), coarse / vec3(8, 4, 8), 0.0), filtering);
    TEXEL(textureLod(TYPED(sampler3D)(deep_texture, lone_sampler), (vec3(deep_at) + 0.75) / vec3(8, 4, 8), 0.0), filtering);
    TEXEL(textureGather(flat_combined, texels.xz / 16.0, 0), conversion);
    TEXEL(textureGatherOffset(flat_combined, texels.zy / 16.0, ivec2(1, -2), 1), conversion);

    TYPED(vec4) old = imageLoad(flat_storage, flat_at);
    TEXEL(old, conversion);
    imageStore(flat_storage, flat_at, imageLoad(deep_storage, deep_at));
    imageStore(deep_storage, deep_at, fetched);
}
