#version 450
// glslc: --target-env=vulkan1.1 -g
layout(local_size_x = 1) in;
layout(binding = 0) buffer Words { uint words[]; };

void main() {
    uint quotient = 100 / words[0];
    words[1] = quotient;
}
