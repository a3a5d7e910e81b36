//! One dispatch with all its inputs read. `run` launches it once, and `check` on every profile.

use super::args::LaunchArgs;
use super::inputs::{self, Inputs};
use crate::kernel::{KernelArgs, KernelFile};
use crate::report::{Failure, Result, bad_input};
use crate::slot;
use std::collections::BTreeMap;
use std::{error, fmt};
use tidegate::sim::Probe;
use tidegate::{
    AnyBackend, Binding, Buffer, Context, DeviceInfo, Dispatch, Error, ErrorKind, Image,
    KernelDesc, Limits, Slot, Stream,
};

/// The most bindings that a kernel can have.
const BINDINGS: usize = 32;

pub struct Job {
    pub kernel: KernelFile,
    pub inputs: Inputs,
    /// The slots that are read back.
    pub wanted: Vec<Slot>,
    groups: [u32; 3],
    push: Vec<u8>,
    path: String,
    label: &'static str,
}

/// What a launch gave.
pub struct Finished {
    /// The bytes of each wanted slot.
    pub read: BTreeMap<Slot, Vec<u8>>,
    pub trace: Option<String>,
}

/// An error of the library, and the argument that it is about.
#[derive(Debug)]
pub struct Stop(Option<String>, Error);

enum Resource {
    Buffer(Buffer),
    Image(Image),
}

impl Job {
    /// Reads the inputs, which `info` limits.
    pub fn new(
        (args, kernel): (&KernelArgs, KernelFile),
        launch: &LaunchArgs,
        info: &DeviceInfo,
    ) -> Result<Self> {
        let name = args.kernel.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self {
            groups: launch.groups.ok_or_else(|| bad_input("a kernel needs --groups X[,Y[,Z]]"))?,
            push: inputs::push(launch, &kernel)?,
            inputs: inputs::bindings(launch, &kernel, info)?,
            wanted: launch.wanted().collect(),
            path: args.kernel.display().to_string(),
            label: name.into_owned().leak(),
            kernel,
        })
    }

    /// Runs the kernel and reads the wanted slots back. A simulator comes with its `probe`.
    pub fn launch(
        &self,
        backend: AnyBackend,
        probe: Option<&Probe>,
        is_traced: bool,
    ) -> Result<Finished, Stop> {
        let about = |subject: &str, error| Stop(Some(subject.into()), error);
        let mut limits = Limits::MOBILE;
        (limits.bindings, limits.constants, limits.push_bytes) = (BINDINGS as u32, 64, 256);
        let mut gpu = Context::new(backend, limits)?;
        if is_traced {
            gpu.set_profiling(true).map_err(|error| about("--trace", error))?;
        }
        let reflection = &self.kernel.reflection;
        let desc = KernelDesc::new(self.kernel.module()?).entry(reflection.entry());
        let kernel = gpu.create_kernel(desc.label(self.label).constants(reflection.constants()));
        let kernel = kernel.map_err(|error| about(&self.path, error))?;

        let mut dispatch = Dispatch::<BINDINGS>::with_capacity(kernel, self.groups);
        let mut resources = BTreeMap::new();
        for slot in reflection.reached_bindings().map(|layout| layout.slot) {
            let input = &self.inputs[&slot];
            let resource = upload(&mut gpu, input).map_err(|error| about(input.label, error))?;
            let binding: Binding = match (&resource, input.sampler) {
                (Some(Resource::Buffer(buffer)), _) => (*buffer).into(),
                (Some(Resource::Image(image)), Some(sampler)) => (*image, sampler).into(),
                (Some(Resource::Image(image)), None) => (*image).into(),
                (None, sampler) => sampler.unwrap_or(tidegate::Sampler::NEAREST).into(),
            };
            dispatch.bind(slot, binding);
            resources.extend(resource.map(|resource| (slot, resource)));
        }
        let mut stream = gpu.on(Stream::DEFAULT);
        stream.dispatch(dispatch.push_bytes(&self.push))?;
        if let Some(probe) = probe {
            // Before any read, whose report would name the staging buffer instead of the binding.
            stream.synchronize()?;
            probe.report_stored_undefined();
            stream.synchronize()?;
        }
        let mut read = BTreeMap::new();
        for slot in &self.wanted {
            let bytes = read.entry(*slot).or_insert_with(|| self.inputs[slot].data.bytes.clone());
            match resources.remove(slot) {
                Some(Resource::Buffer(buffer)) => stream.read(buffer, bytes)?,
                Some(Resource::Image(image)) => stream.read_image(image, bytes)?,
                None => {}
            }
        }
        stream.synchronize()?;
        Ok(Finished { read, trace: is_traced.then(|| gpu.chrome_trace()) })
    }
}

/// `None` for a sampler alone.
fn upload(
    gpu: &mut Context<AnyBackend>,
    input: &inputs::Input,
) -> tidegate::Result<Option<Resource>> {
    let bytes = &input.data.bytes;
    if let Some(desc) = input.image {
        let image = gpu.create_image(desc)?;
        gpu.label_image(image, input.label)?;
        gpu.on(Stream::DEFAULT).write_image(image, bytes)?;
        return Ok(Some(Resource::Image(image)));
    }
    if input.sampler.is_some() {
        return Ok(None);
    }
    let buffer = gpu.on(Stream::DEFAULT).upload(bytes)?;
    gpu.label_buffer(buffer, input.label)?;
    Ok(Some(Resource::Buffer(buffer)))
}

/// What reports call the resource at `slot`.
pub fn label(slot: Slot) -> String {
    format!("binding {}", slot::show(slot))
}

/// A driver's compiler can fail on good code; the simulator's cannot.
pub fn failure(error: Error, message: impl fmt::Display, is_simulated: bool) -> Failure {
    match error.kind() {
        ErrorKind::Compile if is_simulated => bad_input(message),
        _ => Failure { message: message.to_string(), ..error.into() },
    }
}

impl Stop {
    pub fn failure(self, is_simulated: bool) -> Failure {
        failure(self.1, &self, is_simulated)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self(None, error)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|subject| write!(f, "{subject}: "))?;
        self.1.fmt(f)
    }
}

impl error::Error for Stop {
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        Some(&self.1)
    }
}
