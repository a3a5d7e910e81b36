#version 450
// glslc: --target-env=vulkan1.1 -g
// Enough work for several threads, in place. Faults by mode: 1 a race between the first workgroup and the
// last, 2 a stray read in every workgroup, 3 an undefined result.
#extension GL_EXT_debug_printf : require
layout(local_size_x = 64) in;
layout(constant_id = 0) const int MODE = 0;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
shared uint tile[64];

void main() {
    uint me = gl_LocalInvocationIndex, global = gl_GlobalInvocationID.x, x = data[global];
    for (uint round = 0; round < 200; round++) x = x * 1664525 + round + global;
    tile[me] = x;
    barrier();
    data[global] = tile[63 - me];
    if (me % 2 == 0) result[global] = MODE == 3 ? x / (global % 1000) : x;
    if (MODE == 1 && global == 0) result[result.length() - 2] = 1;
    if (MODE == 2) result[global] = data[global << 20];
    if (global % 2048 == 5) debugPrintfEXT("%u of %v2u, %.1f", global, gl_NumWorkGroups.xy, 0.5 * me);
}
