#version 450
// Samples at one place, with a combined sampler and with a separate one.
layout(binding = 0) uniform sampler2D combined;
layout(binding = 1) uniform texture2D image;
layout(binding = 2) uniform sampler separate;
layout(binding = 3) buffer Reds { vec2 reds; };
layout(push_constant) uniform Push { float x; };

void main() {
    vec2 at = vec2(x, 0.5);
    reds = vec2(textureLod(combined, at, 0).r, textureLod(sampler2D(image, separate), at, 0).r);
}
