//! The habits of drivers that CI lacks, acted above the real one.

use crate::driver::{Hook, real, with_hooks};
use crate::rig::{Rig, with_rig};
use crate::waits::while_queue_is_held;
use ash::vk;
use std::cell::Cell;
use tidegate_core::backend::{Backend, Command, Grid, KernelSpec, Port};
use tidegate_core::{Access, BindingLayout, ErrorKind, Feature, Result};
use tidegate_vk::{Vulkan, VulkanOptions};

thread_local! {
    static DRIVER: Cell<vk::DriverId> = const { Cell::new(vk::DriverId::MOLTENVK) };
    static PUSHES: Cell<u32> = const { Cell::new(0) };
    /// How many more waits succeed at once, whatever their semaphores hold.
    static EARLY_RETURNS: Cell<u64> = const { Cell::new(0) };
}

const MOLTENVK: &[Hook] = &[
    ("vkGetPhysicalDeviceProperties2", properties as *const ()),
    ("vkCmdPushDescriptorSetWithTemplateKHR", push as *const ()),
    ("vkWaitSemaphores", wait as *const ()),
    ("vkGetQueryPoolResults", late_results as *const ()),
];

unsafe extern "system" fn properties(
    device: vk::PhysicalDevice,
    all: &mut vk::PhysicalDeviceProperties2<'_>,
) {
    let query: vk::PFN_vkGetPhysicalDeviceProperties2 = real("vkGetPhysicalDeviceProperties2");
    unsafe { query(device, all) };
    let mut next = all.p_next.cast::<vk::BaseOutStructure<'_>>();
    while !next.is_null() {
        if unsafe { (*next).s_type } == vk::StructureType::PHYSICAL_DEVICE_DRIVER_PROPERTIES {
            let driver = next.cast::<vk::PhysicalDeviceDriverProperties<'_>>();
            unsafe { (*driver).driver_id = DRIVER.get() };
        }
        next = unsafe { (*next).p_next };
    }
}

unsafe extern "system" fn push(
    commands: vk::CommandBuffer,
    template: vk::DescriptorUpdateTemplate,
    layout: vk::PipelineLayout,
    set: u32,
    data: *const std::ffi::c_void,
) {
    PUSHES.set(PUSHES.get() + 1);
    let push: vk::PFN_vkCmdPushDescriptorSetWithTemplateKHR =
        real("vkCmdPushDescriptorSetWithTemplateKHR");
    unsafe { push(commands, template, layout, set, data) }
}

unsafe extern "system" fn wait(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo<'_>,
    timeout_ns: u64,
) -> vk::Result {
    match EARLY_RETURNS.replace(EARLY_RETURNS.get().saturating_sub(1)) {
        0 => unsafe {
            real::<vk::PFN_vkWaitSemaphores>("vkWaitSemaphores")(device, info, timeout_ns)
        },
        _ => vk::Result::SUCCESS,
    }
}

/// No result is there yet for a caller that does not wait for it.
unsafe extern "system" fn late_results(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    bytes: usize,
    data: *mut std::ffi::c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let read: vk::PFN_vkGetQueryPoolResults = real("vkGetQueryPoolResults");
    match flags.contains(vk::QueryResultFlags::WAIT) {
        true => unsafe { read(device, pool, first, count, bytes, data, stride, flags) },
        false => vk::Result::NOT_READY,
    }
}

fn moltenvk() -> VulkanOptions {
    with_hooks(MOLTENVK)
}

/// What one invocation makes of `words`.
fn run<T: bytemuck::Pod>(rig: &mut Rig, spirv: &[u8], words: &[T]) -> Result<Vec<T>> {
    let layout = [BindingLayout::storage(0, Access::Write)];
    let (kernel, buffer) =
        (rig.kernel(spirv, &KernelSpec::new("main", &layout))?, rig.upload(words)?);
    rig.run(|batch, objects| {
        let bound = [objects.whole(buffer, size_of_val(words) as u64)];
        batch.dispatch(kernel, Grid::Groups([1; 3]), &[], bound);
    })?;
    rig.read(buffer, words.len())
}

#[test]
fn descriptors_are_pushed_except_on_moltenvk() {
    for (driver, pushes) in [(vk::DriverId::MOLTENVK, 0), (vk::DriverId::MESA_RADV, 1)] {
        DRIVER.set(driver);
        for options in [moltenvk(), moltenvk().vulkan_1_1(true)] {
            with_rig(options, |rig| {
                let words = run(rig, include_bytes!("shaders/length.spv"), &[0; 3])?;
                assert_eq!((words[0], PUSHES.take()), (3, pushes));
                Ok(())
            });
        }
    }
}

#[test]
fn waits_that_return_early_are_made_again_unless_they_never_stop() {
    with_rig(moltenvk(), |rig| {
        while_queue_is_held(rig, |rig| {
            rig.start(|_, _| {})?;
            let wait = |timeout_ns| unsafe { rig.gpu.port().wait(&rig.fences, 0, timeout_ns) };
            for burst in [1, 900, 900] {
                EARLY_RETURNS.set(burst);
                while EARLY_RETURNS.get() > 0 {
                    wait(1_000_000)?;
                }
                wait(1_000_000)?;
            }
            EARLY_RETURNS.set(u64::MAX);
            let endless = wait(u64::MAX);
            EARLY_RETURNS.set(0);
            assert_eq!(endless.unwrap_err().kind(), ErrorKind::DeviceLost);
            Ok(())
        })
    });
}

#[test]
fn a_timestamp_that_comes_after_the_fence_is_waited_for() {
    with_rig(moltenvk(), |rig| {
        rig.run(|batch, _| {
            batch.record(Command::ResetTimestamps { count: 1 });
            batch.record(Command::Timestamp { index: 0, end: true });
        })?;
        assert_ne!(unsafe { rig.gpu.timestamp(&mut rig.batches[0].0, 0) }?, 0);
        Ok(())
    });
}

/// It shows the fault only while this program itself uses nothing of `libm`.
#[test]
fn functions_of_16_bit_floats_run_in_a_program_without_libm() {
    with_rig(Vulkan::options(), |rig| {
        assert!(rig.gpu.info().features.has(Feature::Float16));
        let found = run(rig, include_bytes!("shaders/half.spv"), &[1f32, 8., 1., 1., 3.])?;
        let expected = [std::f32::consts::E, 3., 0.8415, 0.5403, 27.];
        assert!(
            found.iter().zip(expected).all(|(it, near)| (it / near - 1.).abs() < 0.01),
            "{found:?}"
        );
        Ok(())
    });
}
