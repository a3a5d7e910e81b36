#version 450
// Loops that lanes leave at different times, carrying values out.
#include "common.glsl"

void main() {
    uint a = u(0), b = u(1), last = 0u, steps = 0u;
    for (uint i = 0u; i < u(2) % 9u; i++) { uint swap = a; a = b; b = swap; last = i * 5u; }
    put(a); put(b); put(last);
    uint n = u(3) % 200u + 1u;
    while (n != 1u) { n = n % 2u == 0u ? n / 2u : 3u * n + 1u; steps++; }
    put(steps);
    int k = 0;
    do { last = inputs[k]; k++; } while (last % 8u != u(4) % 8u && k < 50);
    put(last); puti(k);
    for (int i = 0; i < 6; i++) {
        if (s(i) < 0) continue;
        for (int j = 0;; j++) { if (j > int(u(i) % 4u)) break; a += uint(i * j); }
        if (a % 5u == 0u) break;
    }
    put(a);
}
