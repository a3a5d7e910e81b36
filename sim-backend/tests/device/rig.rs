//! Short, safe spellings of backend calls.
//!
//! The simulator checks the whole contract of `Backend` itself, so breaking it here is sound.
#![allow(clippy::undocumented_unsafe_blocks, reason = "one reason, given above, covers all")]

use std::ops::Range;
use std::ptr::NonNull;
use tidegate_core::backend::{
    Backend, Barrier, BatchDesc, Bound, Command, Grid, KernelSpec, ModuleSource, Origin, Port,
    Submission, Target,
};
use tidegate_core::{Access, BindingLayout, ImageDesc, Result};
use tidegate_sim::{
    Finding, FindingKind, Probe, Sim, SimBatch, SimBuffer, SimBuilder, SimFence, SimImage,
    SimKernel, SimMemory, SimModule,
};

/// Memory types of the discrete profile.
pub const DEVICE: u32 = 1;
pub const COHERENT: u32 = 2;
pub const NON_COHERENT: u32 = 3;

pub type SimCommand<'a> = Command<'a, SimBuffer, SimImage>;

/// A buffer in a block of its own.
pub struct Buffer {
    pub raw: SimBuffer,
    pub memory: SimMemory,
    mapped: Option<NonNull<u8>>,
    bytes: u64,
}

pub struct Kernel {
    pub raw: SimKernel,
    pub module: SimModule,
}

/// A submitted batch.
pub struct Job {
    pub batch: SimBatch,
    pub fence: SimFence,
}

pub enum Step<'a> {
    Do(&'static str, SimCommand<'a>),
    Run(&'static str, &'a Kernel, Vec<(&'a Buffer, Range<u64>, Access)>),
    RunIndirect(&'a Kernel, &'a Buffer, (&'a Buffer, Range<u64>, Access)),
}

pub const BARRIER: Step<'_> = Step::Do("barrier", Command::Barrier(Barrier::Device));
pub const HOST_BARRIER: Step<'_> = Step::Do("barrier", Command::Barrier(Barrier::Host));

pub fn fill(buffer: &Buffer, range: Range<u64>, value: u32) -> Step<'_> {
    let (offset, bytes) = (range.start, range.end - range.start);
    Step::Do("fill", Command::Fill { buffer: &buffer.raw, offset, bytes, value })
}

pub fn copy<'a>(from: &'a Buffer, range: Range<u64>, to: &'a Buffer) -> Step<'a> {
    let (from_offset, bytes) = (range.start, range.end - range.start);
    Step::Do(
        "copy",
        Command::Copy { from: &from.raw, from_offset, to: &to.raw, to_offset: 0, bytes },
    )
}

pub struct Rig {
    pub sim: Sim,
    pub probe: Probe,
    submitted: [u64; 3],
}

/// Settings with the native kernels of these tests.
pub fn settings() -> SimBuilder {
    Sim::builder()
        .kernel("nothing", |_| {})
        .kernel("increment", |call| {
            let value: u32 = call.load(0, 0);
            call.store(0, 0, value.wrapping_add(1));
        })
        .kernel("count", |call| _ = call.update(0, 0, |value: u32| value + 1))
        .kernel("groups", |call| call.store(0, 0, call.groups()))
}

impl Rig {
    pub fn new(settings: &SimBuilder) -> Self {
        Self::of(settings.build().unwrap())
    }

    pub fn of(sim: Sim) -> Self {
        Self { probe: sim.probe(), sim, submitted: [0; 3] }
    }

    pub fn try_buffer(&mut self, memory_type: u32, bytes: u64) -> Result<Buffer> {
        let (mut raw, needs) = unsafe { self.sim.create_buffer(bytes) }?;
        let (memory, mapped) = unsafe { self.sim.allocate(memory_type, needs.bytes) }?;
        unsafe { self.sim.bind_buffer(&mut raw, &memory, 0) }?;
        unsafe { self.sim.set_label(Target::Buffer(&raw), "x") };
        Ok(Buffer { raw, memory, mapped, bytes })
    }

    pub fn buffer(&mut self, memory_type: u32, bytes: u64) -> Buffer {
        self.try_buffer(memory_type, bytes).unwrap()
    }

    pub fn image(&mut self, desc: ImageDesc) -> SimImage {
        let (mut image, needs) = unsafe { self.sim.create_image(&desc) }.unwrap();
        let (memory, _) = unsafe { self.sim.allocate(DEVICE, needs.bytes) }.unwrap();
        unsafe { self.sim.bind_image(&mut image, &memory, 0) }.unwrap();
        image
    }

    pub fn destroy(&mut self, buffer: Buffer) {
        unsafe { self.sim.destroy_buffer(buffer.raw) };
        unsafe { self.sim.free(buffer.memory) };
    }

    pub fn try_kernel(&mut self, name: &str, bindings: u16) -> Result<Kernel> {
        let layout: Vec<_> =
            (0..bindings).map(|at| BindingLayout::storage(at, Access::Write)).collect();
        let module = unsafe { self.sim.create_module(ModuleSource::Native(name)) }?;
        let raw = unsafe { self.sim.port().compile(&module, &KernelSpec::new(name, &layout)) }?;
        Ok(Kernel { raw, module })
    }

    pub fn kernel(&mut self, name: &str, bindings: u16) -> Kernel {
        self.try_kernel(name, bindings).unwrap()
    }

    pub fn record(
        &mut self,
        desc: BatchDesc,
        reusable: bool,
        steps: Vec<Step<'_>>,
    ) -> Result<SimBatch> {
        let mut batch = unsafe { self.sim.create_batch(&desc) }?;
        self.record_into(&mut batch, reusable, steps).map(|()| batch)
    }

    pub fn record_into(
        &mut self,
        batch: &mut SimBatch,
        reusable: bool,
        steps: Vec<Step<'_>>,
    ) -> Result<()> {
        unsafe { self.sim.begin_batch(batch, reusable) }?;
        for step in steps {
            let (label, kernel, grid, bindings) = match step {
                Step::Do(label, command) => {
                    unsafe { self.sim.record(batch, command, Origin::new(0, label)) };
                    continue;
                }
                Step::Run(label, kernel, bindings) => {
                    (label, kernel, Grid::Groups([1; 3]), bindings)
                }
                Step::RunIndirect(kernel, grid, binding) => {
                    ("indirect", kernel, Grid::Indirect(&grid.raw, 0), vec![binding])
                }
            };
            let bound = bindings.into_iter().map(|(buffer, range, access)| {
                let (offset, bytes) = (range.start, range.end - range.start);
                Bound::Buffer { buffer: &buffer.raw, offset, bytes, access }
            });
            unsafe {
                self.sim.dispatch(batch, &kernel.raw, grid, &[], bound, Origin::new(0, label))
            };
        }
        unsafe { self.sim.end_batch(batch) }
    }

    pub fn submit_with(
        &mut self,
        queue: u32,
        waits: &[u64],
        batch: &SimBatch,
        fence: &mut SimFence,
    ) -> Result<()> {
        let value = self.submitted[queue as usize] + 1;
        unsafe { self.sim.submit(batch, fence, &Submission::new(queue, value, waits)) }?;
        self.submitted[queue as usize] = value;
        Ok(())
    }

    pub fn fence(&mut self, queue: u32) -> Result<SimFence> {
        unsafe { self.sim.create_fence(queue) }
    }

    pub fn try_submit(&mut self, queue: u32, waits: &[u64], steps: Vec<Step<'_>>) -> Result<Job> {
        let batch = self.record(BatchDesc::new(queue, 100, 100, 4), false, steps)?;
        let mut fence = self.fence(queue)?;
        self.submit_with(queue, waits, &batch, &mut fence)?;
        Ok(Job { batch, fence })
    }

    pub fn submit(&mut self, queue: u32, steps: Vec<Step<'_>>) -> Job {
        self.try_submit(queue, &[], steps).unwrap()
    }

    pub fn poll(&mut self, job: &Job) -> Result<bool> {
        unsafe { self.sim.is_signalled(&job.fence) }
    }

    pub fn wait_for(&mut self, job: &Job, timeout_ns: u64) -> Result<bool> {
        unsafe { self.sim.port().wait(std::slice::from_ref(&job.fence), 0, timeout_ns) }?;
        self.poll(job)
    }

    pub fn wait(&mut self, job: &Job) {
        assert_eq!(self.wait_for(job, u64::MAX), Ok(true));
    }

    /// Runs `steps` on the first queue, with a host barrier, and waits.
    pub fn run(&mut self, mut steps: Vec<Step<'_>>) -> Job {
        steps.push(HOST_BARRIER);
        let job = self.submit(0, steps);
        self.wait(&job);
        job
    }

    pub fn retire(&mut self, job: Job) {
        unsafe { self.sim.destroy_batch(job.batch) };
        unsafe { self.sim.destroy_fence(job.fence) };
    }

    pub fn read(&mut self, buffer: &Buffer, words: Range<u64>) -> Vec<u32> {
        unsafe { self.sim.host_access(&buffer.raw, words.start * 4..words.end * 4, Access::Read) };
        let start = buffer.mapped.unwrap().cast::<u32>();
        words.map(|at| unsafe { start.add(at as usize).read() }).collect()
    }

    pub fn write(&mut self, buffer: &Buffer, words: &[u32]) {
        assert!(size_of_val(words) as u64 <= buffer.bytes);
        unsafe { self.sim.host_access(&buffer.raw, 0..size_of_val(words) as u64, Access::Write) };
        unsafe {
            buffer.mapped.unwrap().cast::<u32>().as_ptr().copy_from(words.as_ptr(), words.len())
        };
    }

    pub fn flush(&mut self, buffer: &Buffer) {
        unsafe { self.sim.flush(&buffer.memory, 0..buffer.bytes) }.unwrap();
    }

    pub fn invalidate(&mut self, buffer: &Buffer) {
        unsafe { self.sim.invalidate(&buffer.memory, 0..buffer.bytes) }.unwrap();
    }
}

/// Runs `case` on several seeds: it must give one finding of `kind`, and none once repaired.
#[track_caller]
pub fn twins(kind: impl Into<FindingKind>, case: impl Fn(&mut Rig, bool)) -> Finding {
    let (kind, mut last) = (kind.into(), None);
    for seed in 0..8 {
        let mut repaired = Rig::new(&settings().seed(seed));
        case(&mut repaired, true);
        repaired.sim.wait_idle();
        assert_eq!((repaired.probe.findings(), repaired.sim.verdict()), (vec![], Ok(())));

        let mut faulty = Rig::new(&settings().seed(seed));
        case(&mut faulty, false);
        faulty.sim.wait_idle();
        let mut findings = faulty.probe.findings();
        assert_eq!(
            findings.iter().map(|found| found.kind).collect::<Vec<_>>(),
            [kind],
            "{findings:#?}"
        );
        last = findings.pop();
    }
    last.unwrap()
}
