#version 450
layout(binding = 0, r32ui) uniform uimageBuffer data;
void main() { imageStore(data, 0, uvec4(1)); }
