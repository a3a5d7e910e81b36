#version 450
// glslc: --target-env=vulkan1.1 -g
#extension GL_EXT_debug_printf : require
// Constant 0 picks what happens.
layout(local_size_x = 2) in;
layout(constant_id = 0) const uint CASE = 0;
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Found { uint found; };
shared uint tile[2];

void main() {
    uint at = gl_LocalInvocationID.x;
    if (CASE == 0 && at == 1) debugPrintfEXT("data[%u] is %u\n", at, data[at]);
    if (CASE == 1) found = 1;
    if (CASE == 2) found = at;
    if (CASE == 3 && data[at + 1] == 77) data[at] = 0;
    if (CASE == 4) tile[at + 1] = at;
    if (CASE == 5) {
        uint share = 100 / data[at];
        data[at] = share + 1;
    }
}
