//! `fresh` through `tidegate.h`, beside the same from Rust, each with and without a lock.

use std::ffi::{CStr, CString};
use std::mem::zeroed;
use std::ptr::null;

use anyhow::{Result, ensure};
use tidegate::{Limits, Shared, Stream, Vulkan};
use tidegate_c::calls::{
    Anywhere, TG_OK, TG_ONE_THREAD, TG_WHOLE, Waiting, tg_buffer, tg_config, tg_context, tg_kernel,
    tg_kernel_desc, tg_result, tg_site, tg_stream,
};
use tidegate_library::*;
use tidegate_llm::engine::Resident;
use tidegate_llm::graph::{Graph, Step};

use super::dispatch::{check_mixes, independent};
use crate::measure::{Bench, micros_each};
use crate::peer::{Job, Style, resident};

const HERE: tg_site = tg_site { file: null(), line: 0 };
const MAIN: tg_stream = tg_stream { bits: [0; 4] };

unsafe extern "C" {
    fn submit_from_c(
        gpu: tg_context,
        kernel: tg_kernel,
        buffers: *const tg_buffer,
        steps: *const [usize; 3],
        count: usize,
    ) -> tg_result;
}

/// Makes a C call, and turns its error into ours.
macro_rules! call {
    ($call:expr) => {{
        // SAFETY: each pointer is to a live value of the size given, and one thread makes all calls.
        let (result, message) = unsafe { ($call, CStr::from_ptr(tg_error_message())) };
        ensure!(result == TG_OK, "{message:?}");
    }};
}

struct FromC {
    gpu: tg_context,
    kernel: tg_kernel,
    buffers: Vec<tg_buffer>,
    steps: Vec<[usize; 3]>,
}

impl FromC {
    fn load(adapter: &str, flags: u32, graph: &Graph) -> Result<Box<dyn Job>> {
        let (adapter, spirv) = (CString::new(adapter)?, graph.shaders[0].spirv);
        // SAFETY: zeros are the defaults of these.
        let (mut device, mut config, mut shader): (tg_device_desc, tg_config, tg_kernel_desc) =
            unsafe { zeroed() };
        (device.size, device.adapter) = (size_of_val(&device), adapter.as_ptr());
        (config.size, config.flags) = (size_of_val(&config), flags);
        (shader.size, shader.spirv_bytes) = (size_of_val(&shader), spirv.len());
        shader.spirv = spirv.as_ptr().cast();
        let (mut gpu, mut kernel) = Default::default();
        call!(tg_context_create(&device, &config, &mut gpu));
        call!(tg_kernel_create(Waiting(gpu), &shader, &mut kernel));
        let mut buffers = vec![tg_buffer::default(); graph.tensors.len()];
        for (tensor, buffer) in graph.tensors.iter().zip(&mut buffers) {
            let data = tensor.contents.as_deref().map_or(vec![0; tensor.len as usize], Vec::from);
            call!(tg_upload_at(HERE, Waiting(gpu), MAIN, data.as_ptr().cast(), data.len(), buffer));
        }
        let steps = graph.steps.iter().map(|step| [0, 1, 2].map(|at| step.tensors[at])).collect();
        Ok(Box::new(Self { gpu, kernel, buffers, steps }))
    }
}

impl Job for FromC {
    fn submit(&mut self) -> Result<()> {
        let Self { gpu, kernel, buffers, steps } = self;
        call!(submit_from_c(*gpu, *kernel, buffers.as_ptr(), steps.as_ptr(), steps.len()));
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        call!(tg_stream_synchronize_at(HERE, Waiting(self.gpu), MAIN));
        Ok(())
    }

    fn write(&mut self, tensor: usize, bytes: &[u8]) -> Result<()> {
        let (to, data) = (self.buffers[tensor], bytes.as_ptr().cast());
        call!(tg_write_at(HERE, Anywhere(self.gpu), MAIN, to, 0, data, bytes.len()));
        Ok(())
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8]) -> Result<()> {
        let (from, data) = (self.buffers[tensor], bytes.as_mut_ptr().cast());
        call!(tg_read_at(HERE, Waiting(self.gpu), MAIN, from, 0, data, bytes.len()));
        Ok(())
    }

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        let (from, to) = (self.buffers[from], self.buffers[to]);
        call!(tg_copy_at(HERE, Anywhere(self.gpu), MAIN, to, 0, from, 0, TG_WHOLE));
        Ok(())
    }
}

impl Drop for FromC {
    fn drop(&mut self) {
        // SAFETY: nothing else uses the context.
        unsafe { tg_context_destroy(self.gpu) };
    }
}

/// Rust on a context that threads can share, as C's can by default.
struct FromShared {
    gpu: Shared<Vulkan>,
    resident: Resident,
    steps: Vec<Step>,
}

impl Job for FromShared {
    fn submit(&mut self) -> Result<()> {
        let mut gpu = self.gpu.context();
        let mut stream = gpu.on(Stream::DEFAULT);
        for step in &self.steps {
            self.resident.dispatch(step, |dispatch| stream.dispatch(dispatch))?;
        }
        Ok(stream.flush().map(drop)?)
    }

    fn wait(&mut self) -> Result<()> {
        Ok(self.gpu.context().on(Stream::DEFAULT).synchronize()?)
    }

    fn write(&mut self, tensor: usize, bytes: &[u8]) -> Result<()> {
        let buffer = self.resident.buffers[tensor];
        Ok(self.gpu.context().on(Stream::DEFAULT).write(buffer, bytes).map(drop)?)
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8]) -> Result<()> {
        Ok(self.gpu.context().on(Stream::DEFAULT).read(self.resident.buffers[tensor], bytes)?)
    }

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        let (from, to) = (self.resident.buffers[from], self.resident.buffers[to]);
        Ok(self.gpu.context().on(Stream::DEFAULT).copy(from, to).map(drop)?)
    }
}

pub fn fresh(bench: &mut Bench) -> Result<()> {
    let (graph, adapter) = (independent(bench), bench.adapter);
    let mut gpu = adapter.context(Limits::DESKTOP)?;
    let resident = resident(&mut gpu, &graph)?;
    let shared = FromShared { gpu: Shared::new(gpu), resident, steps: graph.steps.clone() };
    let mut jobs = bench.load(&graph, &[("tidegate", Style::FRESH)])?;
    jobs.push(("tidegate-c-one-thread", FromC::load(&adapter.name, TG_ONE_THREAD, &graph)?));
    jobs.push(("tidegate-shared", Box::new(shared)));
    jobs.push(("tidegate-c", FromC::load(&adapter.name, 0, &graph)?));
    bench.compare(
        "us",
        jobs,
        |job| micros_each(graph.steps.len(), || job.run()),
        |job, samples| check_mixes(&mut **job, &graph, samples),
    )
}
