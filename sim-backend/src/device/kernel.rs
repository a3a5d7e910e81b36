//! Compiled kernels. SPIR-V is decoded without the device, so that no lock is held meanwhile.

use alloc::{format, string::String, sync::Arc, vec::Vec};
use tidegate_core::{Constant, Error, ErrorKind, Result};
use tidegate_interpreter::{LoadError, Program, Target};

use super::{Device, LastUse};
use crate::finding::lasting;
use crate::native::{NativeCall, NativeKernel};
use crate::table::Id;
use crate::text::Printable;

pub(crate) enum Code {
    Native { body: NativeKernel, constants: Vec<Constant>, workgroup_size: [u32; 3] },
    Spirv(Program),
}

/// A kernel that a device can take.
pub struct Kernel {
    pub(crate) code: Code,
    pub(crate) name: String,
    pub(crate) declared_ns: Option<u64>,
    pub(crate) last_use: LastUse,
}

impl Kernel {
    pub(crate) fn new(name: &str, code: Code) -> Self {
        Self { code, name: name.into(), declared_ns: None, last_use: LastUse::default() }
    }

    /// A kernel of one invocation that is written in Rust.
    pub fn native(
        name: &str,
        body: impl Fn(&mut NativeCall<'_, '_>) + Send + Sync + 'static,
    ) -> Self {
        let (body, constants) = (Arc::new(body), Vec::new());
        Self::new(name, Code::Native { body, constants, workgroup_size: [1; 3] })
    }

    /// Decodes an entry point, with the bits of its specialization constants, for a
    /// [`Device::target`].
    ///
    /// # Errors
    /// `Unsupported` or `Compile`, with the cause.
    pub fn compile(
        name: &str,
        words: &[u32],
        entry: &str,
        constants: &[(u32, u64)],
        target: Target,
    ) -> Result<Self> {
        let program = Program::load(words, entry, constants, target).map_err(|error| {
            let unsupported = matches!(error, LoadError::Unsupported(_));
            let kind = if unsupported { ErrorKind::Unsupported } else { ErrorKind::Compile };
            let text = lasting(format!("kernel `{}`: {error}", name.printable()));
            Error::new(kind, "{name}").with_name(text).with_code(-13)
        });
        Ok(Self::new(name, Code::Spirv(program?)))
    }
}

impl Device {
    /// What the device decides for a module of this SPIR-V version, which may require a subgroup size.
    pub fn target(&self, version: (u8, u8), subgroup_size: Option<u32>) -> Target {
        self.settings.profile.target(version, subgroup_size, self.settings.seed)
    }

    /// Takes a kernel. It lasts as long as was declared for its name, or else for `entry`.
    pub fn add_kernel(&mut self, mut kernel: Kernel, entry: &str) -> Id {
        kernel.declared_ns = self.declared_ns(&kernel.name).or(self.declared_ns(entry));
        self.counters.compiles += 1;
        self.kernels.insert(kernel)
    }

    /// Renames a kernel in reports.
    pub fn name_kernel(&mut self, id: Id, name: &str) {
        if let Some(kernel) = self.kernels.get_mut(id) {
            kernel.name = name.into();
        }
    }
}
