//! Requests for kernels and their variants.

use super::{Access, BindingLayout, Constant, Slot};
use crate::spirv::Spirv;

/// A SPIR-V kernel to compile. A [`Spirv`] converts into one with the defaults.
#[derive(Clone, Copy, Debug)]
pub struct KernelDesc<'a> {
    pub(crate) module: Spirv<'a>,
    pub(crate) entry: Option<&'a str>,
    pub(crate) label: &'static str,
    pub(crate) constants: &'a [Constant],
    pub(crate) claims: &'a [(Slot, Access)],
    pub(crate) array_lengths: &'a [(Slot, u16)],
    pub(crate) dynamic_shared: Option<(u32, u32)>,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) full_subgroups: bool,
}

impl<'a> KernelDesc<'a> {
    /// The module's only entry point, with its constants at their defaults.
    pub const fn new(module: Spirv<'a>) -> Self {
        Self {
            module,
            entry: None,
            label: "kernel",
            constants: &[],
            claims: &[],
            array_lengths: &[],
            dynamic_shared: None,
            subgroup_size: None,
            full_subgroups: false,
        }
    }

    /// The entry point, for a module that has several.
    #[must_use]
    pub const fn entry(mut self, name: &'a str) -> Self {
        self.entry = Some(name);
        self
    }

    /// A name for errors, profiles and reports, by which the kernel can also be found.
    #[must_use]
    pub const fn label(mut self, label: &'static str) -> Self {
        self.label = label;
        self
    }

    /// Values for specialization constants. Those that the module lacks are ignored.
    #[must_use]
    pub const fn constants(mut self, constants: &'a [Constant]) -> Self {
        self.constants = constants;
        self
    }

    /// Declares how storage bindings are used, in place of what the module says, so that fewer
    /// commands are ordered. The simulator checks the claims.
    ///
    /// # Safety
    /// The kernel must never write a binding that is declared [`Access::Read`].
    #[allow(unsafe_code)]
    #[must_use]
    pub const unsafe fn access(mut self, claims: &'a [(Slot, Access)]) -> Self {
        self.claims = claims;
        self
    }

    /// Sets the greatest length of arrays of descriptors whose length the module leaves open. Open
    /// arrays that are not listed share what the device's limits leave, up to 1024 elements each.
    #[must_use]
    pub const fn array_lengths(mut self, lengths: &'a [(Slot, u16)]) -> Self {
        self.array_lengths = lengths;
        self
    }

    /// The constant that [`Variant::shared_bytes`] sets, and the bytes that each unit of it takes.
    ///
    /// Needed unless exactly one constant, not a workgroup size, directly sizes a shared array.
    #[must_use]
    pub const fn dynamic_shared(mut self, constant: u32, element_bytes: u32) -> Self {
        self.dynamic_shared = Some((constant, element_bytes));
        self
    }

    /// Requires subgroups of this size.
    #[must_use]
    pub const fn subgroup_size(mut self, size: u32) -> Self {
        self.subgroup_size = Some(size);
        self
    }

    /// Requires that every invocation of every subgroup is active at the start.
    #[must_use]
    pub const fn full_subgroups(mut self) -> Self {
        self.full_subgroups = true;
        self
    }
}

impl<'a> From<Spirv<'a>> for KernelDesc<'a> {
    fn from(module: Spirv<'a>) -> Self {
        Self::new(module)
    }
}

/// A kernel that the backend knows by name, with the layout that the caller declares for it.
#[derive(Clone, Copy, Debug)]
pub struct NativeKernel<'a> {
    pub(crate) name: &'static str,
    pub(crate) bindings: &'a [BindingLayout],
    pub(crate) constants: &'a [Constant],
    pub(crate) push_bytes: u32,
    pub(crate) workgroup_size: [u32; 3],
}

impl<'a> NativeKernel<'a> {
    /// A kernel with these bindings, sorted by slot, and workgroups of one invocation.
    pub const fn new(name: &'static str, bindings: &'a [BindingLayout]) -> Self {
        Self { name, bindings, constants: &[], push_bytes: 0, workgroup_size: [1; 3] }
    }

    /// Bytes of push constants: a multiple of 4.
    #[must_use]
    pub const fn push_bytes(mut self, bytes: u32) -> Self {
        self.push_bytes = bytes;
        self
    }

    /// Invocations in a workgroup.
    #[must_use]
    pub const fn workgroup_size(mut self, size: [u32; 3]) -> Self {
        self.workgroup_size = size;
        self
    }

    /// Values for the backend to specialize the kernel with, sorted by id.
    #[must_use]
    pub const fn constants(mut self, constants: &'a [Constant]) -> Self {
        self.constants = constants;
        self
    }
}

/// How a variant differs from the kernel that it is made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant<'a> {
    pub(crate) block: Option<[u32; 3]>,
    pub(crate) shared_bytes: Option<u64>,
    pub(crate) constants: &'a [Constant],
}

impl<'a> Variant<'a> {
    /// A variant that equals its kernel.
    pub const fn new() -> Self {
        Self { block: None, shared_bytes: None, constants: &[] }
    }

    /// Invocations in a workgroup. An axis that no constant sizes must keep the kernel's size, and
    /// axes that one constant sizes must be equal.
    #[must_use]
    pub const fn block(mut self, size: [u32; 3]) -> Self {
        self.block = Some(size);
        self
    }

    /// The size of the shared array that a constant sizes, rounded up to at least one element.
    #[must_use]
    pub const fn shared_bytes(mut self, bytes: u64) -> Self {
        self.shared_bytes = Some(bytes);
        self
    }

    /// Values for specialization constants, on top of the kernel's.
    #[must_use]
    pub const fn constants(mut self, constants: &'a [Constant]) -> Self {
        self.constants = constants;
        self
    }
}
