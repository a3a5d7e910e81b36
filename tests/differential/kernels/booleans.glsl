#version 450
// Logic, and selection by scalars and vectors.
#include "common.glsl"

void main() {
    bool p = s(0) < 0, q = s(1) < 0;
    putb(p && q); putb(p || q); putb(p != q); putb(p == q); putb(!p);
    bvec4 v = lessThan(u4(2), u4(6));
    putb(any(v)); putb(all(v)); put4(uvec4(not(v)));
    put4(mix(u4(0), u4(4), v)); put4(p ? u4(0) : u4(4));
}
