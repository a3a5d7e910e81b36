//! A kernel and its dispatch, as the memory model sees them.

use alloc::vec::Vec;

/// Invocations that an operation concerns. `QueueFamily` counts as `Device`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Invocation,
    Subgroup,
    Workgroup,
    Device,
}

/// The kinds of memory that semantics can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Buffer,
    Shared,
    Image,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    /// Any read-modify-write but the next, exchanges included.
    AtomicUpdate,
    CompareExchange,
}

/// What the memory model knows of an instruction that accesses memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub class: Class,
    pub kind: Kind,
    pub private: bool,
    /// An atomic's scope, or that in which a plain access makes itself available or visible
    /// (`Invocation` if it does not). In a GLSL450 module no access is private, and a plain one has
    /// `Device` if it is coherent or volatile, else `Workgroup`.
    pub scope: Scope,
    /// A plain read that may seed a compare-and-swap.
    pub is_seed: bool,
}

/// The memory scope and semantics of a barrier or an atomic, as the module states them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Semantics {
    pub scope: Scope,
    /// A bit for each [`Class`].
    pub classes: u8,
    pub acquire: bool,
    pub release: bool,
    pub make_available: bool,
    pub make_visible: bool,
}

/// An instruction that can synchronize.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sync {
    Atomic(Class, Semantics),
    Fence(Semantics),
    /// With its execution scope, `Subgroup` or `Workgroup`.
    Barrier(Scope, Semantics),
}

/// What is known of a kernel before it runs.
#[derive(Debug, Default)]
pub struct Model {
    /// The module declares the GLSL450 memory model, and not Vulkan's.
    pub legacy: bool,
    /// By site; `None` for site 0 and others that access no memory.
    pub accesses: Vec<Option<Access>>,
    /// Each distinct one in the kernel.
    pub syncs: Vec<Sync>,
}

/// The size of a dispatch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Workgroups start in the order of their serial numbers, which are below this.
    pub workgroups: u64,
    /// At most 2,048.
    pub lanes: usize,
    pub subgroup_size: usize,
    pub seats: usize,
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::Invocation, Self::Subgroup, Self::Workgroup, Self::Device];
}

impl Class {
    pub const ALL: [Self; 3] = [Self::Buffer, Self::Shared, Self::Image];
}

impl Kind {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }

    pub fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }
}

impl Sync {
    pub fn semantics(self) -> Semantics {
        let (Self::Atomic(_, semantics) | Self::Fence(semantics) | Self::Barrier(_, semantics)) =
            self;
        semantics
    }
}

impl Semantics {
    pub fn names_several(self) -> bool {
        self.classes.count_ones() > 1
    }

    pub fn names(self, class: Class) -> bool {
        self.classes >> class as u8 & 1 == 1
    }
}
