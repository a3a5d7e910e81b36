#version 450
// Constants 0 to 3 are set to 64, -5, 1.5 and true; 4 keeps its default.
#define OWN_SIZE
layout(local_size_x_id = 0) in;
#include "common.glsl"

layout(constant_id = 1) const int OFFSET = 1;
layout(constant_id = 2) const float SCALE = 0.0;
layout(constant_id = 3) const bool ENABLED = false;
layout(constant_id = 4) const uint KEPT = 9u;
const uint ROOM = gl_WorkGroupSize.x * 2u + KEPT / 4u;
const ivec2 PAIR = ivec2(OFFSET * 3, -OFFSET << 2).yx;
const uint CHOSEN = ENABLED && OFFSET < 0 ? KEPT % 5u : ~KEPT;
shared uint room[ROOM];

void main() {
    room[ROOM - 1u - gl_LocalInvocationIndex] = u(0);
    barrier();
    put(room[ROOM - 64u + gl_LocalInvocationIndex]);
    put2(uvec2(PAIR)); put(CHOSEN); ulps(f(0) * SCALE, 1.0);
    if (ENABLED) put(ROOM);
}
