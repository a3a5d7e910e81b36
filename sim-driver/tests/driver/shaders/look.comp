#version 450
// Samples the middle of an image's red channel.
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Results { float red; };
layout(binding = 1) uniform sampler2D picture;

void main() {
    red = textureLod(picture, vec2(0.5), 0).r;
}
