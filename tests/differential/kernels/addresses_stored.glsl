#version 450
// Addresses that lie in memory, and differ between lanes. Half of the pieces are written.
#extension GL_EXT_buffer_reference : require
#include "common.glsl"
#include "pointers.glsl"

shared Words chosen[64];

void main() {
    Words near[2] = Words[](first, table.pieces[u(0) % 20u]);
    put(near[u(1) % 2u].at[u(2) % 256u]);
    Words piece = first;
    for (uint hops = u(3) % 5u; hops > 0u; hops--) piece = table.pieces[piece.at[me()] % 20u];
    put(piece.at[0]);
    chosen[gl_LocalInvocationIndex] = piece;
    barrier();
    put(chosen[63u - gl_LocalInvocationIndex].at[me()]);
    table.pieces[20u + u(4) % 20u].at[me()] ^= u(5);
}
