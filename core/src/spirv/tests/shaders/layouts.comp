// Each binding is one block layout. Tests reflect them one at a time.
#version 450
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 1) in;
struct Padded { vec3 position; };
struct Mixed { vec2 uv; float weight; };

// Vulkan 1.1 takes these as they are.
layout(binding = 0, std430) buffer B0 { float x; vec3 v; mat3 m; Padded p; float y; vec3 rest[]; } b0;
layout(binding = 1, std140) uniform B1 { float x; float a[2]; mat2 m; Mixed s; float y; } b1;
layout(binding = 2, scalar) buffer B2 { float x; vec3 relaxed; layout(row_major) mat2x3 m; } b2;
// std430 in a uniform block.
layout(binding = 3, std430) uniform B3 { float x; float a[2]; } b3;
layout(binding = 4, std430) uniform B4 { mat2 m; float x; } b4;
// A stride, a straddling vector, a matrix, a struct's offset, and a member in a struct's padding.
layout(binding = 5, scalar) buffer B5 { vec4 first; float x; float unused[3]; vec3 rest[]; } b5;
layout(binding = 6, scalar) buffer B6 { float x; vec4 v; } b6;
layout(binding = 7, scalar) uniform B7 { mat2x3 m; float x; } b7;
layout(binding = 8, scalar) buffer B8 { float x; Mixed s; } b8;
layout(binding = 9, scalar) buffer B9 { Padded p; float x; } b9;
// A vector that straddles only from an array's second element on: not with one element, with two, and
// with any number.
struct Late { float x; vec2 uv; float rest[3]; };
layout(binding = 10, scalar) buffer B10 { Late s[1]; } b10;
layout(binding = 11, scalar) buffer B11 { Late s[2]; } b11;
layout(binding = 12, scalar) buffer B12 { Late s[]; } b12;

void main() {
    b0.x = b1.x + b2.x + b3.x + b4.x + b5.x + b6.x + b7.x + b8.x + b9.x
        + b10.s[0].x + b11.s[0].x + b12.s[0].x;
}
