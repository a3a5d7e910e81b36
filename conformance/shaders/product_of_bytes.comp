#version 450
#define FACTOR int8_t
#define SUM int
#include "product.glsl"
