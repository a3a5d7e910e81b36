//! The interpreter against single-threaded lavapipe and Oclgrind, in CPU time for each invocation.
//!
//! CPU time counts lavapipe's threads and Oclgrind's process, which wall-clock harnesses cannot, and
//! suffers less from other load. Rounds are interleaved, outputs are checked, and medians are shown.

use std::{fs, path::Path, process::Command};

use tidegate::{
    Buffer, Context, Dispatch, Kernel, Limits, Sim, Spirv, Stream, Vulkan, backend::Backend,
    include_spirv,
};

const ROUNDS: usize = 15;
const OCLGRIND_ROUNDS: usize = 3;

#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    module: &'static [u8],
    /// Elements, or the order of the matrix.
    n: u32,
    /// Oclgrind takes a smaller one where the cost of an invocation does not depend on it.
    oclgrind_n: u32,
    /// Of a workgroup.
    size: [u32; 2],
    /// The first output after some runs, when all inputs are 1.
    expected: fn(usize) -> f32,
}

const WORKLOADS: [Workload; 3] = [
    Workload {
        name: "saxpy",
        module: include_spirv!("../shaders/saxpy.spv"),
        n: 1 << 20,
        oclgrind_n: 1 << 16,
        size: [256, 1],
        expected: |runs| 2.0 * runs as f32,
    },
    Workload {
        name: "reduce",
        module: include_spirv!("../shaders/reduce.spv"),
        n: 1 << 18,
        oclgrind_n: 1 << 15,
        size: [256, 1],
        expected: |_| 256.0,
    },
    Workload {
        name: "matmul",
        module: include_spirv!("../shaders/matmul.spv"),
        n: 128,
        oclgrind_n: 128,
        size: [16, 16],
        expected: |_| 128.0,
    },
];

impl Workload {
    fn global(&self) -> [u32; 2] {
        [self.n, if self.size[1] > 1 { self.n } else { 1 }]
    }

    fn invocations(&self) -> usize {
        self.global().iter().product::<u32>() as usize
    }
}

fn cpu_ns() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) }, 0);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

struct Runner<B: Backend> {
    gpu: Context<B>,
    workload: Workload,
    kernel: Kernel,
    buffers: [Buffer; 2],
    samples: Vec<f64>,
}

impl<B: Backend> Runner<B> {
    fn new(backend: B, workload: Workload) -> tidegate::Result<Self> {
        let mut gpu = Context::new(backend, Limits::DESKTOP)?;
        // SAFETY: our own kernels, given buffers with an element for each invocation.
        let kernel = gpu.create_kernel(unsafe { Spirv::trusted(workload.module) }?)?;
        let mut filled =
            |value: f32| gpu.on(Stream::DEFAULT).upload(&vec![value; workload.invocations()]);
        let buffers = [filled(1.0)?, filled(0.0)?];
        Ok(Self { gpu, workload, kernel, buffers, samples: Vec::new() })
    }

    fn round(&mut self) -> tidegate::Result<()> {
        let ([x, y], mut stream) = (self.workload.global(), self.gpu.on(Stream::DEFAULT));
        let mut dispatch = Dispatch::global(self.kernel, [x, y, 1]);
        dispatch.bind(0, self.buffers[0]).bind(1, self.buffers[1]).push(&self.workload.n);
        let start = cpu_ns();
        stream.dispatch(&dispatch)?;
        stream.synchronize()?;
        self.samples.push((cpu_ns() - start) / self.workload.invocations() as f64);
        Ok(())
    }

    fn finish(mut self) -> tidegate::Result<f64> {
        let output: Vec<f32> = self.gpu.on(Stream::DEFAULT).read_vec(self.buffers[1])?;
        assert_eq!(output[0], (self.workload.expected)(self.samples.len()));
        Ok(median(self.samples))
    }
}

/// The CPU time of one `oclgrind-kernel` process, start-up included.
fn oclgrind_process_ns(workload: Workload) -> f64 {
    let Workload { name, n, size: [width, height], .. } = workload;
    let ([x, y], bytes) = (workload.global(), 4 * workload.invocations());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let launch = format!(
        "kernels.cl\n{name}\n{x} {y} 1\n{width} {height} 1\n<size={bytes} fill=1>\n<size={bytes} fill=0>\n<size=4>\n{n}\n"
    );
    fs::write(folder.join("kernels.cl"), include_str!("../shaders/kernels.cl")).unwrap();
    fs::write(folder.join("launch.sim"), launch).unwrap();
    let script =
        "TIMEFORMAT='%3U %3S'; time oclgrind-kernel --data-races --num-threads 1 launch.sim";
    let output = Command::new("bash")
        .args(["-c", script])
        .current_dir(folder)
        .env("LC_ALL", "C")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stderr);
    let seconds = report.split_whitespace().map(str::parse::<f64>).sum::<Result<f64, _>>();
    1e9 * seconds.unwrap_or_else(|_| panic!("Oclgrind failed: {report}"))
}

/// Takes off the time of a launch of one workgroup, which is nearly all start-up.
fn oclgrind_ns(workload: Workload) -> f64 {
    let [large, small] =
        [workload.oclgrind_n, workload.size[0]].map(|n| Workload { n, ..workload });
    let round = |_| {
        (oclgrind_process_ns(large) - oclgrind_process_ns(small))
            / (large.invocations() - small.invocations()) as f64
    };
    median((0..OCLGRIND_ROUNDS).map(round).collect())
}

fn main() -> tidegate::Result<()> {
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("LP_NUM_THREADS", "1") };
    println!("| Kernel | Checks off | lavapipe | Ratio | Checks on | Oclgrind | Times faster |");
    println!("|---|---|---|---|---|---|---|");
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
        let (lavapipe, off, on) = (lavapipe.finish()?, unchecked.finish()?, checked.finish()?);
        let oclgrind = oclgrind_ns(workload);
        let (name, ratio, gain) = (workload.name, off / lavapipe, oclgrind / on);
        println!(
            "| {name} | {off:.1} | {lavapipe:.1} | {ratio:.2} | {on:.0} | {oclgrind:.0} | {gain:.0} |"
        );
    }
    Ok(())
}
