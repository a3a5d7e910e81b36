//! Dispatches, recycled batches and timestamps work in every mode, and a missing barrier is reported.

use crate::rig::{COUNT, Rig, count_spec, in_every_mode};
use tidegate_core::backend::{Backend, Command, Grid, KernelSpec, Port};
use tidegate_core::{Access, BindingKind, BindingLayout, Constant, Result, Slot};
use tidegate_vk::{Validation, Vulkan};

pub fn scale(rig: &mut Rig) -> Result<()> {
    let layout = [
        BindingLayout::storage(0, Access::Read),
        BindingLayout::new(Slot::new(0, 2), BindingKind::UniformBuffer, Access::Read),
        BindingLayout::new(Slot::new(2, 0), BindingKind::StorageBuffer, Access::Write),
    ];
    let constants = [Constant::new(0, 2u32), Constant::new(1, 3f32), Constant::new(2, true)];
    let mut spec = KernelSpec::new("main", &layout);
    (spec.push_bytes, spec.constants, spec.workgroup_size) = (4, &constants, [2, 1, 1]);
    let kernel = rig.kernel(include_bytes!("shaders/scale.spv"), &spec)?;
    let (inputs, bias) = (rig.upload(&[1f32, 2., 3., 4.])?, rig.upload(&[100f32; 4])?);
    let results = rig.upload(&[0f32; 4])?;
    rig.run(|batch, objects| {
        let bound = [inputs, bias, results].map(|id| objects.whole(id, 16));
        batch.dispatch(kernel, Grid::Groups([2, 1, 1]), &0.5f32.to_ne_bytes(), bound);
    })?;
    assert_eq!(rig.read::<f32>(results, 4)?, [-103.5, -106.5, -109.5, -112.5]);
    Ok(())
}

#[test]
fn a_kernel_gets_its_constants_push_constants_and_sets_with_gaps() {
    in_every_mode(scale);
}

#[test]
fn a_planted_read_after_write_hazard_is_reported() -> Result<()> {
    let validation = Validation::new();
    let mut rig = Rig::new(Vulkan::options().validation(&validation).open()?);
    let kernel = rig.kernel(COUNT, &count_spec())?;
    let (counter, copy) = (rig.upload(&[0])?, rig.upload(&[0])?);
    rig.run(|batch, _| {
        batch.count(kernel, counter, 1);
        batch.copy(counter, copy, 4);
    })?;
    drop(rig);
    let messages = validation.take();
    let names_it = |it: &String| it.contains("READ-AFTER-WRITE") && it.contains("uploaded");
    assert!(messages.iter().any(names_it), "{messages:?}");
    assert!(validation.messages().is_empty());
    Ok(())
}

#[test]
fn a_batch_is_recycled_when_full_and_replayed_while_pending() {
    in_every_mode(|rig| {
        let (kernel, counter) = (rig.kernel(COUNT, &count_spec())?, rig.upload(&[0])?);
        let (batch, fences) = (rig.batch(0)?, [rig.fence(0)?, rig.fence(0)?]);
        for _ in 0..5 {
            rig.record(batch, true, |batch, _| {
                for _ in 0..8 {
                    batch.count(kernel, counter, 1);
                    batch.barrier();
                }
            })?;
            fences.iter().try_for_each(|&fence| rig.submit(batch, fence, &[]))?;
            rig.wait(fences[1])?;
            assert!(rig.is_signalled(fences[0])?);
        }
        assert_eq!(rig.read::<u32>(counter, 1)?, [5 * 8 * 2]);
        Ok(())
    });
}

#[test]
fn timestamps_lie_between_two_calibrations_which_lie_on_the_hosts_clock() {
    in_every_mode(|rig| {
        let (kernel, counter) = (rig.kernel(COUNT, &count_spec())?, rig.upload(&[0])?);
        let (early_ns, before) = (rig.gpu.port().now_ns(), rig.gpu.calibrate().unwrap());
        rig.run(|batch, _| {
            batch.record(Command::ResetTimestamps { count: 2 });
            batch.record(Command::Timestamp { index: 0, end: false });
            batch.count(kernel, counter, 1000);
            batch.record(Command::Timestamp { index: 1, end: true });
        })?;
        let (after, late_ns) = (rig.gpu.calibrate().unwrap(), rig.gpu.port().now_ns());
        let mut ticks = |index| unsafe { rig.gpu.timestamp(&mut rig.batches[0].0, index) };
        assert!([before.ticks, ticks(0)?, ticks(1)? - 1, after.ticks].is_sorted());
        assert!([early_ns, before.host_ns, after.host_ns, late_ns].is_sorted());
        Ok(())
    });
}
