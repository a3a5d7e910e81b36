//! What the unit runs: fills, copies and kernels on plain memory.

use bytemuck::Pod;
use core::ptr::NonNull;

pub(crate) const MAX_BINDINGS: usize = 4;
pub(crate) const MAX_PUSH_BYTES: usize = 16;

/// A native kernel. It does the work of the whole grid.
pub type KernelFn = fn(&Call);

/// A range of memory that a job uses.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: NonNull<u8>,
    pub bytes: usize,
    pub writable: bool,
}

impl Span {
    pub const EMPTY: Self = Self { start: NonNull::dangling(), bytes: 0, writable: false };

    fn element<T>(&self, index: usize) -> Option<NonNull<T>> {
        let end = index.checked_add(1)?.checked_mul(size_of::<T>())?;
        // SAFETY: the element ends within the span.
        (end <= self.bytes).then(|| unsafe { self.start.cast().add(index) })
    }
}

/// The arguments of one dispatch. Bindings go by position, and may overlap, so they are reached
/// one value at a time; like a GPU with robust access, it reads zero and drops writes out of bounds.
pub struct Call {
    pub(crate) bindings: [Span; MAX_BINDINGS],
    pub(crate) push: [u8; MAX_PUSH_BYTES],
    pub(crate) groups: [u32; 3],
    pub(crate) constant: Option<u32>,
}

impl Call {
    /// Workgroups on each axis.
    pub fn groups(&self) -> [u32; 3] {
        self.groups
    }

    /// The value of the kernel's first constant, if it was given one.
    pub fn constant(&self) -> Option<u32> {
        self.constant
    }

    /// The push constants, followed by zeros.
    pub fn push(&self) -> &[u8] {
        &self.push
    }

    /// How many values a binding holds.
    pub fn count<T>(&self, binding: usize) -> usize {
        self.bindings
            .get(binding)
            .and_then(|span| span.bytes.checked_div(size_of::<T>()))
            .unwrap_or(0)
    }

    /// Reads a value.
    pub fn load<T: Pod>(&self, binding: usize, index: usize) -> T {
        let element = self.bindings.get(binding).and_then(|span| span.element::<T>(index));
        // SAFETY: a call exists only while its job runs, when the core keeps its ranges alive.
        element.map_or(T::zeroed(), |element| unsafe { element.read_unaligned() })
    }

    /// Writes a value.
    pub fn store<T: Pod>(&self, binding: usize, index: usize, value: T) {
        let span = self.bindings.get(binding).filter(|span| span.writable);
        if let Some(element) = span.and_then(|span| span.element::<T>(index)) {
            // SAFETY: as in `load`, and the core ordered the job as a write of this range.
            unsafe { element.write_unaligned(value) };
        }
    }
}

pub(crate) enum Action {
    /// Fills binding 0.
    Fill(u32),
    /// Copies binding 0 to binding 1.
    Copy,
    Run(KernelFn),
    /// Ends the submission with this number.
    Fence(u64),
}

pub struct Job {
    pub(crate) action: Action,
    pub(crate) call: Call,
}

// SAFETY: a job's memory belongs to no thread.
unsafe impl Send for Job {}

impl Job {
    pub(crate) const BLANK: Self = Self {
        action: Action::Copy,
        call: Call {
            bindings: [Span::EMPTY; MAX_BINDINGS],
            push: [0; MAX_PUSH_BYTES],
            groups: [0; 3],
            constant: None,
        },
    };

    /// # Safety
    /// The job's batch was submitted and has not finished.
    pub(crate) unsafe fn run(&self) {
        let call @ Call { bindings: [from, to, ..], .. } = &self.call;
        match self.action {
            Action::Fill(value) => {
                (0..call.count::<u32>(0)).for_each(|index| call.store(0, index, value.to_le()))
            }
            // SAFETY: the core keeps both ranges for this job, and they do not overlap.
            Action::Copy => unsafe { from.start.copy_to_nonoverlapping(to.start, to.bytes) },
            Action::Run(kernel) => kernel(call),
            Action::Fence(_) => {}
        }
    }
}
