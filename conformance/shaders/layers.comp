#version 450
// Fills layers of 2-D images from a 1-D image, layers of 1-D images and sampled layers.
layout(binding = 0, r32ui) readonly uniform uimage1D line;
layout(binding = 1, r32ui) readonly uniform uimage1DArray lines;
layout(binding = 2) uniform usampler2DArray sampled;
layout(binding = 3, r32ui) writeonly uniform uimage2DArray result;

void main() {
    ivec3 at = ivec3(gl_WorkGroupID);
    uint sum = imageLoad(line, at.x).x + imageLoad(lines, at.xz).x
        + textureLod(sampled, vec3(0.5, 0.5, at.z), 0).x + imageSize(result).z * at.y;
    imageStore(result, at, uvec4(sum));
}
