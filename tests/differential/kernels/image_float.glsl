#version 450
// Images whose texels read as vec4.
#extension GL_EXT_shader_image_load_formatted : require
#extension GL_EXT_samplerless_texture_functions : require
#include "common.glsl"

#define TYPED(name) name
#define TEXEL(x, error) within4(x, error)
#include "image.glsl"
