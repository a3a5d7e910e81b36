#version 450
// glslc: --target-env=vulkan1.1 -g
// Copies `source` to `target`, reading `shift` texels and writing `1 / squeeze` as far to the right.
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1) writeonly uniform image2D target;
layout(push_constant) uniform Push { int shift; int squeeze; };

void main() {
    ivec2 at = ivec2(gl_LocalInvocationID.xy);
    imageStore(target, ivec2(at.x / squeeze, at.y), texelFetch(source, at + ivec2(shift, 0), 0));
}
