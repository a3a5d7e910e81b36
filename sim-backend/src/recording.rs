//! A command buffer's contents. A command is checked to lie within its resources when it is added,
//! and names them by id, so it outlives them safely.

use alloc::vec::Vec;
use core::{fmt, ops::Range};
use tidegate_core::backend::{Origin, Pitched};
use tidegate_core::{Access, Format, ImageDesc, Numeric};
use tidegate_interpreter::{Encoding, Image, Sampler, Slot};

use crate::scope::{Dependency, Usage};
use crate::table::Id;

/// One side of a copy. Every copy is strided, between buffers or packed texels.
#[derive(Clone, Copy, Debug)]
pub struct Side {
    /// The buffer or image.
    pub resource: Id,
    /// Where its rows lie, in bytes.
    pub rows: Pitched,
    /// The layout that an image must be in.
    pub layout: Layout,
}

impl Side {
    pub(crate) fn rows(
        &self,
        [width, height, depth]: [u64; 3],
    ) -> impl Iterator<Item = Range<u64>> + use<> {
        let Pitched { offset, row_pitch, slice_pitch } = self.rows;
        let start = move |row| offset + row / height * slice_pitch + row % height * row_pitch;
        (0..height * depth).map(start).map(move |start| start..start + width)
    }
}

/// How many workgroups a dispatch runs.
#[derive(Clone, Copy, Debug)]
pub enum Groups {
    /// This many on each axis.
    Direct([u32; 3]),
    /// The three words at this offset of a buffer.
    Indirect(Id, u64),
}

/// A dispatch, without its push constants and bindings.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// What it runs.
    pub kernel: Id,
    /// How often.
    pub groups: Groups,
    /// The id of its first workgroup.
    pub first_group: [u32; 3],
    /// Whether its pointers may reach every buffer that has an address, and not only the bindings
    /// with a [`Slot::Address`].
    pub reaches_all: bool,
}

/// One descriptor of a dispatch, or a range that it reaches by address.
#[derive(Clone, Debug)]
pub struct Binding {
    /// How the kernel finds it.
    pub slot: Slot,
    /// `None` for a lone sampler.
    pub resource: Option<Id>,
    /// Bytes of the resource.
    pub range: Range<u64>,
    /// What the kernel may do there.
    pub access: Access,
    /// What its loads count as.
    pub read: Usage,
    /// The layout that an image must be in.
    pub layout: Layout,
    /// The texels in `range`, of an image's view or of a texel buffer.
    pub image: Option<Image>,
    /// Its sampler.
    pub sampler: Option<Sampler>,
    /// It need be valid only if the kernel touches it, as with `PARTIALLY_BOUND`.
    pub is_partial: bool,
}

impl Binding {
    /// A storage buffer, or a range that is reached by address.
    #[inline]
    pub fn buffer(slot: Slot, buffer: Id, range: Range<u64>, access: Access) -> Self {
        let (read, layout) = (Usage::StorageRead, Layout::UNDEFINED);
        Self {
            slot,
            resource: Some(buffer),
            range,
            access,
            read,
            layout,
            image: None,
            sampler: None,
            is_partial: false,
        }
    }

    /// A sampler alone.
    pub fn sampler(slot: Slot, sampler: Sampler) -> Self {
        let (access, read, layout) = (Access::Read, Usage::SampledRead, Layout::UNDEFINED);
        let (resource, sampler, is_partial) = (None, Some(sampler), false);
        Self { slot, resource, range: 0..0, access, read, layout, image: None, sampler, is_partial }
    }
}

/// One memory, buffer or image barrier. Without access masks it is an execution dependency.
#[derive(Clone, Debug)]
pub struct Barrier {
    /// Its stages and accesses.
    pub dependency: Dependency,
    /// `None` for all memory.
    pub covering: Option<Covering>,
}

/// The part of a buffer or image that a barrier is for.
#[derive(Clone, Debug)]
pub struct Covering {
    /// The buffer or image.
    pub resource: Id,
    /// Its bytes.
    pub range: Range<u64>,
    /// The old and the new layout; equal for no transition.
    pub layouts: [Layout; 2],
    /// The source and the destination of a transfer between two of the device's queue families.
    pub families: Option<[u32; 2]>,
}

/// What a fill does besides writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// Nothing. An image must be in this layout.
    Plain(Layout),
    /// It puts a new image in the general layout.
    Initialize,
    /// It writes no value: the bytes are undefined afterwards.
    Discard,
}

/// `vkCmdCopyQueryPoolResults`.
#[derive(Clone, Debug)]
pub struct QueryCopy {
    /// The pool.
    pub pool: Id,
    /// Its queries.
    pub queries: Range<u32>,
    /// The buffer, and where each result goes: `row_pitch` is the stride.
    pub to: Side,
    /// Whether values have 64 bits, and not 32.
    pub wide: bool,
    /// Whether each is followed by its availability.
    pub with_availability: bool,
}

impl QueryCopy {
    pub(crate) fn extent(&self) -> [u64; 3] {
        let width = 4 << (u8::from(self.wide) + u8::from(self.with_availability));
        [width, self.queries.len() as u64, 1]
    }
}

/// Ranges are parts of the recording's lists.
#[derive(Clone, Debug)]
pub(crate) enum Action {
    Barrier {
        events: Range<usize>,
        barriers: Range<usize>,
    },
    Fill {
        resource: Id,
        range: Range<u64>,
        pattern: Range<usize>,
        kind: Fill,
    },
    Copy {
        from: Side,
        to: Side,
        extent: [u64; 3],
    },
    Dispatch {
        dispatch: Dispatch,
        push: Range<usize>,
        bindings: Range<usize>,
    },
    /// Sets it after these stages, or with `None` resets it.
    SetEvent(Id, Option<u64>),
    ResetQueries(Id, Range<u32>),
    Timestamp(Id, u32),
    CopyQueries(QueryCopy),
}

/// What a command does with a range of a resource.
pub(crate) struct Reach {
    pub resource: Id,
    pub range: Range<u64>,
    pub access: Access,
    pub usage: Usage,
    pub layout: Layout,
}

/// Commands, to be submitted any number of times.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    pub(crate) commands: Vec<(Action, Origin)>,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) barriers: Vec<Barrier>,
    pub(crate) events: Vec<Id>,
    /// Push constants and the patterns of fills.
    pub(crate) data: Vec<u8>,
}

impl Recording {
    /// Drops the commands, and keeps the room that they took.
    pub fn clear(&mut self) {
        self.commands.clear();
        self.bindings.clear();
        self.barriers.clear();
        self.events.clear();
        self.data.clear();
    }

    /// Visits each range that `action` declares, and says whether it is a binding. A partial
    /// binding declares nothing.
    #[inline]
    pub(crate) fn ranges(&self, action: &Action, mut visit: impl FnMut(Reach, bool)) {
        let mut rows = |side: &Side, extent, access, usage| {
            let Side { resource, layout, .. } = *side;
            for range in side.rows(extent) {
                visit(Reach { resource, range, access, usage, layout }, false);
            }
        };
        match *action {
            Action::Copy { ref from, ref to, extent } => {
                rows(from, extent, Access::Read, Usage::CopyRead);
                rows(to, extent, Access::Write, Usage::CopyWrite);
            }
            Action::CopyQueries(ref copy) => {
                rows(&copy.to, copy.extent(), Access::Write, Usage::CopyWrite);
            }
            Action::Fill { resource, ref range, kind, .. } => {
                let layout = if let Fill::Plain(layout) = kind { layout } else { Layout::GENERAL };
                let (range, access, usage) = (range.clone(), Access::Write, Usage::ClearWrite);
                visit(Reach { resource, range, access, usage, layout }, false);
            }
            Action::Dispatch { ref dispatch, ref bindings, .. } => {
                if let Groups::Indirect(resource, offset) = dispatch.groups {
                    let (range, layout) = (offset..offset + 12, Layout::UNDEFINED);
                    let (access, usage) = (Access::Read, Usage::IndirectRead);
                    visit(Reach { resource, range, access, usage, layout }, false);
                }
                for &Binding { resource, ref range, access, read, layout, is_partial, .. } in
                    &self.bindings[bindings.clone()]
                {
                    let usage = if access == Access::Read { read } else { Usage::StorageWrite };
                    if let Some(resource) = resource.filter(|_| !is_partial) {
                        visit(
                            Reach { resource, range: range.clone(), access, usage, layout },
                            true,
                        );
                    }
                }
            }
            _ => {}
        }
    }
}

/// A `VkImageLayout`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout(pub i32);

impl Layout {
    /// That of a new image, and what a buffer's use names.
    pub const UNDEFINED: Self = Self(0);
    /// The one that allows every use.
    pub const GENERAL: Self = Self(1);
    pub(crate) const PREINITIALIZED: Self = Self(8);
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => f.write_str("UNDEFINED"),
            1 => f.write_str("GENERAL"),
            5 => f.write_str("SHADER_READ_ONLY_OPTIMAL"),
            6 => f.write_str("TRANSFER_SRC_OPTIMAL"),
            7 => f.write_str("TRANSFER_DST_OPTIMAL"),
            8 => f.write_str("PREINITIALIZED"),
            other => write!(f, "{other}"),
        }
    }
}

/// An image as the interpreter takes it.
pub fn texels(desc: ImageDesc) -> Image {
    let format = desc.format();
    let channel_bytes = (format.texel_bytes() / format.channels()) as u8;
    let encoding = match format.numeric() {
        Numeric::Uint => Encoding::Uint,
        Numeric::Sint => Encoding::Sint,
        _ if format == Format::Rgba8Snorm => Encoding::Snorm,
        _ if channel_bytes == 1 => Encoding::Unorm,
        _ => Encoding::Float,
    };
    Image { extent: desc.extent(), channels: format.channels() as u8, channel_bytes, encoding }
}
