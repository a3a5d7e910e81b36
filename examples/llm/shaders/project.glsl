// Matrix times vector. A team of 16 invocations takes two rows, so that each load of the vector
// serves both, and a workgroup takes 8. Row and column counts are multiples of 8.
// With NORMALIZED defined, the vector first goes through RMS normalization, at no extra pass.

#include "bfloat.glsl"

const uint TEAM = 16;
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Vector { vec4 vector[]; };
layout(binding = 1) readonly buffer Matrix { uvec4 matrix[]; };
#ifdef NORMALIZED
layout(binding = 2) readonly buffer Gain { uvec4 gain[]; };
#endif

// Each invocation's share of the two products and of the vector's squared length.
shared vec3 shares[64];

uint team() { return gl_GlobalInvocationID.x / TEAM; }

// Every invocation must call this. It is true, with `products` set, in one of each team.
bool project(uvec2 rows, out vec2 products) {
    uint octets = shape.columns / 8;
    uint me = gl_LocalInvocationID.x;
    vec3 sum = vec3(0);
    for (uint i = me % TEAM; i < octets; i += TEAM) {
        uvec4 first = matrix[rows.x * octets + i];
        uvec4 second = matrix[rows.y * octets + i];
        vec4 low = vector[2 * i];
        vec4 high = vector[2 * i + 1];
#ifdef NORMALIZED
        sum.z += dot(low, low) + dot(high, high);
        uvec4 gains = gain[i];
        low *= widen(gains.xy);
        high *= widen(gains.zw);
#endif
        sum.x += dot(widen(first.xy), low) + dot(widen(first.zw), high);
        sum.y += dot(widen(second.xy), low) + dot(widen(second.zw), high);
    }
    shares[me] = sum;
    barrier();
    products = vec2(0);
    if (me % TEAM != 0) return false;
    for (uint i = 1; i < TEAM; i++) sum += shares[me + i];
    products = sum.xy;
#ifdef NORMALIZED
    products *= inversesqrt(sum.z / float(shape.columns) + shape.epsilon);
#endif
    return true;
}
