#version 450
// Arithmetic with a second result.
#include "common.glsl"

void main() {
    uvec4 high, low;
    put4(uaddCarry(u4(0), u4(4), high)); put4(high);
    put4(usubBorrow(u4(0), u4(4), high)); put4(high);
    umulExtended(u4(0), u4(4), high, low); put4(high); put4(low);
    int upper, lower;
    imulExtended(s(0), s(1), upper, lower); puti(upper); puti(lower);
}
