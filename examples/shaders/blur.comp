#version 450
// Blurs an image with a 3 x 3 binomial kernel. Texels past the edge repeat the edge.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, r32ui) uniform readonly uimage2D source;
layout(binding = 1, r32ui) uniform writeonly uimage2D blurred;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    ivec2 size = imageSize(source);
    if (any(greaterThanEqual(at, size))) {
        return;
    }
    uint sum = 0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            uint weight = uint((2 - abs(x)) * (2 - abs(y)));
            sum += weight * imageLoad(source, clamp(at + ivec2(x, y), ivec2(0), size - 1)).r;
        }
    }
    imageStore(blurred, at, uvec4(sum / 16));
}
