//! What every library under test must offer, so that each workload is written once.
//! Whatever a careful user would prepare ahead happens in `load`, which is never timed.

mod ash_device;
mod ash_job;
mod staging;
mod tidegate;
#[cfg(feature = "vulkano")]
mod vulkano;
#[cfg(feature = "wgpu")]
mod wgpu;

use std::collections::hash_map::{Entry, HashMap};

use anyhow::Result;
use tidegate_llm::graph::{Graph, Shader, Step};

pub use self::tidegate::{Gpu, resident};
pub use ash_device::{Adapter, Ash};

/// One library, with the device open.
pub trait Peer {
    /// Makes a graph's buffers and kernels.
    fn load(&self, graph: &Graph, style: Style) -> Result<Box<dyn Job + '_>>;
    /// Creates and frees a device buffer of `bytes`, `count` times.
    fn churn(&self, bytes: u64, count: usize) -> Result<()>;
}

/// A graph loaded into one library.
pub trait Job {
    /// Hands all the graph's steps to the device. The last run must have been waited for.
    fn submit(&mut self) -> Result<()>;
    /// Waits for all that was started.
    fn wait(&mut self) -> Result<()>;
    /// Overwrites an idle tensor, ahead of the next submit.
    fn write(&mut self, tensor: usize, bytes: &[u8]) -> Result<()>;
    /// Reads a tensor as the work started so far leaves it.
    fn read(&mut self, tensor: usize, bytes: &mut [u8]) -> Result<()>;
    /// Starts copying one idle tensor over another of its size.
    fn copy(&mut self, from: usize, to: usize) -> Result<()>;

    /// Submits and waits.
    fn run(&mut self) -> Result<()> {
        self.submit()?;
        self.wait()
    }
}

/// Opens `adapter` in each library whose name is `wanted`.
pub fn open(
    adapter: &Adapter,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<(&'static str, Box<dyn Peer>)>> {
    type Open = fn(&Adapter) -> Result<Box<dyn Peer>>;
    let libraries: &[(&str, Open)] = &[
        ("tidegate", |adapter| {
            Ok(Box::new(self::tidegate::Tidegate(
                adapter.context(::tidegate::Limits::DESKTOP)?.into(),
            )))
        }),
        ("ash", |adapter| Ok(Box::new(Ash::open(adapter)?))),
        #[cfg(feature = "wgpu")]
        ("wgpu", |adapter| Ok(Box::new(wgpu::Wgpu::open(&adapter.name)?))),
        #[cfg(feature = "vulkano")]
        ("vulkano", |adapter| Ok(Box::new(vulkano::Vulkano::open(&adapter.name)?))),
    ];
    let chosen = libraries.iter().filter(|(name, _)| wanted(name));
    chosen.map(|(name, open)| Ok((*name, open(adapter)?))).collect()
}

/// How much of a run is prepared ahead.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    /// Nothing: every dispatch names its buffers anew.
    Nothing,
    /// Descriptor sets or bind groups.
    Bindings,
    /// The recorded commands, where the library can submit them twice.
    Commands,
}

/// The choices that a library leaves to its user. tidegate leaves only `reuse`.
#[derive(Clone, Copy)]
pub struct Style {
    pub reuse: Reuse,
    /// Whether a wait sleeps in the driver instead of spinning.
    pub blocking: bool,
    /// Whether the user has sorted each batch into waves beforehand.
    pub sorted: bool,
    /// Whether hand-written code puts a barrier after every dispatch, needed or not.
    pub barrier_each: bool,
    /// Dispatches in one submit.
    pub batch: usize,
    /// Bytes in one piece of a staged transfer.
    pub piece_bytes: usize,
    /// Whether the host copies pieces with `memcpy`, and not with stores that bypass the caches.
    pub plain_memcpy: bool,
}

impl Style {
    pub const FRESH: Self = Self {
        reuse: Reuse::Nothing,
        blocking: false,
        sorted: false,
        barrier_each: false,
        batch: 256,
        piece_bytes: 8 << 20,
        plain_memcpy: false,
    };
    pub const CACHED: Self = Self { reuse: Reuse::Bindings, ..Self::FRESH };
    /// A library that must record again starts the device sooner with short batches.
    pub const RECORDED: Self = Self { reuse: Reuse::Commands, batch: 64, ..Self::FRESH };

    /// The steps in the order of recording, each with whether a barrier must come before it.
    fn schedule(&self, graph: &Graph) -> Vec<(Step, bool)> {
        let mut steps = Vec::new();
        for batch in graph.steps.chunks(self.batch) {
            let mut by_depth: Vec<_> = graph.depths(batch).into_iter().zip(batch).collect();
            if self.sorted {
                by_depth.sort_by_key(|&(depth, _)| depth);
            }
            steps.extend(by_depth.into_iter().map(|(_, step)| step.clone()));
        }
        let mut wave = 0;
        let mark = |(index, step): (usize, &Step)| {
            let conflicts = graph.depths(&steps[wave..=index]).contains(&1);
            let barrier = conflicts || (self.barrier_each && index > 0);
            if barrier {
                wave = index;
            }
            (step.clone(), barrier)
        };
        steps.iter().enumerate().map(mark).collect()
    }
}

/// Writes the first contents of every tensor, for a library whose new buffers hold anything.
fn initialize(job: &mut dyn Job, graph: &Graph) -> Result<()> {
    for (index, tensor) in graph.tensors.iter().enumerate() {
        match &tensor.contents {
            Some(contents) => job.write(index, contents)?,
            None => job.write(index, &vec![0; tensor.len as usize])?,
        }
    }
    job.wait()
}

pub fn words(spirv: &[u8]) -> Vec<u32> {
    spirv.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect()
}

/// Each shader with a step that shows its bindings and push constants.
fn kernels<'g>(graph: &'g Graph) -> impl Iterator<Item = (&'static Shader, &'g Step)> {
    let user = |index| graph.steps.iter().find(|step| step.shader == index);
    graph.shaders.iter().copied().zip((0..).map_while(user))
}

/// A binding object for each step, made once for all steps that bind alike.
fn cached<T: Clone>(steps: &[(Step, bool)], make: impl Fn(&Step) -> Result<T>) -> Result<Vec<T>> {
    let mut made = HashMap::new();
    let each = steps.iter().map(|(step, _)| match made.entry((step.shader, &step.tensors)) {
        Entry::Occupied(known) => Ok(T::clone(known.get())),
        Entry::Vacant(new) => Ok(new.insert(make(step)?).clone()),
    });
    each.collect()
}
