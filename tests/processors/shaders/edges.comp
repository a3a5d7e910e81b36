#version 450
// Computes on any bits as floats. Processors differ in which NaN they give, and in min and max.
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer Inputs { float inputs[]; };
layout(binding = 1) writeonly buffer Results { vec4 results[]; };

void main() {
    uint me = (gl_WorkGroupID.y * 2 + gl_WorkGroupID.x) * 8 + gl_LocalInvocationIndex;
    for (uint at = me * 8; at < me * 8 + 8; at++) {
        float x = inputs[at], y = inputs[at + 257], z = inputs[at + 514];
        results[6 * at] = vec4(x + y, x - y, x * y, x / y);
        results[6 * at + 1] = vec4(min(x, y), max(x, y), fma(x, y, z), mix(x, y, z));
        results[6 * at + 2] = vec4(floor(x), fract(x), roundEven(x), sign(x));
        results[6 * at + 3] = vec4(sin(x), exp(x), tanh(x), atan(x));
        results[6 * at + 4] = vec4(unpackHalf2x16(packHalf2x16(vec2(x, y))), -x, step(x, y));
        results[6 * at + 5] = vec4(length(vec2(x, y)), dot(vec2(x, y), vec2(y, z)),
                                   unpackHalf2x16(floatBitsToUint(x)));
    }
}
