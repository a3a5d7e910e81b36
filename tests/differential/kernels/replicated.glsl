#version 450
// Composites made of one value: constant, specialized and computed.
#pragma use_replicated_composites
#include "common.glsl"

layout(constant_id = 1) const int OFFSET = 1;
const ivec3 OFFSETS = ivec3(OFFSET);
const uint SEVENS[3] = uint[](7u, 7u, 7u);
struct Pair { uint left; uint right; };

void main() {
    uint word = u(0);
    vec2 column = f4(1).xy;
    put4(uvec4(word) + u4(3)); put4(u4(4) ^ uvec4(9u)); puti(OFFSETS[word % 3u]); put(SEVENS[word % 3u]);
    uint copies[4] = uint[](word, word, word, word);
    copies[u(8) % 4u] = 0u;
    put(copies[u(9) % 4u]);
    Pair pair = Pair(word, word);
    put(pair.left + pair.right);
    same(mat2(column, column)[u(10) % 2u].y);
}
