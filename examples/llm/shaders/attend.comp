#version 450
// Attention over the cache, a workgroup per head, with a running softmax so that any length fits.
// An invocation sums four components of the values over one slice of the positions.

const uint GROUP = 128;
const float LOWEST = -1e30;
layout(local_size_x = GROUP) in;
layout(push_constant) uniform Shape { uint head_size; uint stride; uint heads_per_key; } shape;
layout(binding = 0) readonly buffer Position { uint position; };
layout(binding = 1) readonly buffer Query { vec4 query[]; };
layout(binding = 2) readonly buffer Keys { vec4 keys[]; };
layout(binding = 3) readonly buffer Values { vec4 values[]; };
layout(binding = 4) writeonly buffer Mixed { vec4 mixed[]; };

// A weighted sum and the total of its weights, both relative to exp(peak).
struct Mix { vec4 sum; float total; float peak; };

shared float scores[GROUP];
shared Mix mixes[GROUP];

Mix merge(Mix a, Mix b) {
    float peak = max(a.peak, b.peak);
    vec2 scale = exp(vec2(a.peak, b.peak) - peak);
    return Mix(a.sum * scale.x + b.sum * scale.y, a.total * scale.x + b.total * scale.y, peak);
}

void main() {
    uint me = gl_LocalInvocationID.x;
    uint quads = shape.head_size / 4;
    uint slices = GROUP / quads;
    uint stride = shape.stride / 4;
    uint head = gl_WorkGroupID.x * quads;
    uint key_head = gl_WorkGroupID.x / shape.heads_per_key * quads;
    uint end = position + 1;

    Mix mine = Mix(vec4(0), 0, LOWEST);
    for (uint start = 0; start < end; start += GROUP) {
        uint count = min(GROUP, end - start);
        uint rows = start * stride + key_head;
        if (me < count) {
            float score = 0;
            for (uint i = 0; i < quads; i++) score += dot(query[head + i], keys[rows + me * stride + i]);
            scores[me] = score * inversesqrt(float(shape.head_size));
        }
        barrier();
        for (uint i = me / quads; i < count; i += slices) {
            mine = merge(mine, Mix(values[rows + i * stride + me % quads], 1, scores[i]));
        }
        barrier();
    }
    mixes[me] = mine;
    barrier();
    if (me >= quads) return;
    for (uint slice = 1; slice < slices; slice++) mine = merge(mine, mixes[slice * quads + me]);
    mixed[head + me] = mine.sum / mine.total;
}
