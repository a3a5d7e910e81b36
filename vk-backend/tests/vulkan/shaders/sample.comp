#version 450
// Stores what four samples read, using every kind of image binding.
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D smooth_image;
layout(binding = 1) uniform utexture2D integer_image;
layout(binding = 2) uniform sampler alone;
layout(binding = 3, rgba32f) writeonly uniform image3D result;

void main() {
    float between = textureLod(smooth_image, vec2(0.5, 0.5), 0.0).r;
    float wrapped = textureLod(smooth_image, vec2(1.25, 0.5), 0.0).r;
    uint inside = textureLod(usampler2D(integer_image, alone), vec2(0.75, 0.5), 0.0).r;
    uint outside = textureLod(usampler2D(integer_image, alone), vec2(2.0, 0.5), 0.0).r;
    imageStore(result, ivec3(0, 0, 1), vec4(between, wrapped, inside, outside));
}
