//! Behaviour that only a Vulkan driver shows, and the proof that validation can see a hazard.

use crate::settings;
use libtest_mimic::Trial;
use std::sync::{Mutex, OnceLock};
use tidegate::vk::Validation;
use tidegate::*;
use tidegate_conformance::TestKernel;

pub fn trials() -> Vec<Trial> {
    let validated = crate::trials![a_planted_hazard_is_reported,];
    let others = crate::trials![a_context_opens_by_adapter_index_or_name_and_shows_its_handles,];
    let validated = validated.into_iter().map(|it| it.with_ignored_flag(!settings::has_layer()));
    validated.chain(others.into_iter().map(needing_a_driver)).collect()
}

pub fn needing_a_driver(trial: Trial) -> Trial {
    trial.with_ignored_flag(!settings::has_driver())
}

/// Loading the driver and the layer takes longer than most cases, so one device stays open.
pub fn keep_driver_loaded() {
    static OPEN: OnceLock<Mutex<Result<Vulkan>>> = OnceLock::new();
    OPEN.get_or_init(|| {
        let options = Vulkan::options();
        let validated =
            settings::has_layer().then(|| options.clone().validation(&Validation::new()));
        Mutex::new(validated.unwrap_or(options).open())
    });
}

const MAIN: Stream = Stream::DEFAULT;

fn counts_right(backend: Vulkan) -> Result<()> {
    let mut gpu = Context::new(backend, Limits::EMBEDDED)?;
    let (kernel, word) = (gpu.create_kernel(TestKernel::Count.spirv())?, gpu.create_buffer(4)?);
    gpu.on(MAIN).dispatch(Dispatch::new(kernel, [7, 1, 1]).bind(0, word))?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(word)?, [7]);
    Ok(())
}

fn a_planted_hazard_is_reported() -> Result<()> {
    let validation = Validation::new();
    let mut gpu =
        Context::new(Vulkan::options().validation(&validation).open()?, Limits::EMBEDDED)?;
    let claims = [(Slot::new(0, 0), Access::Read)];
    // SAFETY: the claim is false on purpose, so that the read gets no barrier. Its value is not used.
    let append = gpu.create_kernel(unsafe { TestKernel::Append.spirv().access(&claims) })?;
    let word = gpu.create_buffer(4)?;
    gpu.on(MAIN).dispatch(Dispatch::new(append, [1; 3]).bind(0, word).push(&1u32))?;
    gpu.on(MAIN).read_vec::<u32>(word)?;
    let messages = validation.messages();
    assert!(
        messages.iter().any(|it| it.starts_with("SYNC-HAZARD-READ-AFTER-WRITE")),
        "{messages:?}"
    );
    Ok(())
}

fn a_context_opens_by_adapter_index_or_name_and_shows_its_handles() -> Result<()> {
    let adapters = Vulkan::adapters()?;
    let first = adapters.first().expect("an adapter");
    let options = Vulkan::options;
    let gpu = Context::new(options().adapter_index(0).open()?, Limits::MOBILE)?;
    assert_eq!((gpu.backend().adapter().name(), &gpu.info()), (first.name(), first.info()));
    let (raw, second) = (gpu.backend().raw_device(), options().adapter_name(first.name()).open()?);
    assert!(raw.queue != 0 && ![0, second.raw_device().device].contains(&raw.device));
    let past_the_last = options().adapter_index(adapters.len()).open();
    assert_eq!(past_the_last.err().map(|error| error.kind()), Some(ErrorKind::NoDevice));
    counts_right(second)
}
