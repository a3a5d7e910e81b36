#version 450
// glslc: --target-env=vulkan1.3 -g
// SPIR-V 1.6, which sizes the workgroup by ids, with debug lines.
#include "tiles.glsl"
