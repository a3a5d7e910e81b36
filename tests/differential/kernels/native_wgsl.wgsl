// What WGSL has and GLSL lacks: continuing blocks, pointers, guarded division and zeroed memory.
@group(0) @binding(0) var<storage, read> inputs: array<u32>;
@group(0) @binding(1) var<storage, read_write> results: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read_write> scratch: array<atomic<u32>>;

struct Board { tally: atomic<u32>, cells: array<vec3<u32>, 64> }
var<workgroup> board: Board;
var<workgroup> leader: u32;
var<private> next: u32;

fn put(value: u32) {
    results[next] = vec2(value, 0u);
    next++;
}

fn near(value: f32) {
    results[next] = bitcast<vec2<u32>>(vec2(value, 1e-4));
    next++;
}

fn stir(state: ptr<function, array<u32, 3>>, at: u32) {
    (*state)[at % 3u] = (*state)[(at + 1u) % 3u] * 31u + at;
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let me = (group.y * 2u + group.x) * 64u + lane;
    next = me * 128u;
    let a = inputs[me];
    let b = inputs[me + 300u];
    put(a / (b % 4u));
    put(u32(i32(a >> 1u) % i32(b % 5u)));
    put(countLeadingZeros(a) + 100u * countTrailingZeros(a) + arrayLength(&inputs));
    near((f32(i32(a) >> 24u) + 0.5) % f32(b % 7u + 1u));
    near(quantizeToF16(f32(a % 2000u) / 16.0));
    var state = array(a, b, 1u);
    var i = 0u;
    loop {
        if i == b % 3u { continue; }
        stir(&state, a + i);
        continuing {
            i++;
            break if i > a % 6u;
        }
    }
    put(state[0] ^ state[1] ^ state[2]);
    if lane % 3u == 0u { board.cells[lane] = vec3(a, b, me); }
    if lane == 7u { leader = a; }
    atomicSub(&board.tally, b);
    put(workgroupUniformLoad(&leader));
    put(atomicLoad(&board.tally) + board.cells[63u - lane][b % 3u]);
    atomicStore(&scratch[me], a);
    storageBarrier();
    put(atomicLoad(&scratch[me ^ 5u]));
}
