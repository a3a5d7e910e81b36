//! Loads modules and compiles kernels from them. SPIR-V is decoded outside the device's lock.

use alloc::sync::{Arc, Weak};
use alloc::{format, vec::Vec};
use core::fmt;
use tidegate_core::backend::{KernelSpec, ModuleSource};
use tidegate_core::{BindingLayout, Constant, Error, ErrorKind, Feature, Result};

use super::{Adapter, SharedDevice};
use crate::contract;
use crate::device::{Call, Code, Id, Kernel};
use crate::finding::lasting;
use crate::native::NativeKernel;
use crate::text::Printable;

/// Kernel code loaded into a [`Sim`](crate::Sim).
#[derive(Clone)]
pub struct SimModule(Arc<Module>);

struct Module {
    bytes: Vec<u8>,
    words: Vec<u32>,
    version: (u8, u8),
    native: Option<NativeKernel>,
    _counted: Arc<()>,
}

impl SimModule {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl fmt::Debug for SimModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimModule").field("bytes", &self.0.bytes.len()).finish_non_exhaustive()
    }
}

/// A compiled kernel of a [`Sim`](crate::Sim).
#[derive(Debug)]
pub struct SimKernel {
    pub(super) id: Id,
    pub(super) bindings: Vec<BindingLayout>,
    pub(super) push_bytes: u32,
    module: Weak<Module>,
}

impl Adapter {
    pub(super) fn create_module(&mut self, source: ModuleSource<'_>) -> Result<SimModule> {
        let info = &self.device.settings.profile.info;
        let (bytes, words, version, native) = match source {
            ModuleSource::Spirv(spirv) => {
                self.enforce("create_module", contract::feature(info, Feature::Spirv))?;
                (spirv.bytes(), spirv.words().collect(), spirv.version(), None)
            }
            ModuleSource::Native(name) => {
                self.enforce("create_module", contract::feature(info, Feature::NativeKernels))?;
                let unknown = || {
                    let text = "the simulator has no native kernel named `{name}`";
                    Error::new(ErrorKind::Invalid, text).with_name(lasting(name.into()))
                };
                let kernel = self.device.settings.kernels.get(name).ok_or_else(unknown)?;
                (name.as_bytes(), Vec::new(), (0, 0), Some(kernel.clone()))
            }
            _ => return Err(self.findings.breach("create_module", "an unknown kind of source")),
        };
        self.device.attempt(Call::Create)?;
        let _counted = self.module_token.clone();
        Ok(SimModule(Arc::new(Module { bytes: bytes.into(), words, version, native, _counted })))
    }

    pub(super) fn destroy_kernel(&mut self, kernel: &SimKernel) {
        let name = self.device.kernels.get(kernel.id).map(|kernel| kernel.name.printable());
        let orphaned = name.filter(|_| kernel.module.strong_count() == 0);
        let rule = orphaned.map(|name| format!("the module of kernel `{name}` was dropped first"));
        let destroyed = self.device.destroy_kernel(kernel.id);
        self.complain("destroy_kernel", rule.map_or(destroyed, |rule| Err(rule.into())));
    }
}

impl SharedDevice {
    pub(super) fn compile(&self, module: &SimModule, spec: &KernelSpec<'_>) -> Result<SimKernel> {
        let name = if spec.label.is_empty() { spec.entry } else { spec.label };
        let target = {
            let mut adapter = self.lock();
            let checked = contract::kernel(&adapter.device.profile().info, spec);
            adapter.enforce("compile", checked)?;
            adapter.device.attempt(Call::Compile).map_err(|error| error.with_name(spec.label))?;
            adapter.device.target(module.0.version, spec.subgroup_size)
        };
        let kernel = match module.0.native.clone() {
            Some(body) => {
                let (constants, workgroup_size) = (spec.constants.into(), spec.workgroup_size);
                Kernel::new(name, Code::Native { body, constants, workgroup_size })
            }
            None => {
                let bits = |constant: &Constant| (constant.id(), constant.value().bits());
                let constants: Vec<_> = spec.constants.iter().map(bits).collect();
                Kernel::compile(name, &module.0.words, spec.entry, &constants, target)?
            }
        };
        Ok(SimKernel {
            id: self.lock().device.add_kernel(kernel, spec.entry),
            bindings: spec.bindings.into(),
            push_bytes: spec.push_bytes,
            module: Arc::downgrade(&module.0),
        })
    }
}
