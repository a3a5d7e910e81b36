#version 450
// Needs a kind of image that the interpreter lacks.
layout(local_size_x = 1) in;
layout(binding = 0, r32f) uniform imageCube sky;

void main() {
    imageStore(sky, ivec3(0), vec4(1));
}
