//! The host's cost of the core alone, on a backend that does nothing.
#![allow(missing_docs, reason = "criterion's macros make public items")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use tidegate_conformance::Null;
use tidegate_core::{
    Access, BindingLayout, Buffer, Context, Dispatch, Kernel, Limits, NativeKernel, Stream,
    StreamDesc,
};

const DISPATCHES: usize = 1024;
const OUTPUTS: usize = 64;
const LAYOUT: [BindingLayout; 3] = [
    BindingLayout::storage(0, Access::Read),
    BindingLayout::storage(1, Access::Read),
    BindingLayout::storage(2, Access::Write),
];

struct Rig {
    gpu: Context<Null<true>>,
    kernel: Kernel,
    input: Buffer,
    outputs: [Buffer; OUTPUTS],
}

impl Rig {
    fn new() -> Self {
        let mut gpu = Context::new(Null::desktop(), Limits::DESKTOP).unwrap();
        let kernel = gpu.create_native_kernel(NativeKernel::new("mix", &LAYOUT)).unwrap();
        let input = gpu.create_buffer(256).unwrap();
        let outputs = [(); OUTPUTS].map(|()| gpu.create_buffer(256).unwrap());
        Self { gpu, kernel, input, outputs }
    }

    fn dispatch(&self, output: usize) -> Dispatch<'static> {
        let mut dispatch = Dispatch::new(self.kernel, [1; 3]);
        dispatch.bind(0, self.input).bind(1, self.input).bind(2, self.outputs[output % OUTPUTS]);
        dispatch
    }
}

fn dispatches(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("dispatch");
    group.throughput(Throughput::Elements(DISPATCHES as u64));
    for (name, chain, streams) in
        [("fresh", 1, 1), ("chains", 8, 1), ("chain", DISPATCHES, 1), ("two streams", 8, 2)]
    {
        let mut rig = Rig::new();
        let streams =
            &[Stream::DEFAULT, rig.gpu.create_stream(StreamDesc::new()).unwrap()][..streams];
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                for (index, &stream) in (0..DISPATCHES).zip(streams.iter().cycle()) {
                    let dispatch = rig.dispatch(index / chain);
                    rig.gpu.on(stream).dispatch(&dispatch).unwrap();
                }
                rig.gpu.synchronize().unwrap();
            });
        });
    }
}

fn calls(criterion: &mut Criterion) {
    let mut rig = Rig::new();
    let steps: Vec<_> = (0..100).map(|_| rig.dispatch(0)).collect();
    let gpu = &mut rig.gpu;
    let list = gpu
        .create_list("chain", |list| {
            steps.iter().try_for_each(|step| list.dispatch(step).map(drop))
        })
        .unwrap();
    criterion.bench_function("replay 100", |bencher| {
        bencher.iter(|| gpu.on(Stream::DEFAULT).run(list).unwrap())
    });
    criterion.bench_function("round trip", |bencher| {
        bencher.iter(|| {
            gpu.on(Stream::DEFAULT).dispatch(&steps[0]).and_then(|end| gpu.wait(end)).unwrap()
        });
    });
    criterion.bench_function("create and free", |bencher| {
        bencher.iter(|| gpu.create_buffer(64 << 10).and_then(|buffer| gpu.free(buffer)).unwrap());
    });
    criterion.bench_function("write 64 bytes", |bencher| {
        bencher.iter(|| gpu.on(Stream::DEFAULT).write(rig.input, &[0u8; 64]).unwrap());
    });
}

criterion_group!(benches, dispatches, calls);
criterion_main!(benches);
