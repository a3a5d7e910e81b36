//! What is known of one buffer or image. Outside `memory` it can only be read.

use super::mapping::Mapping;
use super::mark::Mark;
use super::state::{BufferState, Contents};
use super::usage::Usage;
use crate::arena::{Id, broken_invariant};
use crate::backend::Backend;
use crate::command::MemoryKind;
use crate::format::ImageDesc;

pub(crate) enum Native<B: Backend> {
    Buffer(B::Buffer),
    Image(B::Image, ImageDesc),
}

impl<B: Backend> Native<B> {
    /// Destroys an object that no pending command uses.
    #[inline]
    #[allow(unsafe_code)]
    pub fn destroy(self, backend: &mut B) {
        // SAFETY: commands reach only the objects in the table, which keeps them while they do.
        unsafe {
            match self {
                Self::Buffer(buffer) => backend.destroy_buffer(buffer),
                Self::Image(image, _) => backend.destroy_image(image),
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The program's, in our memory.
    Allocated(MemoryKind),
    /// The program's, in its own memory.
    Imported { writable: bool },
    /// A piece of a write or read. That of a read event stays until the program takes it.
    Staging { of_read_event: bool },
}

pub(crate) struct Resource<B: Backend> {
    pub native: Native<B>,
    pub bytes: u64,
    /// The sequence number of its creation: what was recorded earlier means another resource.
    pub born: u64,
    pub(super) state: BufferState,
    pub(super) role: Role,
    pub(super) usage: Usage,
    pub(super) mark: Mark,
    pub(super) mapping: Option<Mapping>,
    /// Its range of a block, unless it is imported.
    pub(super) span: Option<Id>,
}

impl<B: Backend> Resource<B> {
    #[inline]
    pub(super) fn new(native: Native<B>, bytes: u64, role: Role, born: u64) -> Self {
        let (state, usage, mark) = (BufferState::Live(Contents::Ready), Usage::IDLE, Mark::UNSEEN);
        Self { native, bytes, born, state, role, usage, mark, mapping: None, span: None }
    }

    #[inline]
    pub fn buffer(&self) -> &B::Buffer {
        let Native::Buffer(buffer) = &self.native else { broken_invariant() };
        buffer
    }

    pub fn image(&self) -> (&B::Image, &ImageDesc) {
        let Native::Image(image, desc) = &self.native else { broken_invariant() };
        (image, desc)
    }

    #[inline]
    pub fn is_writable(&self) -> bool {
        self.role != Role::Imported { writable: false }
    }

    #[inline]
    pub fn is_mapped(&self) -> bool {
        self.mapping.is_some()
    }

    #[inline]
    pub fn is_staging(&self) -> bool {
        matches!(self.role, Role::Staging { .. })
    }

    /// Whether the host may read what the device writes there. An application maps its own
    /// buffers without telling us.
    #[inline]
    pub fn is_host_visible(&self) -> bool {
        self.role != Role::Allocated(MemoryKind::Device)
    }

    #[inline]
    pub(super) fn can_be_released(&self) -> bool {
        self.state.is_freed() && self.usage.is_idle()
    }
}
