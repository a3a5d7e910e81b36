//! The life of buffers: zeroing, mapping, importing, freeing and reuse.

use super::prelude::*;
use tidegate_core::backend::Barrier;

cases! {
    a_new_buffer_of_any_kind_reads_as_zero_on_used_memory [Memory],
    only_a_whole_write_cancels_the_zeroing [Memory],
    a_buffer_freed_in_use_is_held_until_the_device_is_done,
    freed_buffers_are_released_on_a_stream_that_is_never_idle,
    writes_to_the_bytes_of_a_freed_buffer_are_ordered [Memory],
    allocation_in_stream_order_takes_over_only_its_own_freed_buffers [Memory],
    a_new_buffer_is_zeroed_whole_although_a_smaller_one_follows_it [Memory],
    rounds_of_allocate_upload_dispatch_and_free_take_constant_memory [Memory],
    trim_gives_empty_blocks_back_and_use_can_be_read [Memory],
    a_host_read_follows_a_host_barrier [Memory],
    five_mapped_bytes_spare_a_neighbour_in_flight [Memory],
    a_range_that_the_device_uses_cannot_be_mapped [Memory],
    input_can_be_mapped_before_its_gate_opens [Memory],
    imported_memory_is_used_without_a_copy [HostImport],
    read_only_or_unaligned_imports_are_guarded [HostImport],
}

const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Upload, MemoryKind::Readback];

fn a_new_buffer_of_any_kind_reads_as_zero_on_used_memory(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    for (kind, bytes) in KINDS.into_iter().flat_map(|kind| [4096, 7, 1, 1000].map(|n| (kind, n))) {
        let buffer = gpu.create_buffer(BufferDesc::new(kind, bytes))?;
        assert_eq!(gpu.bytes(buffer)?, vec![0; bytes as usize], "{kind:?}");
        gpu.on(MAIN).fill(buffer, !0)?;
        gpu.free(buffer).and(gpu.synchronize())?;
    }
    Ok(())
}

fn only_a_whole_write_cancels_the_zeroing(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let whole = BufferDesc::device(8);
    for (desc, written, fills) in [(whole, 2, 0), (whole, 1, 1), (whole.uninitialized(), 1, 0)] {
        let buffer = gpu.create_buffer(desc)?;
        gpu.device.take_submitted();
        gpu.on(MAIN).write(buffer, &[7u32; 2][..written])?;
        assert_eq!(gpu.get(buffer)?, 7);
        let zeroing = commands(&gpu.device).into_iter().filter(|c| *c == Recorded::Fill(0, 8));
        assert_eq!(zeroing.count(), fills);
    }
    Ok(())
}

fn a_buffer_freed_in_use_is_held_until_the_device_is_done(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    let held_bytes = gpu.memory_use().allocated_bytes;
    gpu.device.pause();
    let event = gpu.count(MAIN, word)?;
    gpu.free(word.buffer())?;
    failure(gpu.wait_timeout(event, BRIEFLY), Timeout);
    gpu.trim();
    assert_eq!((gpu.device.live().buffers, gpu.memory_use().allocated_bytes), (1, held_bytes));
    gpu.device.resume();
    gpu.wait(event)?;
    assert_eq!((gpu.device.live().buffers, gpu.memory_use().allocated_bytes), (0, 0));
    Ok(())
}

fn freed_buffers_are_released_on_a_stream_that_is_never_idle(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let stream = gpu.stream()?;
    let mut gate = gpu.hold(stream)?;
    for _ in 0..10 {
        let word = gpu.word()?;
        let event = gpu.count(stream, word)?;
        gpu.free(word.buffer())?;
        let previous = std::mem::replace(&mut gate, gpu.hold(stream)?);
        assert_eq!(gpu.device.live().buffers, 1);
        gpu.open_gate(previous).and(gpu.wait(event))?;
        assert_eq!((gpu.device.live().buffers, gpu.on(stream).is_idle()?), (0, false));
    }
    Ok(())
}

/// A context whose device buffers get exactly one block, which holds one large buffer.
fn cramped(policy: Policy) -> Config {
    Config::new(Limits::EMBEDDED).policy(policy).reserve(Reserve::new(LARGE + 8192, 4096, 4096))
}

const LARGE: u64 = 1 << 16;

fn writes_to_the_bytes_of_a_freed_buffer_are_ordered(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(cramped(Policy::Explicit))?;
    let streams = [gpu.stream()?, gpu.stream()?];
    for (writer, successor) in [(0, 0), (0, 1)].map(|(a, b)| (streams[a], streams[b])) {
        let x = gpu.create_buffer(LARGE)?;
        gpu.on(writer).fill(x, 1)?;
        gpu.free(x)?;
        let y = gpu.on(successor).alloc(LARGE)?;
        gpu.on(successor).fill(y.slice(4..), 2)?;
        assert_eq!(gpu.on(successor).read_vec::<u32>(y.slice(..12))?, [0, 2, 2]);
        gpu.free(y).and(gpu.synchronize())?;
    }
    Ok(())
}

fn allocation_in_stream_order_takes_over_only_its_own_freed_buffers(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open_with(cramped(Policy::Explicit).busy_timeout(Duration::ZERO))?;
    let (own, other, kept) = (gpu.stream()?, gpu.stream()?, gpu.word()?);
    gpu.device.pause();
    let x = gpu.on(own).alloc(LARGE)?;
    gpu.on(own).fill(x, 1)?;
    gpu.on(own).copy(x.slice(..4), kept)?;
    gpu.on(own).free(x)?;
    failure(gpu.on(other).alloc(LARGE), Busy);
    let y = gpu.on(own).alloc(LARGE - 4)?;
    assert_eq!(gpu.buffer_bytes(y)?, LARGE - 4);
    failure(gpu.buffer_bytes(x), StaleHandle);
    // Even under this policy: the program cannot know of the buffer's past.
    gpu.append(other, y.slice(..4), 5)?;
    gpu.device.resume();
    assert_eq!(gpu.on(other).read_vec::<u32>(y.slice(..8))?, [5, 0]);
    gpu.synchronize()?;
    assert_eq!(gpu.get(kept)?, 1);
    Ok(())
}

fn a_new_buffer_is_zeroed_whole_although_a_smaller_one_follows_it(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open_with(cramped(Policy::Order))?;
    let (kept, dirty) = (gpu.words(&[9])?, gpu.create_buffer(LARGE)?);
    gpu.on(MAIN).fill(dirty, !0)?;
    gpu.free(dirty).and(gpu.synchronize())?;
    let x = gpu.create_buffer(LARGE)?;
    gpu.on(MAIN).copy(x.slice(LARGE - 4..), kept)?;
    gpu.free(x)?;
    gpu.on(MAIN).alloc(LARGE / 2)?;
    assert_eq!(gpu.get(kept)?, 0);
    Ok(())
}

fn rounds_of_allocate_upload_dispatch_and_free_take_constant_memory(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open_with(limits(|it| (it.buffers, it.commands) = (16, 32)))?;
    let (total, rounds) = (gpu.word()?, rig.rounds(1_000_000));
    let (reserved, allocations) =
        (gpu.memory_use().reserved_bytes, gpu.device.calls(Call::Allocate));
    for round in 0..rounds {
        let term = gpu.create_buffer(4)?;
        gpu.on(MAIN).write(term, &[round])?;
        let add_twice = gpu.summing([term.into(), term.into(), total, total])?;
        gpu.on(MAIN).dispatch(&add_twice)?;
        gpu.free(term)?;
    }
    assert_eq!(gpu.memory_use().peak_reserved_bytes, reserved);
    assert_eq!(gpu.device.calls(Call::Allocate), allocations);
    assert_eq!(gpu.get(total)?, rounds.wrapping_mul(rounds - 1));
    Ok(())
}

fn trim_gives_empty_blocks_back_and_use_can_be_read(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let buffers = (0..100).map(|_| gpu.create_buffer(1 << 14)).collect::<Result<Vec<_>>>()?;
    let used = gpu.memory_use();
    assert!(used.allocated_bytes >= 100 << 14 && used.reserved_bytes >= used.allocated_bytes);
    assert!(gpu.device.live().blocks < 10, "buffers share blocks");
    assert!(used.budget.is_none_or(|budget| budget.budget_bytes > 0));
    assert_eq!(gpu.trim(), 0);
    buffers.into_iter().try_for_each(|buffer| gpu.free(buffer))?;
    assert_eq!((gpu.trim(), gpu.device.live().blocks), (used.reserved_bytes, 0));
    let now = gpu.memory_use();
    assert_eq!((now.reserved_bytes, now.peak_allocated_bytes), (0, used.allocated_bytes));
    gpu.goes_on()
}

fn a_host_read_follows_a_host_barrier(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.create_buffer(BufferDesc::readback(4))?;
    let count = gpu.counting(word.into(), [1; 3])?;
    let list = gpu.create_list("count", |list| list.dispatch(&count).map(drop))?;
    gpu.device.take_submitted();
    for total in [1, 2] {
        if total == 1 { gpu.on(MAIN).dispatch(&count) } else { gpu.on(MAIN).replay(list) }?;
        gpu.synchronize()?;
        let expected = [Recorded::Dispatch("count"), Recorded::Barrier(Barrier::Host)];
        assert!(commands(&gpu.device).ends_with(&expected));
        assert_eq!(gpu.map_read(word, <[u32]>::to_vec)?, [total]);
    }
    Ok(())
}

fn five_mapped_bytes_spare_a_neighbour_in_flight(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    for desc in [BufferDesc::upload(12), BufferDesc::readback(12)] {
        let [before, mapped, after] = [(); 3].map(|()| gpu.create_buffer(desc));
        let (neighbours, mapped) = ([before?, after?], mapped?);
        gpu.on(MAIN).fill(mapped, 0x0101_0101).and(gpu.synchronize())?;
        gpu.device.pause();
        neighbours.iter().try_for_each(|&buffer| gpu.append(MAIN, buffer, 7).map(drop))?;
        gpu.flush()?;
        gpu.map_write(mapped.slice(3..8), |bytes: &mut [u8]| bytes.fill(2))?;
        gpu.device.resume();
        let copy = gpu.create_buffer(12)?;
        gpu.on(MAIN).copy(mapped, copy)?;
        assert_eq!(gpu.bytes(copy)?, [1, 1, 1, 2, 2, 2, 2, 2, 1, 1, 1, 1]);
        for buffer in neighbours {
            assert_eq!(gpu.map_read(buffer, <[u32]>::to_vec)?, [7; 3]);
        }
    }
    Ok(())
}

fn a_range_that_the_device_uses_cannot_be_mapped(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(Config::new(Limits::EMBEDDED).busy_timeout(BRIEFLY))?;
    let (mapped, device) = (gpu.create_buffer(BufferDesc::upload(4096))?, gpu.word()?);
    let (read, written, idle) = (mapped.slice(..4), mapped.slice(1024..1028), mapped.slice(2048..));
    gpu.refuses(Invalid, "can be mapped", |gpu| gpu.map_read(device, <[u8]>::len));
    gpu.refuses(Invalid, "values of 4 bytes", |gpu| gpu.map_read(mapped.slice(..6), <[u32]>::len));
    gpu.device.pause();
    gpu.on(MAIN).copy(read, device).and(gpu.count(MAIN, written))?;
    assert_eq!(failure(gpu.map_read(written, <[u8]>::len), Busy).name(), "count");
    assert_eq!(failure(gpu.map_write(read, |_: &mut [u8]| ()), Busy).name(), "copy");
    gpu.map_read(read, <[u8]>::len)?;
    gpu.map_write(idle, |bytes: &mut [u8]| bytes.fill(1))?;
    gpu.device.resume();
    gpu.synchronize()?;
    assert_eq!(gpu.map_read(written, <[u32]>::to_vec)?, [1]);
    Ok(())
}

fn input_can_be_mapped_before_its_gate_opens(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.create_buffer(BufferDesc::upload(4))?;
    let gate = gpu.hold(MAIN)?;
    gpu.append(MAIN, word, 2)?;
    gpu.map_write(word, |words| words.copy_from_slice(&[4u32]))?;
    gpu.refuses(Stalled, "latch", |gpu| gpu.map_read(word, <[u32]>::to_vec));
    gpu.open_gate(gate)?;
    assert_eq!(gpu.map_read(word, <[u32]>::to_vec)?, [42]);
    Ok(())
}

fn imported_memory_is_used_without_a_copy(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let memory = gpu.importable(4);
    // SAFETY: the memory is aligned and outlives the context, and no command uses it yet.
    let buffer = unsafe {
        memory.cast::<u32>().write(4);
        gpu.import_raw(memory, true)?
    };
    gpu.append(MAIN, buffer.slice(..4), 2)?;
    let mapped = gpu.map_read(buffer.slice(..4), |words: &[u32]| (words.as_ptr(), words[0]))?;
    assert_eq!(mapped, (memory.as_ptr().cast_const().cast(), 42));
    gpu.free(buffer)?;
    // SAFETY: the buffer is gone.
    assert_eq!((unsafe { memory.cast::<u32>().read() }, gpu.device.live().blocks), (42, 0));
    Ok(())
}

fn read_only_or_unaligned_imports_are_guarded(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (memory, word, unit) = (gpu.importable(4), gpu.word()?, gpu.info().import_alignment);
    let short = std::ptr::NonNull::slice_from_raw_parts(memory.cast(), unit as usize - 1);
    // SAFETY: the memory is aligned and outlives the context, and no command uses it yet.
    let constant = unsafe {
        gpu.refuses(Invalid, &format!("units of {unit} bytes"), |gpu| gpu.import_raw(short, true));
        memory.cast::<u32>().write(14);
        gpu.import_raw(memory, false)?.slice(..4)
    };
    let count = gpu.counting(constant, [1; 3])?;
    gpu.refuses(Invalid, "read-only", |gpu| gpu.on(MAIN).dispatch(&count));
    gpu.refuses(Invalid, "read-only", |gpu| gpu.on(MAIN).copy(word, constant));
    gpu.refuses(Invalid, "read-only", |gpu| gpu.map_write(constant, |_: &mut [u8]| ()));
    let triple = gpu.summing([constant, constant, constant, word])?;
    gpu.on(MAIN).dispatch(&triple)?;
    assert_eq!(gpu.get(word)?, 42);
    Ok(())
}
