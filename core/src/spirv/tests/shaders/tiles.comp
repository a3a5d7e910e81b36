#version 450
// Sizes that constants set: the workgroup, and shared arrays directly and through expressions.
#include "tiles.glsl"
