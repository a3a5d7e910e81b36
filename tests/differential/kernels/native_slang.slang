// What Slang and HLSL have and GLSL lacks: generics, methods, byte addresses, rows first, waves.
[[vk::binding(0)]] ByteAddressBuffer inputs;
[[vk::binding(1)]] RWStructuredBuffer<uint2> results;
[[vk::binding(2)]] RWByteAddressBuffer scratch;
struct Uniforms { uint head; uint3 triple; float2x3 turn; }
[[vk::binding(3)]] ConstantBuffer<Uniforms> block;
groupshared uint tile[64];

interface IStep { uint step(uint state); }
struct Affine : IStep { uint scale; uint step(uint state) { return state * scale + 1; } }
struct Shift : IStep { uint step(uint state) { return state ^ state >> 3; } }

uint repeat<T : IStep>(T rule, uint state, uint times) {
    for (uint i = 0; i < times; i++) {
        state = rule.step(state);
        if (state % 7 == 0) return i;
    }
    return state;
}

struct Writer {
    uint next;
    [mutating] void put(uint value) { results[next++] = uint2(value, 0); }
    [mutating] void near(float value) { results[next++] = asuint(float2(value, 1e-4)); }
}

[shader("compute")] [numthreads(64, 1, 1)]
void main(uint3 group : SV_GroupID, uint lane : SV_GroupIndex) {
    uint me = (group.y * 2 + group.x) * 64 + lane;
    Writer writer = { me * 128 };
    uint3 v = inputs.Load3(me * 12);
    Affine affine = { v.y };
    writer.put(repeat(affine, v.x, v.z % 5) + repeat(Shift(), v.y, v.z % 3));
    writer.put(block.head + block.triple[v.x % 3] + asuint(block.turn[1][2]));
    float3 x = float3(int3(v) >> 24) / 32;
    writer.near(mul(float2x3(x, x.zxy), x.yzx).y + saturate(x.x) + lerp(x.x, x.y, 0.25) + rsqrt(abs(x.z) + 1));
    tile[lane] = v.x;
    GroupMemoryBarrierWithGroupSync();
    writer.put(tile[v.y % 64] + WaveActiveSum(v.z) + WavePrefixSum(v.x) + WaveReadLaneFirst(v.y));
    scratch.InterlockedAdd(4 * (v.x % 4), v.y);
    scratch.Store2(64 + me * 8, v.xy);
}
