//! The same programs on a Vulkan device. Their faults are not injected there.

use crate::campaign::{self, Totals, judge};
use std::ops::Range;
use tidegate::vk::{LentDevice, Validation, VulkanOptions};
use tidegate::{Backend, Vulkan};

/// Opening a device can take a third of a second, so only one program in this many gets its own,
/// with all its queues, features and speed-ups, as do those with addresses. The others borrow one
/// queue of a device that stays open.
const OWN_DEVICE_EVERY: u64 = 15;

fn run(seeds: Range<u64>, validation: Option<&Validation>) -> Totals {
    let validated = |options: VulkanOptions| match validation {
        Some(validation) => options.validation(validation),
        None => options,
    };
    let lender = validated(Vulkan::options()).open().unwrap();
    println!("on {}", lender.name());
    campaign::run(seeds, |seed, scenario| {
        let options = Vulkan::options().non_coherent(seed % 4 == 0);
        let backend = if seed % OWN_DEVICE_EVERY == 0 || scenario.to_toml().contains("addresses") {
            validated(options.timeline_semaphores(seed % 7 != 0)).open()
        } else {
            let lent = LentDevice::new(lender.raw_device(), ash::vk::API_VERSION_1_1);
            // SAFETY: the lender outlives the context, and does not use its queue.
            unsafe { options.adopt(lent) }
        };
        // SAFETY: random scenarios keep the promise, and so do their parts.
        let report = unsafe { scenario.play(backend.unwrap(), None) };
        let messages = validation.map(Validation::take).unwrap_or_default();
        match messages.iter().find(|message| !(report.racy && message.contains("SYNC-HAZARD"))) {
            Some(message) => Err(format!("validation: {message}")),
            None => judge(report),
        }
    })
}

#[test]
fn random_programs_agree_with_the_model_under_validation() {
    let totals = run(0..150, Some(&Validation::new()));
    assert!(totals.compared_bytes > 300 * totals.programs, "{totals:?}");
}

#[test]
#[ignore = "takes minutes"]
fn long_run_under_validation() {
    run(campaign::seeds_from_environment(10_000), Some(&Validation::new()));
}

#[test]
#[ignore = "takes minutes, and is meant for a real GPU, where it needs no validation layer"]
fn long_run_on_a_device() {
    run(campaign::seeds_from_environment(10_000), None);
}

/// Each program opens its own device. One that races on purpose is left out: the driver would say so.
#[test]
#[ignore = "`scripts/backend-on-driver` runs it under `tidegate exec`"]
fn long_run_on_the_simulators_driver() {
    campaign::run(campaign::seeds_from_environment(10_000), |seed, scenario| {
        let simulated = scenario.simulate();
        if simulated.racy {
            return Ok(simulated);
        }
        let backend = Vulkan::options().timeline_semaphores(seed % 7 != 0).open();
        // SAFETY: random scenarios keep the promise, and so do their parts.
        judge(unsafe { scenario.play(backend.unwrap(), None) })
    });
}
