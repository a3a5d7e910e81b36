//! Work described as plain data: tensors, and the dispatches over them in program order.
//! A graph says nothing of barriers or submits; whoever runs it decides those.

use std::borrow::Cow;

/// A compiled kernel. Its bindings are storage buffers numbered from 0, the written ones last.
#[derive(Debug, PartialEq)]
pub struct Shader {
    /// A label for traces and messages.
    pub name: &'static str,
    /// The SPIR-V module.
    pub spirv: &'static [u8],
    /// How many of the last bindings it writes.
    pub writes: usize,
}

/// Embeds `shaders/NAME.spv` of the calling crate as a [`Shader`].
#[macro_export]
macro_rules! shader {
    ($name:literal, writes = $writes:literal) => {
        $crate::graph::Shader {
            name: $name,
            spirv: include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".spv")),
            writes: $writes,
        }
    };
}

/// Where a tensor lives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Memory that is fastest for kernels.
    Device,
    /// Mapped memory that the host writes.
    Upload,
    /// Mapped memory that the host reads.
    Readback,
}

/// One buffer.
#[derive(Clone)]
pub struct Tensor<'a> {
    /// Where it lives.
    pub place: Place,
    /// Its size in bytes.
    pub len: u64,
    /// What it starts with, if not zeros.
    pub contents: Option<Cow<'a, [u8]>>,
}

/// One dispatch.
#[derive(Clone)]
pub struct Step {
    /// An index into [`Graph::shaders`].
    pub shader: usize,
    /// An index into [`Graph::tensors`] for each binding.
    pub tensors: Vec<usize>,
    /// Push constants.
    pub push: Vec<u32>,
    /// Workgroups along x.
    pub groups: u32,
}

/// Tensors and the dispatches over them.
#[derive(Clone, Default)]
pub struct Graph<'a> {
    /// Each kernel once.
    pub shaders: Vec<&'static Shader>,
    /// The buffers.
    pub tensors: Vec<Tensor<'a>>,
    /// The dispatches, in program order.
    pub steps: Vec<Step>,
}

impl<'a> Graph<'a> {
    /// Adds a tensor of `words` 32-bit zeros, and gives its index.
    pub fn zeros(&mut self, place: Place, words: usize) -> usize {
        self.tensors.push(Tensor { place, len: 4 * words as u64, contents: None });
        self.tensors.len() - 1
    }

    /// Adds a device tensor that starts with `contents`, and gives its index.
    pub fn filled(&mut self, contents: impl Into<Cow<'a, [u8]>>) -> usize {
        let contents = contents.into();
        let len = contents.len() as u64;
        self.tensors.push(Tensor { place: Place::Device, len, contents: Some(contents) });
        self.tensors.len() - 1
    }

    /// Appends a dispatch.
    pub fn step(&mut self, shader: &'static Shader, groups: u32, tensors: &[usize], push: &[u32]) {
        let known = self.shaders.iter().position(|known| known.name == shader.name);
        let shader = known.unwrap_or_else(|| {
            self.shaders.push(shader);
            self.shaders.len() - 1
        });
        self.steps.push(Step { shader, tensors: tensors.to_vec(), push: push.to_vec(), groups });
    }

    /// The tensors that `step` only reads, and those that it writes.
    pub fn accesses<'s>(&self, step: &'s Step) -> (&'s [usize], &'s [usize]) {
        step.tensors.split_at(step.tensors.len() - self.shaders[step.shader].writes)
    }

    /// For each of `steps`, how many of the others must run one after another before it.
    /// The largest is the fewest barriers that any schedule can have.
    pub fn depths(&self, steps: &[Step]) -> Vec<usize> {
        let mut readable_at = vec![0; self.tensors.len()];
        let mut writable_at = readable_at.clone();
        let place = |step| {
            let (reads, writes) = self.accesses(step);
            let floors = reads.iter().map(|&tensor| readable_at[tensor]);
            let floors = floors.chain(writes.iter().map(|&tensor| writable_at[tensor]));
            let depth = floors.max().unwrap_or(0);
            for &tensor in &step.tensors {
                writable_at[tensor] = writable_at[tensor].max(depth + 1);
            }
            for &tensor in writes {
                readable_at[tensor] = depth + 1;
            }
            depth
        };
        steps.iter().map(place).collect()
    }
}
