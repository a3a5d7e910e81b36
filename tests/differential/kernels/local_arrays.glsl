#version 450
// Private and constant arrays, indexed differently in each invocation.
#include "common.glsl"

const uint PRIMES[6] = uint[6](2u, 3u, 5u, 7u, 11u, 13u);
uvec2 grid[3][4];

void main() {
    uint sorted[8];
    for (int i = 0; i < 8; i++) {
        int at = i;
        for (; at > 0; at--) {
            if (sorted[at - 1] <= u(i)) break;
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = u(i);
    }
    for (int i = 0; i < 8; i++) put(sorted[i]);
    for (int i = 0; i < 12; i++) grid[i / 4][i % 4] = uvec2(u(i), PRIMES[u(i) % 6u]);
    grid[u(0) % 3u][u(1) % 4u].y += 100u;
    put2(grid[u(2) % 3u][u(3) % 4u]);
}
