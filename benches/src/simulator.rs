//! The simulator's speed: commands through core, device and checkers, and whole small tests.
//!
//! Every benchmark checks its results. Those named `vulkan` need a driver.

use cpu_time::ProcessTime;
use criterion::{Bencher, Criterion, Throughput};
use tidegate::backend::Backend;
use tidegate::sim::testkit::{Check, Outcome, sync::mpsc, thread};
use tidegate::sim::{LoadSpirv, Profile};
use tidegate::{
    Access, BindingLayout, BufferDesc, Config, Context, Dispatch, Limits, NativeKernel, Policy,
    Result, Shared, Sim, Spirv, Stream, StreamDesc, Vulkan, include_spirv,
};

const COMMANDS: u64 = 10_000;
const POLICIES: [(&str, Policy); 2] = [("order", Policy::Order), ("explicit", Policy::Explicit)];

/// Measures the CPU time of all threads, which other processes disturb less than wall time.
fn cpu_time(bencher: &mut Bencher<'_>, mut routine: impl FnMut()) {
    bencher.iter_custom(|iterations| {
        let start = ProcessTime::now();
        (0..iterations).for_each(|_| routine());
        start.elapsed()
    });
}

/// Empty kernels with two inputs and an output, over `buffers` buffers: 3 make one dependent chain.
fn commands(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("commands");
    group.throughput(Throughput::Elements(COMMANDS));
    let layout = [(0, Access::Read), (1, Access::Read), (2, Access::Write)]
        .map(|(at, access)| BindingLayout::storage(at, access));
    for ((policy_name, policy), (shape, buffers)) in
        POLICIES.into_iter().flat_map(|policy| [(policy, ("chain", 3)), (policy, ("wide", 300))])
    {
        let sim = Sim::builder().kernel("empty", |_| {}).build().unwrap();
        let mut gpu = Context::new(sim, Config::new(Limits::DESKTOP).policy(policy)).unwrap();
        let kernel = gpu.create_native_kernel(NativeKernel::new("empty", &layout)).unwrap();
        let buffers: Vec<_> = (0..buffers).map(|_| gpu.create_buffer(256).unwrap()).collect();
        let probe = gpu.backend().probe();
        group.bench_function(format!("{shape}/{policy_name}"), |bencher| {
            cpu_time(bencher, || {
                let before = probe.counters().dispatches;
                for trio in buffers.as_chunks().0.iter().cycle().take(COMMANDS as usize) {
                    let &[a, b, out] = trio;
                    let mut dispatch = Dispatch::new(kernel, [1; 3]);
                    gpu.on(Stream::DEFAULT)
                        .dispatch(dispatch.bind(0, a).bind(1, b).bind(2, out))
                        .unwrap();
                }
                gpu.synchronize().unwrap();
                assert_eq!(probe.counters().dispatches - before, COMMANDS);
            });
        });
    }
}

/// Opens a context, enqueues 20 commands on two streams, checks the result and tears down.
///
/// With `spirv`, it also compiles a kernel, and six of the commands run it.
fn twenty_commands<B: Backend>(backend: B, spirv: bool) -> Result<()> {
    let mut gpu = Context::new(backend, Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
    // SAFETY: our own shader, run on one workgroup over a buffer of its size.
    let module = unsafe { Spirv::trusted(include_spirv!("../shaders/increment.spv")) }?;
    let kernel = spirv.then(|| gpu.create_kernel(module)).transpose()?;
    let other = gpu.create_stream(StreamDesc::new())?;
    let (mut from, mut to) = (gpu.on(other).upload(&[0u32; 64])?, gpu.create_buffer(256)?);
    let mut last = gpu.on(other).record()?;
    for (round, stream) in (1..=6).zip([Stream::DEFAULT, other].into_iter().cycle()) {
        let mut stream = gpu.on(stream);
        stream.wait(last)?;
        match kernel {
            Some(kernel) => stream.dispatch(Dispatch::new(kernel, [1; 3]).bind(0, from))?,
            None => stream.fill(from, round)?,
        };
        last = stream.copy(from, to)?;
        (from, to) = (to, from);
    }
    let mut out = [0u32; 64];
    gpu.on(other).read(from, &mut out)?;
    assert_eq!(out, [6; 64]);
    Ok(())
}

fn small_tests(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("twenty commands");
    group.throughput(Throughput::Elements(1));
    for (work, spirv) in [("transfers", false), ("spirv", true)] {
        for profile in Profile::basic() {
            let (name, mut seed) = (format!("{work}/{}", profile.name), 0);
            let settings = Sim::builder().profile(profile);
            group.bench_function(name, |bencher| {
                cpu_time(bencher, || {
                    seed += 1;
                    twenty_commands(settings.clone().seed(seed).build().unwrap(), spirv).unwrap();
                });
            });
        }
        group.bench_function(format!("{work}/vulkan"), |bencher| {
            cpu_time(bencher, || twenty_commands(Vulkan::open().unwrap(), spirv).unwrap());
        });
    }
}

/// Two threads share a context. Each enqueues ten commands on its stream: the first fills and copies
/// five slots, and sends each one's event to the second, which waits for it and copies the slot on.
fn two_threads(sim: Sim) -> Outcome {
    let config = Config::new(Limits::EMBEDDED).policy(Policy::Explicit);
    let shared = &Shared::new(Context::new(sim, config)?);
    let mut gpu = shared.context();
    let (scratch, slots, results) =
        (gpu.create_buffer(4)?, gpu.create_buffer(20)?, gpu.create_buffer(20)?);
    let (other, (sender, receiver)) = (gpu.create_stream(StreamDesc::new())?, mpsc::channel());
    let word = |at: u64| 4 * at..4 * at + 4;
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut gpu = shared.context();
            for at in 0..5 {
                gpu.on(other).fill(scratch, at as u32).unwrap();
                sender.send(gpu.on(other).copy(scratch, slots.slice(word(at))).unwrap()).unwrap();
            }
            gpu.on(other).synchronize().unwrap();
        });
        let mut stream = gpu.on(Stream::DEFAULT);
        for (at, filled) in (0..).zip(receiver) {
            stream.wait(filled)?;
            stream.copy(slots.slice(word(at)), results.slice(word(at)))?;
        }
        assert_eq!(stream.read_vec::<u32>(results)?, [0, 1, 2, 3, 4]);
        Ok(())
    })
}

/// Whole checks with the default search and profiles, counted in schedules.
fn scheduled_threads(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("scheduled threads");
    group.throughput(Throughput::Elements(300));
    group.bench_function("twenty commands", |bencher| {
        let check = Check::new().seeds(0..100);
        cpu_time(bencher, || assert_eq!(check.run_threads(two_threads).runs, 300));
    });
}

/// One invocation writes one point of a million, in a zeroed buffer or in one with a million holes.
fn holes(criterion: &mut Criterion) {
    const POINTS: u32 = 1 << 20;
    let mut group = criterion.benchmark_group("one invocation");
    let zeroed = BufferDesc::device(16 * u64::from(POINTS));
    for (name, desc) in [("zeroed", zeroed), ("holes", zeroed.uninitialized())] {
        let mut gpu = Context::new(Sim::seeded(1), Limits::DESKTOP).unwrap();
        let kernel = gpu.load_spirv(include_bytes!("../shaders/points.spv"), "points").unwrap();
        let points = gpu.create_buffer(desc).unwrap();
        let mut write = |count: u32| {
            let mut dispatch = Dispatch::new(kernel, [count.div_ceil(64), 1, 1]);
            gpu.on(Stream::DEFAULT).dispatch(dispatch.bind(0, points).push(&count)).unwrap();
            gpu.synchronize().unwrap();
        };
        write(POINTS);
        group.bench_function(name, |bencher| cpu_time(bencher, || write(1)));
        let padding = gpu.on(Stream::DEFAULT).read_vec::<u32>(points.slice(12..16));
        assert_eq!(padding.is_ok(), name == "zeroed");
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    commands(&mut criterion);
    small_tests(&mut criterion);
    scheduled_threads(&mut criterion);
    holes(&mut criterion);
    criterion.final_summary();
}
