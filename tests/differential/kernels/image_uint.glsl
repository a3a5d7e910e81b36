#version 450
// Images whose texels read as uvec4.
#extension GL_EXT_shader_image_load_formatted : require
#extension GL_EXT_samplerless_texture_functions : require
#include "common.glsl"

#define TYPED(name) u##name
#define TEXEL(x, error) put4(uvec4(x))
#include "image.glsl"
