#version 450
// Counting, finding and moving bits, with empty and full fields.
#include "common.glsl"

void main() {
    puti(bitCount(u(0))); put(bitfieldReverse(u(0)));
    puti(findLSB(u(0))); puti(findMSB(u(0))); puti(findMSB(s(0)));
    int count = int(u(1) % 33u);
    int offset = int(u(2) % uint(min(33 - count, 32)));
    put(bitfieldExtract(u(0), offset, count)); puti(bitfieldExtract(s(0), offset, count));
    put4(bitfieldInsert(u4(3), u4(7), offset, count));
}
