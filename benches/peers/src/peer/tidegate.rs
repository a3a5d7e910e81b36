//! tidegate, with its default settings, on the default stream. It is given the steps in program
//! order and is told nothing of barriers, batches or staging.

use std::cell::RefCell;

use anyhow::Result;
use tidegate::{Context, Limits, List, Stream, Vulkan};
use tidegate_llm::engine::Resident;
use tidegate_llm::graph::{Graph, Place, Step};

use super::{Adapter, Job, Peer, Reuse, Style};

pub type Gpu = Context<Vulkan>;

impl Adapter {
    /// A context of its own on this device.
    pub fn context(&self, limits: Limits) -> Result<Gpu> {
        Ok(Context::new(Vulkan::options().adapter_name(&self.name).open()?, limits)?)
    }
}

/// Loads one of the benchmarks' own graphs.
pub fn resident(gpu: &mut Gpu, graph: &Graph) -> Result<Resident> {
    // SAFETY: the shaders are our own, and each workload sizes its grids by its buffers.
    let resident = unsafe { Resident::load(gpu, graph) }?;
    gpu.synchronize()?;
    Ok(resident)
}

pub struct Tidegate(pub RefCell<Gpu>);

impl Peer for Tidegate {
    fn load(&self, graph: &Graph, style: Style) -> Result<Box<dyn Job + '_>> {
        let gpu = &mut self.0.borrow_mut();
        let resident = resident(gpu, graph)?;
        let list = (style.reuse == Reuse::Commands)
            .then(|| resident.record(gpu, &graph.steps))
            .transpose()?;
        let places = graph.tensors.iter().map(|tensor| tensor.place).collect();
        Ok(Box::new(TidegateJob {
            gpu: &self.0,
            resident,
            places,
            steps: graph.steps.clone(),
            list,
        }))
    }

    fn churn(&self, bytes: u64, count: usize) -> Result<()> {
        let mut gpu = self.0.borrow_mut();
        for _ in 0..count {
            let buffer = gpu.create_buffer(bytes)?;
            gpu.free(buffer)?;
        }
        Ok(())
    }
}

struct TidegateJob<'a> {
    gpu: &'a RefCell<Gpu>,
    resident: Resident,
    places: Vec<Place>,
    steps: Vec<Step>,
    list: Option<List>,
}

impl Job for TidegateJob<'_> {
    fn submit(&mut self) -> Result<()> {
        let mut gpu = self.gpu.borrow_mut();
        let mut stream = gpu.on(Stream::DEFAULT);
        if let Some(list) = self.list {
            stream.replay(list)?;
        } else {
            for step in &self.steps {
                self.resident.dispatch(step, |dispatch| stream.dispatch(dispatch))?;
            }
        }
        stream.flush()?;
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.gpu.borrow_mut().on(Stream::DEFAULT).synchronize()?)
    }

    fn write(&mut self, tensor: usize, bytes: &[u8]) -> Result<()> {
        let (mut gpu, buffer) = (self.gpu.borrow_mut(), self.resident.buffers[tensor]);
        Ok(match self.places[tensor] {
            Place::Device => gpu.on(Stream::DEFAULT).write(buffer, bytes).map(drop),
            _ => gpu.map_write(buffer, |mapped| mapped.copy_from_slice(bytes)),
        }?)
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8]) -> Result<()> {
        let (mut gpu, buffer) = (self.gpu.borrow_mut(), self.resident.buffers[tensor]);
        Ok(match self.places[tensor] {
            Place::Device => gpu.on(Stream::DEFAULT).read(buffer, bytes),
            _ => gpu.map_read(buffer, |mapped| bytes.copy_from_slice(mapped)),
        }?)
    }

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        let buffers = &self.resident.buffers;
        self.gpu.borrow_mut().on(Stream::DEFAULT).copy(buffers[from], buffers[to])?;
        Ok(())
    }
}

impl Drop for TidegateJob<'_> {
    fn drop(&mut self) {
        let mut gpu = self.gpu.borrow_mut();
        let live = "destroying a live object never fails";
        self.list.into_iter().try_for_each(|list| gpu.destroy_list(list)).expect(live);
        self.resident
            .kernels
            .iter()
            .try_for_each(|&kernel| gpu.destroy_kernel(kernel))
            .expect(live);
        self.resident.buffers.iter().try_for_each(|&buffer| gpu.free(buffer)).expect(live);
    }
}
