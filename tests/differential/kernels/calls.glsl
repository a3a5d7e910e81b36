#version 450
// Arguments in both directions, and returns from inside loops.
#include "common.glsl"

struct Found { int at; uint value; };

Found first_above(uint limit) {
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 2; j++)
            if (u(2 * i + j) > limit) return Found(2 * i + j, u(2 * i + j));
    return Found(-1, 0u);
}

void advance(inout uint state, out uint previous) {
    previous = state;
    if (state % 3u == 0u) return;
    state = state * 5u + first_above(state).value;
}

void main() {
    uint state = u(9), previous;
    for (uint i = 0u; i <= u(10) % 3u; i++) advance(state, previous);
    put(state); put(previous); puti(first_above(u(11)).at);
}
