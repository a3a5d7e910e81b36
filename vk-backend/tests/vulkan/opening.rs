//! Listing, choosing, opening on many threads, and leaving the process with work in flight.

use crate::rig::{COUNT, Rig, bare, count_spec};
use std::process::Command;
use std::{cell::RefCell, env, thread};
use tidegate_core::backend::Backend;
use tidegate_core::{ErrorKind, Feature, Result};
use tidegate_vk::{Validation, Vulkan};

const _: () = {
    const fn is_send<T: Send>() {}
    const fn parts_are_send<B>()
    where
        B: Backend<Memory: Send, Buffer: Send, Image: Send, Module: Send, Kernel: Send> + Send,
        B: Backend<Batch: Send, Fence: Send, Port: Send + Sync>,
    {
    }
    parts_are_send::<Vulkan>();
    is_send::<Validation>();
};

#[test]
fn an_adapter_opens_by_index_or_name_and_is_as_it_was_listed() -> Result<()> {
    let adapters = Vulkan::adapters()?;
    let listed = adapters.last().unwrap();
    let by_index = Vulkan::options().adapter_index(listed.index()).open()?;
    let by_name = Vulkan::options().adapter_name(&listed.name().to_uppercase()).open()?;
    for opened in [by_index, by_name] {
        assert_eq!((opened.name(), opened.info()), (listed.name(), listed.info()));
        assert_eq!(
            (opened.queues(), opened.memory_types()),
            (listed.queues(), listed.memory_types())
        );
    }
    let error = Vulkan::options().adapter_index(adapters.len()).open().unwrap_err();
    assert_eq!((error.kind(), error.allowed()), (ErrorKind::NoDevice, adapters.len() as u64));
    Ok(())
}

#[test]
fn masks_hide_what_they_name() -> Result<()> {
    let (full, masked) = (Vulkan::open()?, bare(Vulkan::options()).open()?);
    for feature in [Feature::QueueWaits, Feature::ExternalSemaphores] {
        assert!(full.info().features.has(feature) && !masked.info().features.has(feature));
    }
    assert!(masked.info().spirv_version <= (1, 4) && full.info().spirv_version > (1, 4));
    Ok(())
}

#[test]
fn threads_open_use_and_close_devices_at_once() {
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| crate::rig::in_every_mode(crate::commands::scale));
        }
    });
}

/// Runs the test called `name` alone in a new process, where `CHILD` is `role`.
fn in_child(name: &str, role: &str, variables: &[(&str, &str)]) {
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.args(["--exact", name, "--nocapture"]).env("CHILD", role);
    let output = output.envs(variables.iter().copied()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("child ran"), "{role}: {output:?}");
}

#[test]
fn a_missing_driver_or_layer_is_named() {
    let name = "opening::a_missing_driver_or_layer_is_named";
    let (error, kind, word) = match env::var("CHILD").as_deref() {
        Ok("driver") => (Vulkan::open().unwrap_err(), ErrorKind::NoDevice, "driver"),
        Ok(_) => {
            let error = Vulkan::options().validation(&Validation::new()).open().unwrap_err();
            (error, ErrorKind::Unsupported, "VK_LAYER_KHRONOS_validation")
        }
        Err(_) => {
            in_child(name, "driver", &[("VK_DRIVER_FILES", "none"), ("VK_ICD_FILENAMES", "none")]);
            return in_child(name, "layer", &[("VK_LAYER_PATH", "none")]);
        }
    };
    assert!(error.kind() == kind && error.to_string().contains(word), "{error:?}");
    println!("child ran");
}

#[test]
fn the_process_exits_cleanly_while_a_leaked_or_thread_local_backend_is_busy() -> Result<()> {
    thread_local!(static KEPT: RefCell<Option<Rig>> = const { RefCell::new(None) });
    let Ok(role) = env::var("CHILD") else {
        let name =
            "opening::the_process_exits_cleanly_while_a_leaked_or_thread_local_backend_is_busy";
        for role in ["leaked", "leaked with fences", "thread-local", "leaked with validation"] {
            // The driver must compile while the process exits.
            in_child(name, role, &[("MESA_SHADER_CACHE_DISABLE", "true")]);
        }
        return Ok(());
    };
    // Destructors run in reverse, so the driver's thread-locals are gone before this one.
    KEPT.set(None);
    let mut options = Vulkan::options().timeline_semaphores(!role.contains("fences"));
    if role.contains("validation") {
        options = options.validation(&Validation::new());
    }
    let mut rig = Rig::new(options.open()?);
    let counter = rig.upload(&[0])?;
    for _ in 0..8 {
        let kernel = rig.kernel(COUNT, &count_spec())?;
        rig.start(|batch, _| batch.count(kernel, counter, 10_000))?;
    }
    if role.contains("thread-local") {
        KEPT.set(Some(rig))
    } else {
        std::mem::forget(rig)
    }
    println!("child ran");
    std::process::exit(0)
}
