#version 450
// A uniform buffer: padded arrays, structures and both orders of matrix.
#include "common.glsl"

struct Item { uvec3 triple; uint last; uvec2 pair; };
layout(binding = 3, std140) uniform Uniforms {
    uint head;
    uint padded[5];
    Item items[3];
    mat3x2 by_column;
    layout(row_major) mat2x3 by_row[2];
} block;

void main() {
    put(block.head); put(block.padded[u(0) % 5u]);
    Item item = block.items[u(1) % 3u];
    put4(uvec4(item.triple, item.last)); put2(item.pair);
    put2(floatBitsToUint(block.by_column[u(2) % 3u]));
    put4(floatBitsToUint(block.by_row[u(3) % 2u][u(4) % 2u]).xyzz);
    put(floatBitsToUint(block.by_row[1][1][u(5) % 3u]));
}
