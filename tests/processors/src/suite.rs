//! The conformance suite, with the schedule of each simulated case.

use crate::{Outcome, digest, schedule_of};
use std::cell::RefCell;
use std::ops::Range;
use tidegate::sim::{Probe, Profile, SimBuilder};
use tidegate::{AnyBackend, Result, Sim, Vulkan};
use tidegate_conformance::{Fixture, Outcome as Ending, cases};

/// One type for both backends, so that the suite is compiled once.
#[derive(Default)]
struct Device {
    simulator: Option<SimBuilder>,
    probes: RefCell<Vec<Probe>>,
}

impl Fixture for Device {
    type Backend = AnyBackend;

    fn open(&self) -> Result<AnyBackend> {
        let Some(builder) = &self.simulator else { return Vulkan::open().map(Into::into) };
        let sim = builder.build()?;
        self.probes.borrow_mut().push(sim.probe());
        Ok(sim.into())
    }

    fn rounds(&self, full: u32) -> u32 {
        full.min(100)
    }
}

fn run_all(devices: impl IntoIterator<Item = (String, Device)>) -> Outcome {
    let (mut passed, mut skipped, mut failed) = (0, 0, 0);
    for (name, device) in devices {
        for case in cases() {
            let (ending, probes) = (case.run(&device), device.probes.take());
            let findings: Vec<_> = probes.iter().flat_map(Probe::findings).collect();
            match &ending {
                Ending::Passed if findings.is_empty() => passed += 1,
                Ending::Skipped(_) if findings.is_empty() => skipped += 1,
                _ => {
                    eprintln!("{name} {}: {ending:?} {findings:?}", case.name());
                    failed += 1;
                }
            }
            let schedules: String = probes.iter().map(schedule_of).collect();
            println!("{name} {} {} {ending:?}", case.name(), digest(schedules.bytes()));
        }
    }
    println!("{passed} passed, {skipped} skipped, {failed} failed");
    if passed == 0 || failed > 0 { Err("the suite failed".into()) } else { Ok(()) }
}

pub fn on_simulator(seeds: Range<u64>) -> Outcome {
    run_all(seeds.flat_map(|seed| {
        Profile::basic().into_iter().map(move |profile| {
            let name = format!("{} {seed}", profile.name);
            let simulator = Some(Sim::builder().seed(seed).profile(profile));
            (name, Device { simulator, ..Device::default() })
        })
    }))
}

pub fn on_vulkan() -> Outcome {
    // It stays open, since loading the driver takes longer than most cases.
    let first = Vulkan::open()?;
    run_all([(first.adapter().name().into(), Device::default())])
}
