//! Each buffer command gives the right bytes, and a missing barrier is reported.

use crate::rig::{COUNT, Rig, count_spec, in_every_mode};
use tidegate_core::backend::{Backend, Command, Grid, KernelSpec, Pitched, Port};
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
fn barriers_order_a_fill_a_kernel_an_indirect_dispatch_and_a_copy() {
    in_every_mode(|rig| {
        let kernel = rig.kernel(COUNT, &count_spec())?;
        let (grid, counter, copy) = (rig.upload(&[0; 3])?, rig.upload(&[0])?, rig.upload(&[0])?);
        rig.run(|batch, objects| {
            batch.fill(grid, 12, 2);
            batch.barrier();
            batch.count(kernel, grid, 3);
            batch.barrier();
            let (groups, bound) = (objects.buffer(grid), objects.whole(counter, 4));
            batch.dispatch(kernel, Grid::Indirect(groups, 0), &1u32.to_ne_bytes(), [bound]);
            batch.barrier();
            batch.copy(counter, copy, 4);
            batch.fill(grid, 12, 0);
        })?;
        assert_eq!(rig.read::<u32>(copy, 1)?, [5 * 2 * 2]);
        Ok(())
    });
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
fn a_strided_copy_moves_its_rows_and_nothing_else() {
    let pitched = |offset, row_pitch, slice_pitch| Pitched { offset, row_pitch, slice_pitch };
    let source: Vec<u8> = (0..1200u32).map(|index| (index % 251) as u8 + 1).collect();
    in_every_mode(|rig| {
        for (from_rows, to_rows, extent) in [
            (pitched(1, 5, 500), pitched(7, 3, 300), [3, 70, 2]),
            (pitched(1, 2, 500), pitched(0, 3, 200), [1, 64, 2]),
            (pitched(2, 4, 100), pitched(9, 4, 50), [4, 10, 3]),
        ] {
            let (from, to) = (rig.upload(&source)?, rig.upload(&[0u8; 600])?);
            rig.run(|batch, objects| {
                let (from, to) = (objects.buffer(from), objects.buffer(to));
                batch.record(Command::CopyStrided { from, from_rows, to, to_rows, extent });
            })?;
            let mut expected = [0; 600];
            let [width, rows, _] = extent;
            for index in 0..extent.iter().product() {
                let (x, y, z) = (index % width, index / width % rows, index / width / rows);
                let at =
                    |it: Pitched| (it.offset + x + y * it.row_pitch + z * it.slice_pitch) as usize;
                expected[at(to_rows)] = source[at(from_rows)];
            }
            assert_eq!(rig.read::<u8>(to, 600)?, expected);
        }
        Ok(())
    });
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
