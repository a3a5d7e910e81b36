#version 450
// Adds a 2-D storage image, times the slice's number from 1, to each slice of a 3-D one.
layout(binding = 0, r32ui) readonly uniform uimage2D plane;
layout(binding = 1, r32ui) uniform uimage3D volume;

void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    imageStore(volume, at, imageLoad(volume, at) + imageLoad(plane, at.xy) * uint(at.z + 1));
}
