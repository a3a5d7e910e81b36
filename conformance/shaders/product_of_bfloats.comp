#version 450
#extension GL_EXT_bfloat16 : require
#define FACTOR bfloat16_t
#define SUM float
#include "product.glsl"
