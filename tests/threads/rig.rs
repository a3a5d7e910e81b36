//! The devices that each test runs on, and a kernel whose result shows the order of its runs.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use tidegate::sim::{Probe, Profile};
use tidegate::vk::Validation;
use tidegate::*;

pub type Gpu = Shared<AnyBackend>;

/// No test that passes waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn config() -> Config {
    Config::new(Limits::EMBEDDED).stall_timeout(PATIENCE)
}

/// Opens contexts on one kind of device. When dropped, it fails the test if a checker complained.
pub struct Rig {
    profile: Option<Profile>,
    validation: Validation,
    probes: Mutex<Vec<Probe>>,
}

fn lacks_validation() -> bool {
    std::env::var("TIDEGATE_ABSENT").is_ok_and(|list| list.split(',').any(|it| it == "validation"))
}

impl Rig {
    /// Vulkan, or the simulator with a profile.
    pub fn new(profile: Option<Profile>) -> Self {
        Self { profile, validation: Validation::new(), probes: Mutex::default() }
    }

    pub fn backend(&self) -> AnyBackend {
        match &self.profile {
            Some(profile) => {
                let sim = Sim::builder().seed(5).profile(profile.clone()).build().unwrap();
                self.probes.lock().unwrap().push(sim.probe());
                sim.into()
            }
            None if lacks_validation() => Vulkan::open().unwrap().into(),
            None => Vulkan::options().validation(&self.validation).open().unwrap().into(),
        }
    }

    pub fn bare(&self, config: Config) -> Context<AnyBackend> {
        Context::new(self.backend(), config).unwrap()
    }

    pub fn shared(&self) -> Arc<Gpu> {
        self.shared_with(config())
    }

    pub fn shared_with(&self, config: Config) -> Arc<Gpu> {
        Arc::new(Shared::new(self.bare(config)))
    }

    /// The probe of the latest simulator.
    pub fn probe(&self) -> Probe {
        self.probes.lock().unwrap().last().unwrap().clone()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.validation.messages(), [""; 0]);
            for probe in self.probes.get_mut().unwrap() {
                assert!(probe.findings().is_empty(), "{:#?}", probe.findings());
            }
        }
    }
}

pub fn on_simulators(test: impl Fn(&Rig) -> Result<()>) {
    for profile in Profile::basic() {
        println!("on profile {}", profile.name);
        test(&Rig::new(Some(profile))).unwrap();
    }
}

pub fn everywhere(test: impl Fn(&Rig) -> Result<()>) {
    on_simulators(&test);
    println!("on Vulkan");
    test(&Rig::new(None)).unwrap();
}

/// A stream and four values that start at zero.
#[derive(Clone, Copy)]
pub struct Lane {
    pub stream: Stream,
    pub data: Buffer,
    pub kernel: Kernel,
}

impl Lane {
    pub fn new<B: Backend>(gpu: &mut Context<B, impl Reach<B>>) -> Result<Self> {
        // SAFETY: our own shader, which checks its index.
        let kernel =
            gpu.create_kernel(unsafe { Spirv::trusted(include_spirv!("shaders/fold.spv")) }?)?;
        Ok(Self {
            stream: gpu.create_stream(StreamDesc::new())?,
            data: gpu.create_buffer(16)?,
            kernel,
        })
    }

    pub fn dispatch<'a>(&self, number: &'a u32) -> Dispatch<'a> {
        Dispatch::new(self.kernel, [1; 3]).bind(0, self.data).push(number).clone()
    }

    pub fn fold<B: Backend>(
        &self,
        gpu: &mut Context<B, impl Reach<B>>,
        number: u32,
    ) -> Result<Event> {
        gpu.on(self.stream).dispatch(&self.dispatch(&number))
    }

    pub fn values<B: Backend>(&self, gpu: &mut Context<B, impl Reach<B>>) -> Result<Vec<u32>> {
        gpu.on(self.stream).read_vec(self.data)
    }
}

/// What a lane holds after folding these numbers.
pub fn folded(numbers: impl IntoIterator<Item = u32>) -> [u32; 4] {
    [numbers.into_iter().fold(0, |value: u32, number| value.wrapping_mul(31).wrapping_add(number));
        4]
}

/// What callbacks saw, in order.
pub struct Journal<T>(Arc<Mutex<Vec<T>>>);

impl<T> Journal<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn writer(&self) -> impl Fn(T) + use<T> {
        let entries = Arc::clone(&self.0);
        move |entry| entries.lock().unwrap().push(entry)
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}
