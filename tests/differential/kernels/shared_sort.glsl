#version 450
// A bitonic sort of structures in shared memory.
#include "common.glsl"

struct Entry { uint key; uvec2 payload; bool odd; };
shared Entry entries[64];

void main() {
    uint lane = gl_LocalInvocationIndex;
    entries[lane] = Entry(u(0) << 6 | lane, u4(1).xy, lane % 2u == 1u);
    for (uint size = 2u; size <= 64u; size *= 2u) {
        for (uint gap = size / 2u; gap > 0u; gap /= 2u) {
            barrier();
            uint other = lane ^ gap;
            if (other > lane) {
                Entry a = entries[lane], b = entries[other];
                if ((a.key > b.key) == ((lane & size) == 0u)) { entries[lane] = b; entries[other] = a; }
            }
        }
    }
    barrier();
    put(entries[lane].key); put2(entries[lane].payload); putb(entries[lane].odd);
}
