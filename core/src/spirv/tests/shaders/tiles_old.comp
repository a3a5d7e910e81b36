#version 450
// glslc: --target-env=vulkan1.0
// Unoptimized, with storage buffers in the old form.
#include "tiles.glsl"
