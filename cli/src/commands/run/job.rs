//! One dispatch with all its inputs read. `run` launches it once, and `check` on every profile.

use super::args::LaunchArgs;
use super::inputs::{self, Input, Inputs};
use crate::data::Data;
use crate::kernel::KernelFile;
use crate::kernel_args::KernelArgs;
use crate::report::{Failure, Result, bad_input};
use crate::slot::Place;
use std::collections::{BTreeMap, BTreeSet};
use std::{error, fmt};
use tidegate::sim::Probe;
use tidegate::{
    Address, AnyBackend, Binding, BindingKind, Buffer, Context, DeviceInfo, Dispatch, Error,
    ErrorKind, Image, KernelDesc, Limits, Stream,
};

/// The most bindings that a kernel can have.
const BINDINGS: usize = 32;

pub struct Job {
    pub kernel: KernelFile,
    pub inputs: Inputs,
    /// The slots that are read back.
    pub wanted: Vec<Place>,
    pub push: Data,
    /// The buffers that the kernel may reach by address.
    pub addressed: BTreeSet<Place>,
    groups: [u32; 3],
    path: String,
    label: &'static str,
}

/// What a launch gave.
pub struct Finished {
    /// The bytes of each wanted slot.
    pub read: BTreeMap<Place, Vec<u8>>,
    /// The device's address of each buffer that is `addressed`, in that order.
    pub addresses: Vec<u64>,
    pub trace: Option<String>,
}

/// An error of the library, and the argument that it is about.
#[derive(Debug)]
pub struct Stop(Option<String>, Error);

#[derive(Clone, Copy)]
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
        let groups = launch.groups.ok_or_else(|| bad_input("a kernel needs --groups X[,Y[,Z]]"))?;
        let (push, inputs) =
            (inputs::push(launch, &kernel)?, inputs::bindings(launch, &kernel, info)?);
        Ok(Self {
            addressed: inputs::addressed(&push, &inputs)?,
            groups,
            push,
            inputs,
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
        let places = self.inputs.len() as u32;
        limits.batch_bindings += 2 * places;
        (limits.buffers, limits.wide_bindings) = (limits.buffers + places, limits.batch_bindings);
        let mut gpu = Context::new(backend, limits)?;
        if is_traced {
            gpu.set_profiling(true).map_err(|error| about("--trace", error))?;
        }
        let reflection = &self.kernel.reflection;
        let elements = |slot| {
            self.inputs.range(Place::Binding(slot, Some(0))..=Place::Binding(slot, Some(u16::MAX)))
        };
        let lengths =
            reflection.reached_bindings().map(|it| (it.slot, elements(it.slot).count() as u16));
        let lengths: Vec<_> = lengths.collect();
        let desc =
            KernelDesc::new(self.kernel.module()?).entry(reflection.entry()).label(self.label);
        let kernel =
            gpu.create_kernel(desc.constants(reflection.constants()).array_lengths(&lengths));
        let kernel = kernel.map_err(|error| about(&self.path, error))?;

        let mut resources = self.upload_all(&mut gpu)?;
        let bound =
            |(place, input): (&Place, &Input)| binding(input, resources.get(place).copied());
        let arrays = reflection.reached_bindings().filter(|it| it.array().is_some());
        let arrays: Vec<_> =
            arrays.map(|it| (it.slot, Vec::from_iter(elements(it.slot).map(bound)))).collect();
        let mut dispatch = Dispatch::<{ BINDINGS + 1 }>::with_capacity(kernel, self.groups);
        for (place, input) in self.inputs.iter().filter(|(_, input)| input.kind.is_some()) {
            if let Place::Binding(slot, None) = *place {
                dispatch.bind(slot, bound((place, input)));
            }
        }
        for (slot, elements) in &arrays {
            dispatch.bind_array(*slot, elements);
        }
        let declared = self.addressed.iter().filter_map(|place| buffer_at(&resources, place));
        let address = |place| buffer_at(&resources, place).map_or(Ok(0), |it| gpu.address(it));
        let addresses = self.addressed.iter().map(address).collect::<tidegate::Result<_>>()?;
        let declared: Vec<_> = declared.map(Address::write).collect();
        let push = with_addresses(&gpu, &resources, &self.push)?;
        let mut stream = gpu.on(Stream::DEFAULT);
        stream.dispatch(dispatch.declare_all(&declared).push_bytes(&push))?;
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
        Ok(Finished { read, addresses, trace: is_traced.then(|| gpu.chrome_trace()) })
    }
}

type Resources = BTreeMap<Place, Resource>;

impl Job {
    /// Makes what the kernel binds or may reach by address.
    fn upload_all(&self, gpu: &mut Context<AnyBackend>) -> Result<Resources, Stop> {
        let mut resources = Resources::new();
        for (&place, input) in &self.inputs {
            if input.kind.is_some() || self.addressed.contains(&place) {
                let made =
                    upload(gpu, input).map_err(|error| Stop(Some(input.label.into()), error));
                resources.extend(made?.map(|resource| (place, resource)));
            }
        }
        // Buffers may hold each other's addresses, which exist only now.
        for (place, input) in self.inputs.iter().filter(|(_, it)| !it.data.addresses.is_empty()) {
            if let Some(buffer) = buffer_at(&resources, place) {
                let bytes = with_addresses(gpu, &resources, &input.data)?;
                gpu.on(Stream::DEFAULT).write(buffer, &bytes)?;
            }
        }
        Ok(resources)
    }
}

fn buffer_at(resources: &Resources, place: &Place) -> Option<Buffer> {
    if let Resource::Buffer(buffer) = resources.get(place)? { Some(*buffer) } else { None }
}

fn with_addresses(
    gpu: &Context<AnyBackend>,
    resources: &Resources,
    data: &Data,
) -> tidegate::Result<Vec<u8>> {
    let mut bytes = data.bytes.clone();
    for (offset, place) in &data.addresses {
        // Push constants that the kernel ignores have no bytes.
        if let Some((room, buffer)) =
            bytes.get_mut(*offset..offset + 8).zip(buffer_at(resources, place))
        {
            room.copy_from_slice(&gpu.address(buffer)?.to_le_bytes());
        }
    }
    Ok(bytes)
}

fn binding(input: &Input, resource: Option<Resource>) -> Binding {
    match (resource, input.image, input.sampler) {
        (Some(Resource::Buffer(buffer)), Some(texels), _) => (buffer, texels.format()).into(),
        (Some(Resource::Buffer(buffer)), None, _) => buffer.into(),
        (Some(Resource::Image(image)), _, Some(sampler)) => (image, sampler).into(),
        (Some(Resource::Image(image)), _, None) => image.into(),
        (None, _, sampler) => sampler.unwrap_or(tidegate::Sampler::NEAREST).into(),
    }
}

/// `None` for a sampler alone.
fn upload(gpu: &mut Context<AnyBackend>, input: &Input) -> tidegate::Result<Option<Resource>> {
    use BindingKind::{StorageTexelBuffer, UniformTexelBuffer};
    let is_buffer = matches!(input.kind, Some(StorageTexelBuffer(_) | UniformTexelBuffer(_)));
    let bytes = &input.data.bytes;
    if let Some(desc) = input.image.filter(|_| !is_buffer) {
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
