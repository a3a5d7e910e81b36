#version 450
// Stores a sample of an image and a texel of another; its bindings have a gap and a second set.
layout(binding = 1) uniform sampler2D sampled;
layout(binding = 4, r32f) readonly uniform image2D stored;
layout(set = 1, binding = 0) writeonly buffer Result { vec2 result; };

void main() { result = vec2(textureLod(sampled, vec2(0.75), 0).x, imageLoad(stored, ivec2(0)).x); }
