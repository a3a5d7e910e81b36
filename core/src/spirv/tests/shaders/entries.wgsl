// naga:
// Two entry points that use one slot in two ways, one of them through a call.
@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(0) var<uniform> seed: u32;
@group(0) @binding(1) var<storage, read_write> result: array<atomic<u32>>;
var<workgroup> tile: array<vec3<u32>, 5>;

fn fetch(at: u32) -> u32 { return source[at]; }

@compute @workgroup_size(5, 2)
fn gather(@builtin(local_invocation_index) at: u32) {
    tile[at].x = fetch(at);
    atomicAdd(&result[0], tile[0].x);
}

@compute @workgroup_size(64)
fn scatter() { atomicStore(&result[0], seed); }
