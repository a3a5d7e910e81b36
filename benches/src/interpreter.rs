//! The interpreter against one thread of lavapipe, in CPU time; then on several threads, and its memory.
//!
//! CPU time counts lavapipe's threads, and suffers less from other load. Rounds are interleaved, outputs
//! are compared, and medians are shown. Name `lavapipe`, `threads` or `memory` to run only that.

use std::time::Instant;

use cpu_time::ProcessTime;
use tidegate::{
    Buffer, BufferDesc, Context, Dispatch, Format, Image, ImageDesc, Kernel, Limits, Result, Sim,
    Spirv, Stream, Vulkan, backend::Backend, include_spirv,
};

const ROUNDS: usize = 7;
const FRAME: [u32; 2] = [640, 480];

#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    module: &'static [u8],
    /// Its one push constant; a kernel without one works on two images.
    n: Option<u32>,
    groups: [u32; 3],
    /// Of each binding.
    words: u32,
}

macro_rules! workload {
    ($name:literal, $path:literal, $n:expr, $groups:expr, $words:expr) => {
        Workload {
            name: $name,
            module: include_spirv!($path),
            n: $n,
            groups: $groups,
            words: $words,
        }
    };
}

const WORKLOADS: [Workload; 6] = [
    workload!(
        "`saxpy`, 2^20 elements",
        "../shaders/saxpy.spv",
        Some(1 << 20),
        [1 << 12, 1, 1],
        1 << 20
    ),
    workload!(
        "Reduction, 2^18 elements",
        "../shaders/reduce.spv",
        Some(1 << 18),
        [1 << 10, 1, 1],
        1 << 18
    ),
    workload!(
        "Tiled product, 256 by 256",
        "../shaders/matmul.spv",
        Some(256),
        [16, 16, 1],
        1 << 16
    ),
    workload!(
        "The same in local arrays, unoptimized",
        "../shaders/patches.spv",
        Some(256),
        [8, 8, 1],
        1 << 16
    ),
    workload!(
        "8-bit matrix times vector, 2,048 by 2,048",
        "../shaders/quantized.spv",
        Some(2048),
        [2048, 1, 1],
        17 << 16
    ),
    workload!(
        "Blur of a VGA image",
        "../../examples/shaders/blur.spv",
        None,
        [80, 60, 1],
        FRAME[0] * FRAME[1]
    ),
];
const LARGE: Workload = workload!(
    "Tiled product, 1,024 by 1,024",
    "../shaders/matmul.spv",
    Some(1024),
    [64, 64, 1],
    1 << 20
);

enum Bindings {
    Buffers([Buffer; 2]),
    Images([Image; 2]),
}

struct Runner<B: Backend> {
    gpu: Context<B>,
    workload: Workload,
    kernel: Kernel,
    bindings: Bindings,
    /// CPU and wall time of each round, in milliseconds.
    samples: Vec<[f64; 2]>,
}

impl<B: Backend> Runner<B> {
    fn new(backend: B, workload: Workload) -> Result<Self> {
        let mut gpu = Context::new(backend, Limits::DESKTOP)?;
        // SAFETY: our own kernels, given bindings of the sizes that they use.
        let kernel = gpu.create_kernel(unsafe { Spirv::trusted(workload.module) }?)?;
        let input: Vec<_> = (0..workload.words).map(|at| (at % 61) as f32 / 7.0).collect();
        let mut stream = gpu.on(Stream::DEFAULT);
        let bindings = if workload.n.is_some() {
            Bindings::Buffers([stream.upload(&input)?, stream.alloc(4 * input.len() as u64)?])
        } else {
            let desc = ImageDesc::new_2d(Format::R32Uint, FRAME);
            let images =
                [stream.context().create_image(desc)?, stream.context().create_image(desc)?];
            stream.write_image(images[0], &input)?;
            Bindings::Images(images)
        };
        stream.synchronize()?;
        Ok(Self { gpu, workload, kernel, bindings, samples: Vec::new() })
    }

    fn round(&mut self) -> Result<()> {
        let (mut dispatch, n) =
            (Dispatch::new(self.kernel, self.workload.groups), self.workload.n.unwrap_or(0));
        match self.bindings {
            Bindings::Buffers([x, y]) => dispatch.bind(0, x).bind(1, y).push(&n),
            Bindings::Images([x, y]) => dispatch.bind(0, x).bind(1, y),
        };
        let (cpu, wall) = (ProcessTime::now(), Instant::now());
        self.gpu.on(Stream::DEFAULT).dispatch(&dispatch)?;
        self.gpu.synchronize()?;
        self.samples.push([cpu.elapsed(), wall.elapsed()].map(|time| 1e3 * time.as_secs_f64()));
        Ok(())
    }

    /// The median CPU and wall time, and the output.
    fn finish(mut self) -> Result<([f64; 2], Vec<f32>)> {
        let (mut stream, mut output) =
            (self.gpu.on(Stream::DEFAULT), vec![0.0; self.workload.words as usize]);
        match self.bindings {
            Bindings::Buffers([_, y]) => stream.read(y, &mut output)?,
            Bindings::Images([_, y]) => stream.read_image(y, &mut output)?,
        }
        let medians = [0, 1].map(|clock| {
            self.samples.sort_by(|a, b| a[clock].total_cmp(&b[clock]));
            self.samples[self.samples.len() / 2][clock]
        });
        Ok((medians, output))
    }
}

fn assert_close(found: &[f32], expected: &[f32]) {
    let scale = expected.iter().fold(0f32, |most, value| most.max(value.abs()));
    assert!(scale > 0.0 && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-4 * scale));
}

fn against_lavapipe() -> Result<()> {
    println!(
        "| Kernel | lavapipe, ms | Checks off | Ratio | Checks on | Ratio |\n|---|--:|--:|--:|--:|--:|"
    );
    for workload in WORKLOADS {
        let mut lavapipe =
            Runner::new(Vulkan::options().adapter_name("llvmpipe").open()?, workload)?;
        let mut unchecked = Runner::new(Sim::builder().kernel_checks(false).build()?, workload)?;
        let mut checked = Runner::new(Sim::seeded(0), workload)?;
        for _ in 0..ROUNDS {
            lavapipe.round()?;
            unchecked.round()?;
            checked.round()?;
        }
        let (([theirs, _], expected), ([off, _], found), ([on, _], same)) =
            (lavapipe.finish()?, unchecked.finish()?, checked.finish()?);
        assert_close(&found, &expected);
        assert!(found == same);
        println!(
            "| {} | {theirs:.1} | {off:.1} | {:.1} | {on:.1} | {:.1} |",
            workload.name,
            off / theirs,
            on / theirs
        );
    }
    Ok(())
}

fn on_threads() -> Result<()> {
    let (cores, mut alone) = (std::thread::available_parallelism().map_or(1, usize::from), None);
    for threads in (0..=cores.ilog2()).map(|power| 1 << power) {
        let mut runner = Runner::new(Sim::builder().threads(threads).build()?, LARGE)?;
        (0..3).try_for_each(|_| runner.round())?;
        let ([_, wall], output) = runner.finish()?;
        let (first, expected) = alone.get_or_insert((wall, output.clone()));
        assert!(output == *expected);
        println!(
            "{}, {threads} threads: {wall:.0} ms, {:.2} times as fast as one",
            LARGE.name,
            *first / wall
        );
    }
    Ok(())
}

/// Checks a kernel that reads one buffer, and reads and writes another, of 256 MiB each.
fn peak_memory() -> Result<()> {
    const WORDS: u32 = 1 << 26;
    let peak_mib = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        kib.unwrap().trim().parse::<u64>().unwrap() / 1024
    };
    for threads in [1, 2] {
        let mut gpu = Context::new(Sim::builder().threads(threads).build()?, Limits::DESKTOP)?;
        // SAFETY: our own kernel, given an element for each invocation.
        let kernel = gpu.create_kernel(unsafe { Spirv::trusted(WORKLOADS[0].module) }?)?;
        let desc = BufferDesc::device(4 * u64::from(WORDS));
        let [x, y] = [gpu.create_buffer(desc)?, gpu.create_buffer(desc)?];
        let mut stream = gpu.on(Stream::DEFAULT);
        [x, y].into_iter().try_for_each(|buffer| stream.fill(buffer, 1f32.to_bits()).map(drop))?;
        stream.dispatch(
            Dispatch::new(kernel, [WORDS / 256, 1, 1]).bind(0, x).bind(1, y).push(&WORDS),
        )?;
        assert_eq!(stream.read_vec::<f32>(y.slice(4 * u64::from(WORDS - 1)..))?, [3.0]);
        println!(
            "`saxpy` on 256 MiB, {threads} threads: {} MiB beyond its buffers",
            peak_mib() - 512
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("LP_NUM_THREADS", "1") };
    let named: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts = [
        ("memory", peak_memory as fn() -> _),
        ("lavapipe", against_lavapipe),
        ("threads", on_threads),
    ];
    let mut wanted =
        parts.into_iter().filter(|(name, _)| named.is_empty() || named.iter().any(|it| it == name));
    wanted.try_for_each(|(_, run)| run())
}
