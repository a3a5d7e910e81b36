//! The generic cases on each device. A validation message or a finding fails the case that caused it.

use crate::settings;
use libtest_mimic::{Completion, Failed, Trial};
use std::cell::RefCell;
use tidegate::sim::{NativeCall, Probe, Profile, SimBuilder};
use tidegate::vk::{Validation, VulkanOptions};
use tidegate::{AnyBackend, Feature, Features, Result, Sim, Vulkan};
use tidegate_conformance::{Case, Faulty, Fixture, Outcome, TestKernel, Words, cases};

/// One type for every device, so that the suite is compiled once.
enum Device {
    Vulkan(VulkanOptions),
    Sim { builder: SimBuilder, has_memory: bool, probes: RefCell<Vec<Probe>> },
}

impl Fixture for Device {
    type Backend = Faulty<AnyBackend>;

    fn open(&self) -> Result<Self::Backend> {
        match self {
            Self::Vulkan(options) => Ok(Faulty::new(options.open()?.into())),
            Self::Sim { builder, has_memory, probes } => {
                let sim = builder.build()?;
                probes.borrow_mut().push(sim.probe());
                let backend = Faulty::new(sim.into());
                Ok(if *has_memory { backend } else { backend.without_memory() })
            }
        }
    }

    fn rounds(&self, full: u32) -> u32 {
        settings::rounds(full)
    }
}

/// `complaints` come from the validation layer or the simulator.
fn conclude(outcome: Outcome, mut complaints: Vec<String>) -> Result<Completion, Failed> {
    complaints.truncate(3);
    match outcome {
        Outcome::Failed(cause) => Err(format!("{cause}\n{}", complaints.join("\n")).into()),
        _ if !complaints.is_empty() => Err(complaints.join("\n").into()),
        Outcome::Skipped(reason) => Ok(Completion::ignored_with(reason)),
        Outcome::Passed => Ok(Completion::Completed),
    }
}

fn on_vulkan(case: &Case<Device>, options: VulkanOptions) -> Result<Completion, Failed> {
    if !settings::has_driver() {
        return Ok(Completion::ignored_with("there is no Vulkan driver"));
    }
    crate::vulkan::keep_driver_loaded();
    let validation = Validation::new();
    let options = if settings::has_layer() { options.validation(&validation) } else { options };
    conclude(case.run(&Device::Vulkan(options)), validation.messages())
}

struct Bindings<'a, 'b, 'c>(&'a mut NativeCall<'b, 'c>);

impl Words for Bindings<'_, '_, '_> {
    fn count(&mut self, binding: u16) -> u64 {
        self.0.count::<u32>(binding)
    }

    fn load(&mut self, binding: u16, index: u64) -> u32 {
        self.0.load(binding, index)
    }

    fn store(&mut self, binding: u16, index: u64, word: u32) {
        self.0.store(binding, index, word);
    }
}

/// A simulator that knows the suite's kernels by name too.
pub fn simulator(profile: Profile) -> SimBuilder {
    TestKernel::ALL.iter().fold(Sim::builder().profile(profile), |builder, &kernel| {
        builder.kernel(kernel.name(), move |call| {
            let base = call.constant(TestKernel::BASE).map(|base| base.bits() as u32);
            kernel.run(call.groups(), call.push(), base, &mut Bindings(call));
        })
    })
}

/// Like an accelerator in firmware: native kernels, imported memory and one queue.
fn accelerator() -> Profile {
    let mut profile = Profile::minimum();
    profile.name = "accelerator".into();
    profile.info.features = Features::NONE.with(Feature::NativeKernels).with(Feature::HostImport);
    (profile.info.storage_alignment, profile.info.import_alignment) = (4, 4);
    profile
}

fn on_simulator(case: &Case<Device>, profile: Profile) -> Result<Completion, Failed> {
    let (has_memory, builder) = (profile != accelerator(), simulator(profile));
    for seed in settings::seeds() {
        let builder = builder.clone().seed(seed);
        let device = Device::Sim { builder, has_memory, probes: RefCell::default() };
        let outcome = match case.run(&device) {
            Outcome::Failed(cause) => Outcome::Failed(format!("seed {seed}: {cause}")),
            other => other,
        };
        let Device::Sim { probes, .. } = device else { unreachable!() };
        let findings = probes.take().into_iter().flat_map(|probe| probe.findings());
        match conclude(outcome, findings.map(|finding| finding.to_string()).collect())? {
            Completion::Completed => {}
            skipped => return Ok(skipped),
        }
    }
    Ok(Completion::Completed)
}

fn group<Setup: Clone + Send + 'static>(
    name: String,
    setup: Setup,
    run: fn(&Case<Device>, Setup) -> Result<Completion, Failed>,
) -> impl Iterator<Item = Trial> {
    cases().into_iter().map(move |case| {
        let setup = setup.clone();
        Trial::ignorable_test(format!("{name}::{}", case.name()), move || run(&case, setup))
    })
}

pub fn trials() -> Vec<Trial> {
    let all = Vulkan::options();
    let masked = all.clone().vulkan_1_1(true).push_descriptors(false).timeline_semaphores(false);
    let modes =
        [("non_coherent", all.clone().non_coherent(true)), ("masked", masked), ("full", all)];
    let prefix = if settings::has_layer() { "validated" } else { "unvalidated" };
    let vulkan =
        modes.map(|(mode, options)| group(format!("{prefix}::{mode}"), options, on_vulkan));
    let profiles = Profile::basic().into_iter().chain([accelerator()]);
    let simulated = profiles.flat_map(|it| group(format!("sim::{}", it.name), it, on_simulator));
    simulated.chain(vulkan.into_iter().flatten()).collect()
}
