//! Modules and the kernels compiled from them. SPIR-V is decoded outside the device's lock.

use alloc::sync::{Arc, Weak};
use alloc::{format, string::String, vec::Vec};
use core::fmt;
use tidegate_core::backend::{KernelSpec, ModuleSource};
use tidegate_core::{BindingLayout, Constant, Error, ErrorKind, Feature, Result};
use tidegate_interpreter::{LoadError, Program};

use super::resource::{LastUse, NOT_LIVE};
use super::{Device, SharedDevice};
use crate::checker::contract;
use crate::fault::Call;
use crate::finding::{Finding, lasting};
use crate::native::NativeKernel;
use crate::table::Id;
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

pub(super) enum Code {
    Native(NativeKernel),
    Spirv(Program),
}

pub(super) struct Kernel {
    pub code: Code,
    pub name: String,
    pub bindings: Vec<BindingLayout>,
    pub push_bytes: u32,
    pub constants: Vec<Constant>,
    pub workgroup_size: [u32; 3],
    pub declared_ns: Option<u64>,
    pub last_use: LastUse,
    module: Weak<Module>,
}

impl Device {
    pub(super) fn create_module(&mut self, source: ModuleSource<'_>) -> Result<SimModule> {
        let info = &self.settings.profile.info;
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
                let kernel = self.settings.kernels.get(name).ok_or_else(unknown)?;
                (name.as_bytes(), Vec::new(), (0, 0), Some(kernel.clone()))
            }
            _ => return Err(self.findings.breach("create_module", "an unknown kind of source")),
        };
        self.attempt(Call::Create)?;
        let _counted = self.module_token.clone();
        Ok(SimModule(Arc::new(Module { bytes: bytes.into(), words, version, native, _counted })))
    }

    pub(super) fn destroy_kernel(&mut self, id: Id) {
        let Some(kernel) = self.kernels.get(id) else {
            return self.findings.report(Finding::breach("destroy_kernel", NOT_LIVE));
        };
        let name = || format!("kernel `{}`", kernel.name.printable());
        if let Some(finding) = kernel.last_use.early_free(&self.order.host, name) {
            self.findings.report(finding);
        }
        if kernel.module.strong_count() == 0 {
            let rule = format!("the module of {} was dropped first", name());
            self.findings.report(Finding::breach("destroy_kernel", rule));
        }
        self.kernels.remove(id);
    }
}

impl SharedDevice {
    pub(super) fn compile(&self, module: &SimModule, spec: &KernelSpec<'_>) -> Result<Id> {
        let name = if spec.label.is_empty() { spec.entry } else { spec.label };
        let (target, declared_ns) = {
            let mut device = self.lock();
            let checked = contract::kernel(&device.settings.profile.info, spec);
            device.enforce("compile", checked)?;
            device.attempt(Call::Compile).map_err(|error| error.with_name(spec.label))?;
            let declared_ns = device.declared_ns(name).or(device.declared_ns(spec.entry));
            let (settings, version) = (&device.settings, module.0.version);
            (settings.profile.target(version, spec.subgroup_size, settings.seed), declared_ns)
        };
        let code = match &module.0.native {
            Some(kernel) => Code::Native(kernel.clone()),
            None => {
                let bits = |constant: &Constant| (constant.id(), constant.value().bits());
                let constants: Vec<_> = spec.constants.iter().map(bits).collect();
                let program = Program::load(&module.0.words, spec.entry, &constants, target);
                Code::Spirv(program.map_err(|error| refusal(name, &error))?)
            }
        };
        let mut device = self.lock();
        device.counters.compiles += 1;
        Ok(device.kernels.insert(Kernel {
            code,
            name: name.into(),
            bindings: spec.bindings.into(),
            push_bytes: spec.push_bytes,
            constants: spec.constants.into(),
            workgroup_size: spec.workgroup_size,
            declared_ns,
            last_use: LastUse::default(),
            module: Arc::downgrade(&module.0),
        }))
    }
}

fn refusal(kernel: &str, error: &LoadError) -> Error {
    let unsupported = matches!(error, LoadError::Unsupported(_));
    let kind = if unsupported { ErrorKind::Unsupported } else { ErrorKind::Compile };
    let text = lasting(format!("kernel `{}`: {error}", kernel.printable()));
    Error::new(kind, "{name}").with_name(text).with_code(-13)
}
