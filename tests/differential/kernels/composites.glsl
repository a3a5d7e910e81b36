#version 450
// Swizzles, and structures copied whole.
#include "common.glsl"

struct Inner { uvec2 pair; uint tag; };
struct Outer { uint head; Inner items[2]; uvec4 tail; };

void main() {
    uvec4 v = u4(0);
    v.wx = u4(4).yz;
    put4(v.zzyx); put((v + uvec4(1u))[u(5) % 4u]);
    v[u(6) % 4u] = 7u;
    Outer a = Outer(u(7), Inner[2](Inner(v.xy, 1u), Inner(v.zw, 2u)), u4(8));
    Outer b = a;
    if (s(9) < 0) b.items[1] = a.items[0];
    b.tail.y = b.items[1].pair.x;
    put(b.head); put2(b.items[1].pair); put(b.items[1].tag); put4(b.tail);
}
