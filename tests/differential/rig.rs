//! Runs one module on the device and on a simulator that imitates it, and compares what they wrote.

use tidegate::{
    Constant, Context, Dispatch, KernelDesc, Limits, Result, Sim, Spirv, Stream, Vulkan,
    backend::Backend, sim::Profile,
};

use crate::{generator::Rng, images::Images};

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
    /// Bindings 2 and 4, then the storage images.
    memory: Vec<Vec<u32>>,
}

fn run<B: Backend>(gpu: &mut Context<B>, module: &[u8], images: Option<&Images>) -> Result<Output> {
    let constants = [
        Constant::new(0, 64u32),
        Constant::new(1, -5),
        Constant::new(2, 1.5f32),
        Constant::new(3, true),
    ];
    // SAFETY: our own kernels, whose accesses the simulator has checked by the time a device runs them.
    let module = unsafe { Spirv::trusted(module) }?;
    let push_bytes = module.reflect(module.find_entry(None)?, &constants)?.push_bytes();
    let kernel = gpu.create_kernel(KernelDesc::new(module).constants(&constants))?;
    let (inputs, mut stream) = (inputs(), gpu.on(Stream::DEFAULT));
    let push = images.map_or_else(|| inputs[..32].to_vec(), Images::allowed_errors);
    let push: Vec<u8> = push.iter().flat_map(|word| word.to_le_bytes()).collect();
    let results = stream.alloc((8 * SLOTS * INVOCATIONS) as u64)?;
    let [constant, scratch, typed] =
        [stream.upload(&inputs)?, stream.upload(&inputs)?, stream.upload(&inputs)?];
    let mut dispatch = Dispatch::new(kernel, [2, 2, 1]);
    dispatch.bind(0, constant).bind(1, results).bind(2, scratch).bind(3, constant).bind(4, typed);
    dispatch.push_bytes(&push[..push_bytes as usize]);
    let written = images.map(|images| images.bind(gpu, &mut dispatch)).transpose()?;
    let mut stream = gpu.on(Stream::DEFAULT);
    stream.dispatch(&dispatch)?;
    let mut memory = vec![stream.read_vec(scratch)?, stream.read_vec(typed)?];
    for image in written.into_iter().flatten() {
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

pub struct Rig {
    pub device: Context<Vulkan>,
    profile: Profile,
    failures: Vec<String>,
}

impl Rig {
    pub fn open() -> Self {
        let vulkan = Vulkan::open().expect("differential tests need a Vulkan device");
        let profile = Profile::capture(&vulkan);
        Self {
            device: Context::new(vulkan, Limits::MOBILE).unwrap(),
            profile,
            failures: Vec::new(),
        }
    }

    /// Notes any error, finding or difference under `label`.
    pub fn compare(&mut self, label: &str, module: &[u8], images: Option<&Images>) {
        let found = self.try_compare(module, images).unwrap_or_else(|error| vec![error]);
        self.failures.extend(found.iter().map(|line| format!("{label}: {line}")));
    }

    fn try_compare(
        &mut self,
        module: &[u8],
        images: Option<&Images>,
    ) -> std::result::Result<Vec<String>, String> {
        let sim =
            Sim::builder().seed(module.len() as u64).profile(self.profile.clone()).build().unwrap();
        let probe = sim.probe();
        let ours = run(&mut Context::new(sim, Limits::MOBILE).unwrap(), module, images);
        let ours = ours.map_err(|error| format!("simulator: {error} {:?}", probe.findings()))?;
        let theirs =
            run(&mut self.device, module, images).map_err(|error| format!("device: {error}"))?;
        if theirs.results.iter().all(|result| *result == [0; 2]) && theirs.memory[0] == inputs() {
            return Err("the kernel wrote nothing".into());
        }
        Ok(differences(&ours, &theirs))
    }

    /// Fails with all that was noted; the simulator's value comes first in each line.
    pub fn finish(self) {
        assert!(self.failures.is_empty(), "\n{}", self.failures.join("\n"));
    }
}

#[test]
fn a_wrong_bit_or_too_large_an_error_is_a_difference() {
    let output = |value: f32, error: f32| Output {
        results: vec![[value.to_bits(), error.to_bits()]; SLOTS * INVOCATIONS],
        memory: vec![],
    };
    let count = |ours, error| differences(&output(ours, error), &output(1.0, error)).len();
    assert_eq!([count(1.0, 0.0), count(1.25, 0.25)], [0; 2]);
    assert_eq!([count(1f32.next_up(), 0.0), count(1.5, 0.25), count(f32::NAN, 1.0)], [SLOTS; 3]);
}
