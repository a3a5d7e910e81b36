//! Mappings whose closures run outside the context's lock. The closures make the calls that another
//! thread might.

use super::prelude::*;
use crate::Faulty;

cases! {
    other_work_runs_during_an_unlocked_mapping [Memory],
    work_on_a_pinned_range_waits_under_either_policy [Memory],
    held_work_that_is_released_waits_for_an_unlocked_mapping [Memory],
    readers_share_a_pinned_range_and_a_writer_has_it_alone [Memory],
    a_pinned_buffer_can_be_freed [Memory],
    a_read_after_an_event_waits_for_it_and_gives_its_failure [Memory],
}

fn share<F: Fixture>(rig: &Rig<F>, policy: Policy) -> Checked<Shared<Faulty<F::Backend>>> {
    let config = Config::new(Limits::EMBEDDED).policy(policy).busy_timeout(Duration::ZERO);
    Ok(Shared::new(Context::new(rig.backend()?, config)?))
}

fn other_work_runs_during_an_unlocked_mapping(rig: &Rig<impl Fixture>) -> Checked {
    let shared = share(rig, Policy::Order)?;
    let mut gpu = shared.context();
    let ring = gpu.create_buffer(BufferDesc::upload(1024))?;
    let (slot, other_slot) = (ring.slice(..4), ring.slice(512..516));
    let other = gpu.map_write_unlocked(slot, |words| {
        words[0] = 1u32;
        let mut gpu = shared.context();
        gpu.on(MAIN).fill(other_slot, 2).and(gpu.on(MAIN).read_vec::<u32>(other_slot))
    })??;
    assert_eq!([gpu.on(MAIN).read_vec::<u32>(slot)?, other], [[1], [2]]);
    Ok(())
}

fn work_on_a_pinned_range_waits_under_either_policy(rig: &Rig<impl Fixture>) -> Checked {
    for policy in [Policy::Order, Policy::Explicit] {
        let shared = share(rig, policy)?;
        let mut gpu = shared.context();
        let (slot, frames) = (gpu.create_buffer(BufferDesc::upload(4))?, gpu.create_buffer(8)?);
        let list = gpu.create_list("copy", |list| list.copy(slot, frames.slice(4..)).map(drop))?;
        let stream = gpu.create_stream(StreamDesc::new())?;
        gpu.map_write_unlocked(slot, |words| -> Result<()> {
            let mut gpu = shared.context();
            for event in [gpu.on(MAIN).copy(slot, frames)?, gpu.on(stream).replay(list)?] {
                let error = failure(gpu.wait_timeout(event, BRIEFLY), Timeout);
                assert!(error.to_string().contains("mapping"), "{error}");
                assert_eq!(gpu.status(event)?, Status::Queued);
            }
            words[0] = 7u32;
            Ok(())
        })??;
        gpu.synchronize()?;
        assert_eq!(gpu.on(MAIN).read_vec::<u32>(frames)?, [7, 7]);
    }
    Ok(())
}

fn held_work_that_is_released_waits_for_an_unlocked_mapping(rig: &Rig<impl Fixture>) -> Checked {
    let shared = share(rig, Policy::Order)?;
    let mut gpu = shared.context();
    let (slot, frame) = (gpu.create_buffer(BufferDesc::upload(4))?, gpu.create_buffer(4)?);
    let gate = gpu.create_gate("input")?;
    let copied = gpu.on(MAIN).wait(gate).and(gpu.on(MAIN).copy(slot, frame))?;
    gpu.map_write_unlocked(slot, |words| -> Result<()> {
        shared.context().open_gate(gate)?;
        assert_eq!(shared.context().status(copied)?, Status::Queued);
        words[0] = 7u32;
        Ok(())
    })??;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(frame)?, [7]);
    Ok(())
}

fn readers_share_a_pinned_range_and_a_writer_has_it_alone(rig: &Rig<impl Fixture>) -> Checked {
    let shared = share(rig, Policy::Order)?;
    let slot = shared.context().create_buffer(BufferDesc::readback(4))?;
    let try_each = || {
        let mut gpu = shared.context();
        let tries = [
            gpu.map_read(slot, |_: &[u8]| ()),
            gpu.map_read_unlocked(slot, |_: &[u8]| ()),
            gpu.map_write(slot, |_: &mut [u8]| ()),
            gpu.map_write_unlocked(slot, |_: &mut [u8]| ()),
        ];
        tries.map(|it| it.err().map(|error| error.kind()))
    };
    let (mut gpu, busy) = (shared.context(), Some(Busy));
    assert_eq!(gpu.map_read_unlocked(slot, |_: &[u8]| try_each())?, [None, None, busy, busy]);
    assert_eq!(gpu.map_write_unlocked(slot, |_: &mut [u8]| try_each())?, [busy; 4]);
    failure(gpu.map_write_unlocked(slot.slice(..3), |_: &mut [u32]| ()), Invalid);
    assert_eq!(try_each(), [None; 4]);
    Ok(())
}

fn a_pinned_buffer_can_be_freed(rig: &Rig<impl Fixture>) -> Checked {
    let shared = share(rig, Policy::Order)?;
    let slot = shared.context().create_buffer(BufferDesc::upload(4))?;
    let left = shared.context().map_write_unlocked(slot, |bytes| {
        let mut gpu = shared.context();
        gpu.free(slot).map(|()| (gpu.trim(), bytes.fill(1u8), gpu.current_use().buffers).2)
    })??;
    assert_eq!((left, shared.context().current_use().buffers), (1, 0));
    Ok(())
}

fn a_read_after_an_event_waits_for_it_and_gives_its_failure(rig: &Rig<impl Fixture>) -> Checked {
    let shared = share(rig, Policy::Explicit)?;
    let mut gpu = shared.context();
    let slot = gpu.create_buffer(BufferDesc::readback(4))?;
    let first = gpu.on(MAIN).fill(slot, 1)?;
    assert_eq!(gpu.map_read_after(first, slot, <[u32]>::to_vec)?, [1]);
    let second = gpu.on(MAIN).fill(slot, 2)?;
    assert_eq!(gpu.map_read_unlocked_after(second, slot, <[u32]>::to_vec)?, [2]);
    let gate = gpu.create_gate("decoded")?;
    gpu.fail_gate(gate, 3)?;
    failure(gpu.map_read_after(gate, slot, <[u32]>::to_vec), Failed);
    failure(gpu.map_read_unlocked_after(gate, slot, <[u32]>::to_vec), Failed);
    Ok(())
}
