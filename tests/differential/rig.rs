//! Runs one module on the device and on a simulator that imitates it, and compares what they wrote.

use tidegate::{
    Constant, Context, Dispatch, Feature, KernelDesc, Limits, MatrixShape, Result, ScalarType, Sim,
    Spirv, Stream, Vulkan, backend::Backend, sim::Profile, spirv::Reflection, vk::Validation,
};

use crate::{generator::Rng, images::Images, resources::Resources};

const WORDS: usize = 4096;
const INVOCATIONS: usize = 256;
/// Results for each invocation, as in `common.glsl`.
const SLOTS: usize = 128;

/// Random words, a quarter of them from the edges of the integer types.
fn inputs() -> Vec<u32> {
    const EDGES: [u32; 12] =
        [0, 1, 2, 31, 0x7f, 0x80, 0xffff, 0x7fff_ffff, 0x7fff_fff0, 0x8000_0000, !1, !0];
    let mut rng = Rng::new(1);
    (0..WORDS).map(|_| if rng.below(4) == 0 { rng.pick(&EDGES) } else { rng.word() }).collect()
}

/// All that a kernel can change.
struct Output {
    /// The bits of a value and of its allowed error.
    results: Vec<[u32; 2]>,
    /// Bindings 2 and 4, then any further buffers and images.
    memory: Vec<Vec<u32>>,
}

/// What a kernel gets beyond the bindings of `common.glsl`.
#[derive(Clone, Copy)]
pub enum Extra<'a> {
    Nothing,
    Images(&'a Images),
    /// Whatever it declares, and this M, N and K for its cooperative matrices.
    Declared([u32; 3]),
}

fn constants([m, n, k]: [u32; 3]) -> Vec<Constant> {
    let common = [
        Constant::new(0, 64u32),
        Constant::new(1, -5),
        Constant::new(2, 1.5f32),
        Constant::new(3, true),
    ];
    common
        .into_iter()
        .chain([(10, m), (11, n), (12, k)].map(|(id, it)| Constant::new(id, it)))
        .collect()
}

fn reflect<'a>(module: &'a [u8], constants: &[Constant]) -> Result<(Spirv<'a>, Reflection)> {
    // SAFETY: our own kernels, whose accesses the simulator has checked by the time a device runs them.
    let module = unsafe { Spirv::trusted(module) }?;
    Ok((module, module.reflect(module.find_entry(None)?, constants)?))
}

fn run<B: Backend>(gpu: &mut Context<B>, module: &[u8], extra: Extra<'_>) -> Result<Output> {
    let constants = constants(if let Extra::Declared(shape) = extra { shape } else { [1; 3] });
    let (module, reflection) = reflect(module, &constants)?;
    let kernel = gpu.create_kernel(KernelDesc::new(module).constants(&constants))?;
    let has_addresses = reflection.features().has(Feature::DeviceAddresses);
    let resources = match extra {
        Extra::Declared(_) => Resources::new(gpu, reflection.bindings(), has_addresses)?,
        _ => Resources::default(),
    };
    let images = if let Extra::Images(images) = extra { Some(images) } else { None };
    let (inputs, mut stream) = (inputs(), gpu.on(Stream::DEFAULT));
    let push = images.map_or_else(|| inputs[..32].to_vec(), Images::allowed_errors);
    let push: Vec<u8> = push.iter().flat_map(|word| word.to_le_bytes()).collect();
    let results = stream.alloc((8 * SLOTS * INVOCATIONS) as u64)?;
    let [constant, scratch, typed] =
        [stream.upload(&inputs)?, stream.upload(&inputs)?, stream.upload(&inputs)?];
    let mut dispatch = Dispatch::new(kernel, [2, 2, 1]);
    dispatch.bind(0, constant).bind(1, results).bind(2, scratch).bind(3, constant).bind(4, typed);
    dispatch.push_bytes(&push[..reflection.push_bytes() as usize]);
    resources.bind(&mut dispatch);
    let written = images.map(|images| images.bind(gpu, &mut dispatch)).transpose()?;
    let mut stream = gpu.on(Stream::DEFAULT);
    stream.dispatch(&dispatch)?;
    let buffers = [scratch, typed].into_iter().chain(resources.buffers);
    let mut memory = buffers.map(|it| stream.read_vec(it)).collect::<Result<Vec<_>>>()?;
    for image in written.into_iter().flatten().chain(resources.images) {
        let mut texels =
            vec![0u32; stream.context().image_desc(image)?.packed_bytes() as usize / 4];
        stream.read_image(image, &mut texels)?;
        memory.push(texels);
    }
    let results = stream.read_vec(results)?;
    gpu.destroy_kernel(kernel)?;
    Ok(Output { results, memory })
}

fn agree([ours, _]: [u32; 2], [theirs, error]: [u32; 2]) -> bool {
    let distance = (f32::from_bits(ours) - f32::from_bits(theirs)).abs();
    ours == theirs || (error != 0 && distance <= f32::from_bits(error))
}

/// The first difference in each result slot and in each piece of memory.
fn differences(ours: &Output, theirs: &Output) -> Vec<String> {
    let mut found = Vec::new();
    for slot in 0..SLOTS {
        let mut column = (0..INVOCATIONS)
            .map(|me| (me, ours.results[me * SLOTS + slot], theirs.results[me * SLOTS + slot]));
        if let Some((me, [a, _], [b, error])) = column.find(|&(_, a, b)| !agree(a, b)) {
            let [x, y, error] = [a, b, error].map(f32::from_bits);
            found.push(format!("result {slot} of invocation {me}: {a:#x} ({x:e}) against {b:#x} ({y:e}), within {error:e}"));
        }
    }
    for (piece, (a, b)) in ours.memory.iter().zip(&theirs.memory).enumerate() {
        let first = a.iter().zip(b).position(|(a, b)| a != b);
        found.extend(
            first.map(|at| {
                format!("word {at} of memory {piece}: {:#x} against {:#x}", a[at], b[at])
            }),
        );
    }
    found
}

/// The extents of the products that `profile` has for these factors and sums. One will do for no types.
fn shapes(profile: &Profile, types: Option<[ScalarType; 2]>) -> Vec<[u32; 3]> {
    let Some([factors, sums]) = types else { return vec![[1; 3]] };
    let fits = |it: &&MatrixShape| **it == MatrixShape::new(it.extent, factors, sums);
    profile.matrix_shapes.iter().filter(fits).map(|it| it.extent).collect()
}

fn simulate(
    profile: &Profile,
    module: &[u8],
    extra: Extra<'_>,
) -> std::result::Result<Output, String> {
    let sim = Sim::builder().seed(module.len() as u64).profile(profile.clone()).build().unwrap();
    let probe = sim.probe();
    let output = run(&mut Context::new(sim, Limits::MOBILE).unwrap(), module, extra);
    output.map_err(|error| format!("simulator: {error} {:?}", probe.findings()))
}

pub struct Rig {
    pub device: Context<Vulkan>,
    profile: Profile,
    validation: Validation,
    failures: Vec<String>,
}

impl Rig {
    pub fn open() -> Self {
        Self::new(false)
    }

    pub fn validated() -> Self {
        Self::new(!std::env::var("TIDEGATE_ABSENT").is_ok_and(|it| it.contains("validation")))
    }

    fn new(is_validated: bool) -> Self {
        let (options, validation) = (Vulkan::options(), Validation::new());
        let options = if is_validated { options.validation(&validation) } else { options };
        let vulkan = options.open().expect("differential tests need a Vulkan device");
        let profile = Profile::capture(&vulkan);
        let device = Context::new(vulkan, Limits::MOBILE).unwrap();
        Self { device, profile, validation, failures: Vec::new() }
    }

    /// Notes any error, finding or difference under `label`.
    pub fn compare(&mut self, label: &str, module: &[u8], extra: Extra<'_>) {
        let found = self.try_compare(module, extra).unwrap_or_else(|error| vec![error]);
        self.failures.extend(found.iter().map(|line| format!("{label}: {line}")));
    }

    /// The same, in each shape that the device has for matrices of these `types`. If it lacks
    /// something, that is returned, and the module must still run clean on `discrete`.
    pub fn compare_if_taken(
        &mut self,
        label: &str,
        module: &[u8],
        types: Option<[ScalarType; 2]>,
    ) -> Option<String> {
        let (offered, needed) =
            (shapes(&self.profile, types), reflect(module, &[]).unwrap().1.features());
        let lacking =
            needed.iter().find(|&it| !self.profile.info.features.has(it)).map(Feature::name);
        let lacking = lacking.or(offered.is_empty().then_some("matrices of these types"));
        if lacking.is_some() {
            let discrete = Profile::discrete();
            let alone = simulate(&discrete, module, Extra::Declared(shapes(&discrete, types)[0]));
            self.failures.extend(alone.err().map(|error| format!("{label}: {error}")));
        }
        for shape in offered.into_iter().filter(|_| lacking.is_none()) {
            let label = if types.is_some() { &format!("{label} in {shape:?}") } else { label };
            self.compare(label, module, Extra::Declared(shape));
        }
        lacking.map(String::from)
    }

    fn try_compare(
        &mut self,
        module: &[u8],
        extra: Extra<'_>,
    ) -> std::result::Result<Vec<String>, String> {
        let ours = simulate(&self.profile, module, extra)?;
        let theirs =
            run(&mut self.device, module, extra).map_err(|error| format!("device: {error}"))?;
        let is_unchanged = theirs.memory[..2].iter().all(|words| *words == inputs());
        if theirs.results.iter().all(|result| *result == [0; 2]) && is_unchanged {
            return Err("the kernel wrote nothing".into());
        }
        Ok(differences(&ours, &theirs))
    }

    /// Fails with all that was noted; the simulator's value comes first in each line.
    pub fn finish(self) {
        let failures = [self.failures, self.validation.take()].concat();
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    }
}

pub fn a_wrong_bit_or_too_large_an_error_is_a_difference() {
    let output = |value: f32, error: f32| Output {
        results: vec![[value.to_bits(), error.to_bits()]; SLOTS * INVOCATIONS],
        memory: vec![],
    };
    let count = |ours, error| differences(&output(ours, error), &output(1.0, error)).len();
    assert_eq!([count(1.0, 0.0), count(1.25, 0.25)], [0; 2]);
    assert_eq!([count(1f32.next_up(), 0.0), count(1.5, 0.25), count(f32::NAN, 1.0)], [SLOTS; 3]);
}
