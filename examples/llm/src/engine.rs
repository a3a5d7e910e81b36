//! Runs graphs on tidegate. There is no barrier, pool, fence or staging buffer here: the decoder is
//! recorded once, and a token is one mapped write, one replay and one mapped read.

use anyhow::{Result, ensure};
use tidegate::backend::Backend;
use tidegate::{
    Buffer, BufferDesc, Context, Dispatch, Kernel, KernelDesc, List, MemoryKind, Spirv, Stream,
};

use crate::decoder::{Decoder, Projections};
use crate::graph::{Graph, Place, Step};
use crate::model::Model;

/// A graph's tensors and shaders in a context, at the same indices.
pub struct Resident {
    /// One for each tensor.
    pub buffers: Vec<Buffer>,
    /// One for each shader.
    pub kernels: Vec<Kernel>,
}

impl Resident {
    /// Compiles the shaders and uploads the tensors.
    ///
    /// # Safety
    /// The shaders are valid, and stay within their bindings in every dispatch made with them.
    ///
    /// # Errors
    /// The device cannot hold a tensor or run a shader.
    pub unsafe fn load<B: Backend>(gpu: &mut Context<B>, graph: &Graph) -> tidegate::Result<Self> {
        let (mut buffers, mut kernels) = (Vec::new(), Vec::new());
        for shader in &graph.shaders {
            // SAFETY: the caller's promise.
            let module = unsafe { Spirv::trusted(shader.spirv) }?;
            kernels.push(gpu.create_kernel(KernelDesc::new(module).label(shader.name))?);
        }
        for tensor in &graph.tensors {
            let kind = match tensor.place {
                Place::Device => MemoryKind::Device,
                Place::Upload => MemoryKind::Upload,
                Place::Readback => MemoryKind::Readback,
            };
            let buffer = gpu.create_buffer(BufferDesc::new(kind, tensor.len))?;
            if let Some(contents) = &tensor.contents {
                gpu.on(Stream::DEFAULT).write(buffer, contents)?;
            }
            buffers.push(buffer);
        }
        Ok(Self { buffers, kernels })
    }

    /// Builds the dispatch for `step`, and lends it to `enqueue`.
    #[inline]
    pub fn dispatch<T>(&self, step: &Step, enqueue: impl FnOnce(&Dispatch) -> T) -> T {
        let mut dispatch = Dispatch::new(self.kernels[step.shader], [step.groups, 1, 1]);
        for (binding, &tensor) in (0..).zip(&step.tensors) {
            dispatch.bind(binding, self.buffers[tensor]);
        }
        enqueue(dispatch.push_bytes(bytemuck::cast_slice(&step.push)))
    }

    /// Records `steps` as a list.
    ///
    /// # Errors
    /// A step does not fit its shader, or the context's limits.
    pub fn record<B: Backend>(
        &self,
        gpu: &mut Context<B>,
        steps: &[Step],
    ) -> tidegate::Result<List> {
        gpu.create_list("graph", |list| {
            steps.iter().try_for_each(|step| self.dispatch(step, |it| list.dispatch(it)).map(drop))
        })
    }
}

/// A model on a device, and the tokens that it has been fed.
pub struct Engine<'a, B: Backend> {
    gpu: &'a mut Context<B>,
    list: List,
    request: Buffer,
    logits: Buffer,
    choice: Buffer,
    position: u32,
    positions: u32,
    vocabulary: u32,
}

impl<'a, B: Backend> Engine<'a, B> {
    /// Loads `model`, with room for `positions` tokens. It stays until the context is dropped.
    ///
    /// # Errors
    /// The model does not take that many tokens, or the device cannot hold it.
    pub fn new(
        gpu: &'a mut Context<B>,
        model: &Model,
        positions: u32,
        projections: Projections,
    ) -> Result<Self> {
        let Decoder { graph, request, logits, choice } =
            Decoder::new(model, positions, projections)?;
        // SAFETY: the shaders are our own. `Model` has checked the sizes that they rely on, and
        // `feed` checks the token and the position.
        let resident = unsafe { Resident::load(gpu, &graph) }?;
        let list = resident.record(gpu, &graph.steps)?;
        gpu.synchronize()?;
        let [request, logits, choice] = [request, logits, choice].map(|it| resident.buffers[it]);
        let vocabulary = model.config().vocab_size;
        Ok(Self { gpu, list, request, logits, choice, position: 0, positions, vocabulary })
    }

    /// Feeds the next token, and gives the likeliest one to follow it.
    ///
    /// # Errors
    /// The token is unknown, the cache is full, or the device failed.
    pub fn feed(&mut self, token: u32) -> Result<u32> {
        ensure!(
            token < self.vocabulary,
            "the model knows {} tokens, and not token {token}",
            self.vocabulary
        );
        ensure!(self.position < self.positions, "the cache is full at {} tokens", self.positions);
        self.gpu.map_write(self.request, |words| words.copy_from_slice(&[token, self.position]))?;
        self.gpu.on(Stream::DEFAULT).replay(self.list)?;
        self.position += 1;
        Ok(self.gpu.map_read(self.choice, |words| words[0])?)
    }

    /// The logits that the last token gave.
    ///
    /// # Errors
    /// The device failed.
    pub fn logits(&mut self) -> Result<Vec<f32>> {
        Ok(self.gpu.on(Stream::DEFAULT).read_vec(self.logits)?)
    }

    /// The context, for its counters and profile.
    pub fn gpu(&mut self) -> &mut Context<B> {
        self.gpu
    }
}
