//! Whichever Vulkan call fails, the error says so and nothing is leaked or misused.

use crate::driver::{self, FAULT, SCRIPT};
use crate::rig::{Rig, bare, with_rig};
use ash::vk;
use tidegate_core::backend::Backend;
use tidegate_core::{ErrorKind, Result};
use tidegate_vk::{Validation, VulkanOptions};

const NO_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;

/// Fails the first call of `work`, then the second, and so on; returns how many it makes.
fn fail_each_call(mut work: impl FnMut() -> Result<()>) -> u32 {
    for call in 0.. {
        FAULT.set(Some((call, NO_MEMORY)));
        let outcome = work();
        if FAULT.take().is_some() {
            return outcome.map(|()| call).unwrap();
        }
        // A pipeline cache that is refused is made again, empty.
        if let Err(error) = outcome {
            assert_eq!((error.kind(), error.code()), (ErrorKind::OutOfMemory, NO_MEMORY.as_raw()));
        }
    }
    unreachable!()
}

fn both_ways() -> [VulkanOptions; 2] {
    [driver::options(false), bare(driver::options(false)).create_up_front(true)]
}

#[test]
fn a_failure_at_any_step_of_opening_leaves_no_object() {
    let validation = Validation::new();
    let options = driver::options(false).validation(&validation).create_up_front(true);
    assert!(fail_each_call(|| options.open().map(drop)) > 20);
    assert_eq!(validation.messages(), [""; 0]);
}

#[test]
fn a_failure_at_any_step_of_work_leaves_no_object_and_a_working_device() {
    for options in both_ways() {
        with_rig(options, |rig| {
            for work in [crate::commands::scale, crate::images::sample, crate::memory::import] {
                assert!(fail_each_call(|| work(rig)) > 10);
            }
            Ok(())
        });
    }
}

#[test]
fn a_refused_submission_can_be_made_again_and_hangs_no_teardown() {
    for options in both_ways() {
        with_rig(options, |rig| {
            let (batch, fence) = (rig.batch(0)?, rig.fence(0)?);
            rig.record(batch, true, |_, _| {})?;
            for _ in 0..2 {
                assert!(fail_each_call(|| rig.submit(batch, fence, &[])) > 0);
                rig.wait(fence)?;
            }
            let reset_first = u32::from(!has_timelines(rig));
            FAULT.set(Some((reset_first, NO_MEMORY)));
            assert_eq!(rig.submit(batch, fence, &[]).unwrap_err().name(), "vkQueueSubmit");
            Ok(())
        });
    }
}

fn has_timelines(rig: &Rig) -> bool {
    rig.gpu.adapter().info().features.has(tidegate_core::Feature::QueueWaits)
}

#[test]
fn a_poll_reports_a_lost_device() {
    for options in both_ways() {
        with_rig(options, |rig| {
            let fence = rig.start(|_, _| {})?;
            FAULT.set(Some((0, LOST)));
            assert_eq!(rig.is_signalled(fence).unwrap_err().kind(), ErrorKind::DeviceLost);
            Ok(())
        });
    }
}

#[test]
fn a_submission_that_loses_the_device_is_waited_for() {
    for options in both_ways() {
        with_rig(options, |rig| {
            SCRIPT.set([("vkQueueSubmit", LOST), ("vkQueueWaitIdle", LOST)].into());
            assert_eq!(rig.start(|_, _| {}).unwrap_err().kind(), ErrorKind::DeviceLost);
            assert_eq!(SCRIPT.take(), []);
            Ok(())
        });
    }
}

#[test]
fn the_wait_before_teardown_outlasts_a_lack_of_memory() {
    for (options, wait) in both_ways().into_iter().zip(["vkWaitSemaphores", "vkWaitForFences"]) {
        with_rig(options, |rig| {
            let fence = rig.start(|_, _| {})?;
            let round =
                [(wait, NO_MEMORY), ("vkQueueWaitIdle", NO_MEMORY), (wait, vk::Result::TIMEOUT)];
            SCRIPT.set(round.repeat(2).into());
            rig.gpu.wait_idle();
            assert_eq!((SCRIPT.take().len(), rig.is_signalled(fence)?), (0, true));
            Ok(())
        });
    }
}
