//! Calls that break the contract of `Backend` are refused by name; the nearest legal call is not.
#![allow(clippy::undocumented_unsafe_blocks, reason = "see the rig")]

use crate::rig::*;
use tidegate_core::backend::{Backend, BatchDesc, Command, ImageRegion, Submission};
use tidegate_core::{Access, Feature, Format, ImageDesc, Result};
use tidegate_sim::{FindingKind, Profile};

/// `call` gets `values[0]` in the faulty case and `values[1]` in the repaired one.
#[track_caller]
fn refuses(rule: &str, values: [u64; 2], call: impl Fn(&mut Rig, u64) -> Result<()>) {
    let finding = twins(FindingKind::Contract, |rig, repaired| {
        let error = call(rig, values[usize::from(repaired)]).err();
        assert_eq!(
            error.map(|error| error.to_string().contains(rule)),
            (!repaired).then_some(true)
        );
    });
    assert!(finding.message.contains(rule), "{finding}");
}

fn record(rig: &mut Rig, queue: u64, steps: Vec<Step<'_>>) -> Result<()> {
    rig.try_submit(queue as u32, &[], steps).map(drop)
}

#[test]
fn buffers_and_blocks() {
    let create = |rig: &mut Rig, bytes| unsafe { rig.sim.create_buffer(bytes) }.map(drop);
    refuses("the size is zero", [0, 4], create);
    refuses("the size 6 is not a multiple of 4", [6, 8], create);
    refuses("past max_allocation_bytes", [(4 << 30) + 4, 4 << 30], create);
    refuses("no such type", [4, 3], |rig, index| {
        unsafe { rig.sim.allocate(index as u32, 4) }.map(drop)
    });
    let bind = |rig: &mut Rig, offset| {
        let block = rig.buffer(DEVICE, 64).memory;
        let (mut buffer, _) = unsafe { rig.sim.create_buffer(16) }?;
        unsafe { rig.sim.bind_buffer(&mut buffer, &block, offset) }
    };
    refuses("the offset 8 is not a multiple of 16", [8, 16], bind);
    refuses("16 bytes at offset 64 do not fit in 64", [64, 48], bind);
    refuses("the end 65 is not a multiple of 64", [65, 80], |rig, end| {
        let x = rig.buffer(NON_COHERENT, 80);
        unsafe { rig.sim.flush(&x.memory, 0..end) }
    });
}

#[test]
fn fills_and_copies() {
    let fill_to = |rig: &mut Rig, end| {
        let x = rig.buffer(DEVICE, 64);
        record(rig, 0, vec![fill(&x, 4..end, 1)])
    };
    refuses("the size is zero", [4, 8], fill_to);
    refuses("the fill's size 5 is not a multiple of 4", [9, 8], fill_to);
    refuses("do not fit in 64", [68, 64], fill_to);
    refuses("overlap", [7, 8], |rig, start| {
        let x = rig.buffer(DEVICE, 64);
        record(rig, 0, vec![copy(&x, start..start + 8, &x)])
    });
}

#[test]
fn dispatches() {
    let dispatch = |rig: &mut Rig, queue, offset, bindings: u64| {
        let (x, kernel) = (rig.buffer(DEVICE, 64), rig.kernel("nothing", 1));
        let bindings = vec![(&x, offset..64, Access::Read); bindings as usize];
        record(rig, queue, vec![Step::Run("run", &kernel, bindings)])
    };
    refuses("a transfer queue only", [2, 1], |rig, queue| dispatch(rig, queue, 0, 1));
    refuses("offset 2 is not a multiple of 16", [2, 16], |rig, offset| dispatch(rig, 0, offset, 1));
    refuses("fewer bindings", [0, 1], |rig, count| dispatch(rig, 0, 0, count));
    refuses("more bindings", [2, 1], |rig, count| {
        // Where there are device addresses, further ranges are those reached by address.
        let mut profile = Profile::discrete();
        profile.info.features = profile.info.features.without(Feature::DeviceAddresses);
        *rig = Rig::new(&settings().profile(profile));
        dispatch(rig, 0, 0, count)
    });
    refuses("past max_storage_buffers", [1025, 1024], |rig, count| {
        rig.try_kernel("nothing", count as u16).map(drop)
    });
    refuses("past max_groups on axis y", [65_536, 65_535], |rig, groups| {
        let (x, kernel) = (rig.buffer(COHERENT, 64), rig.kernel("nothing", 1));
        rig.write(&x, &[1, groups as u32, 1]);
        rig.run(vec![Step::RunIndirect(&kernel, &x, (&x, 0..64, Access::Read))]);
        rig.sim.verdict()
    });
}

#[test]
fn images_and_timestamps() {
    let read = |rig: &mut Rig, initialize: u64, width: u64| {
        let (image, x) =
            (rig.image(ImageDesc::new_2d(Format::R32Uint, [4, 4])), rig.buffer(DEVICE, 64));
        let region = ImageRegion { origin: [1, 0, 0], extent: [width as u32, 1, 1] };
        let mut steps = Vec::from_iter(
            (initialize == 1).then_some(Step::Do("new", Command::InitializeImage(&image))),
        );
        steps.extend([
            BARRIER,
            Step::Do(
                "read",
                Command::CopyFromImage { from: &image, region, to: &x.raw, offset: 0 },
            ),
        ]);
        record(rig, 0, steps).and(rig.sim.verdict())
    };
    refuses("before it is initialized", [0, 1], |rig, initialize| read(rig, initialize, 3));
    refuses("reaches past the image", [4, 3], |rig, width| read(rig, 1, width));
    refuses("timestamp 1 is written without a reset", [1, 2], |rig, count| {
        let reset = Step::Do("reset", Command::ResetTimestamps { count: count as u32 });
        rig.run(vec![reset, Step::Do("time", Command::Timestamp { index: 1, end: true })]);
        rig.sim.verdict()
    });
}

#[test]
fn submissions() {
    let submit = |rig: &mut Rig, batch_queue: u64, fence_queue: u64, value| {
        let batch = rig.record(BatchDesc::new(batch_queue as u32, 0, 0, 0), false, vec![])?;
        let mut fence = rig.fence(fence_queue as u32)?;
        unsafe { rig.sim.submit(&batch, &mut fence, &Submission::new(0, value, &[])) }
    };
    refuses("another queue family", [1, 0], |rig, queue| submit(rig, queue, 0, 1));
    refuses("made for another queue", [1, 0], |rig, queue| submit(rig, 0, queue, 1));
    refuses("no such queue", [3, 0], |rig, queue| submit(rig, queue, 0, 1));
    refuses("not the next", [2, 1], |rig, value| submit(rig, 0, 0, value));
    refuses("no usable recording", [0, 1], |rig, reusable| {
        let batch = rig.record(BatchDesc::new(0, 0, 0, 0), reusable == 1, vec![])?;
        let mut fences = [rig.fence(0)?, rig.fence(0)?];
        fences.iter_mut().try_for_each(|fence| rig.submit_with(0, &[], &batch, fence))
    });
}

#[test]
fn lifetimes_and_owners() {
    refuses("was dropped first", [0, 1], |rig, keep| {
        let Kernel { raw, module } = rig.kernel("nothing", 0);
        let _kept = (keep == 1).then_some(module);
        unsafe { rig.sim.destroy_kernel(raw) };
        rig.sim.verdict()
    });
    refuses("belongs to another device", [1, 0], |rig, which| {
        let mut other = Rig::new(&settings());
        let buffers = [rig.buffer(DEVICE, 64), other.buffer(DEVICE, 64)];
        record(rig, 0, vec![fill(&buffers[which as usize], 0..64, 1)])
    });
}

#[test]
fn a_feature_that_the_profile_lacks() {
    let mut rig = Rig::new(&settings().profile(Profile::minimum()));
    let reset = Step::Do("reset", Command::ResetTimestamps { count: 1 });
    let error = record(&mut rig, 0, vec![reset]).unwrap_err();
    assert!(error.to_string().contains("the device lacks the feature Timestamps"), "{error}");
}
