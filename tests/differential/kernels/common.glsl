// What every kernel shares. Four workgroups of 64 run. Each invocation appends results, each with the
// error that Vulkan's precision allows it (zero: the bits must be equal).
#ifndef OWN_SIZE
layout(local_size_x = 64) in;
#endif
layout(binding = 0) readonly buffer Inputs { uint inputs[]; };
layout(binding = 1) buffer Results { uvec2 results[]; };
// Starts as a copy of the inputs and is compared exactly.
layout(binding = 2) buffer Scratch { uint scratch[]; };

const uint SLOTS = 128u;
uint used = 0u;

uint me() { return (gl_WorkGroupID.y * 2u + gl_WorkGroupID.x) * 64u + gl_LocalInvocationIndex; }
uint u(int k) { return inputs[(me() * 13u + uint(k) * 257u) % 4096u]; }
int s(int k) { return int(u(k)); }
// From -4 to 4, exactly.
float f(int k) { return float(s(k) >> 8) / 2097152.0; }
// From 0.25 to 4.25.
float positive(int k) { return abs(f(k)) + 0.25; }
uvec4 u4(int k) { return uvec4(u(k), u(k + 1), u(k + 2), u(k + 3)); }
vec4 f4(int k) { return vec4(f(k), f(k + 1), f(k + 2), f(k + 3)); }

void append(uint bits, float error) {
    results[me() * SLOTS + used] = uvec2(bits, floatBitsToUint(error));
    used += 1u;
}
void put(uint x) { append(x, 0.0); }
void puti(int x) { put(uint(x)); }
void putb(bool x) { put(x ? 1u : 0u); }
void put2(uvec2 x) { put(x.x); put(x.y); }
void put4(uvec4 x) { put2(x.xy); put2(x.zw); }
void within(float x, float error) { append(floatBitsToUint(x), error); }
// Equal as numbers: the sign of a zero is free.
void same(float x) { within(x, 1e-37); }
void ulps(float x, float count) { within(x, abs(x) * count / 8388608.0 + 1e-37); }
void within4(vec4 x, float error) { for (int i = 0; i < 4; i++) within(x[i], error); }
