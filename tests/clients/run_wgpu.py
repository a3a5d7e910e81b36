"""On wgpu: one kernel fills a texture, and an indirect dispatch sums its rows."""

import array

import wgpu

SIDE = 64
SHADER = """
@group(0) @binding(0) var<storage, read> numbers: array<u32>;
@group(0) @binding(1) var squares: texture_storage_2d<r32uint, write>;
@group(0) @binding(2) var table: texture_2d<u32>;
@group(0) @binding(3) var<storage, read_write> sums: array<u32>;
var<workgroup> sum: atomic<u32>;

@compute @workgroup_size(8, 8)
fn square(@builtin(global_invocation_id) at: vec3u) {
    let number = numbers[at.y * textureDimensions(squares).x + at.x];
    textureStore(squares, at.xy, vec4u(number * number));
}

@compute @workgroup_size(64)
fn add(@builtin(local_invocation_index) x: u32, @builtin(workgroup_id) row: vec3u) {
    if x == 0 { atomicStore(&sum, 0u); }
    workgroupBarrier();
    atomicAdd(&sum, textureLoad(table, vec2u(x, row.x), 0).r);
    workgroupBarrier();
    if x == 0 { sums[row.x] = atomicLoad(&sum); }
}
"""


def main() -> None:
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    numbers = array.array("I", range(SIDE * SIDE))
    source = device.create_buffer_with_data(data=numbers, usage="STORAGE")
    grid = device.create_buffer_with_data(data=array.array("I", [SIDE, 1, 1]), usage="INDIRECT")
    sums = device.create_buffer(size=4 * SIDE, usage="STORAGE|COPY_SRC")
    usage = "STORAGE_BINDING|TEXTURE_BINDING"
    view = device.create_texture(size=(SIDE, SIDE, 1), format="r32uint", usage=usage).create_view()
    module = device.create_shader_module(code=SHADER)
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()

    def bind(entry: str, resources: dict[int, object]) -> None:
        stage = {"module": module, "entry_point": entry}
        pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
        entries = [{"binding": number, "resource": it} for number, it in resources.items()]
        layout = pipeline.get_bind_group_layout(0)
        work.set_pipeline(pipeline)
        work.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))

    bind("square", {0: {"buffer": source}, 1: view})
    work.dispatch_workgroups(SIDE // 8, SIDE // 8)
    bind("add", {2: view, 3: {"buffer": sums}})
    work.dispatch_workgroups_indirect(grid, 0)
    work.end()
    device.queue.submit([encoder.finish()])
    rows = [numbers[SIDE * row : SIDE * (row + 1)] for row in range(SIDE)]
    expected = [sum(number * number for number in row) for row in rows]
    assert device.queue.read_buffer(sums).cast("I").tolist() == expected
    print("wgpu: right")


if __name__ == "__main__":
    main()
