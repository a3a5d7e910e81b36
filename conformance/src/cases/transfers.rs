//! Writes, reads, fills and copies of buffers, and the staging behind them.

use super::prelude::*;

cases! {
    copies_take_any_offsets_between_any_kinds_of_memory [Memory],
    a_fill_changes_exactly_its_bytes_at_any_alignment [Memory],
    five_bytes_are_filled_at_offset_3_of_a_new_buffer [Memory],
    a_transfer_larger_than_staging_goes_in_pieces [Memory],
    the_source_of_a_held_write_is_reusable_on_return [Memory],
    a_transfer_that_cannot_finish_is_refused_whole [Memory],
    strided_copies_move_rows_and_slices [Memory, StridedCopies],
    a_strided_copy_with_a_bad_pitch_or_extent_is_refused [Memory, StridedCopies],
    a_copy_to_another_context_keeps_the_order_of_both_streams [Memory],
    large_host_copies_use_a_transfer_queue_in_order [Memory, QueueWaits],
}

fn copies_take_any_offsets_between_any_kinds_of_memory(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (kinds, data) =
        ([BufferDesc::device, BufferDesc::upload, BufferDesc::readback], noise(1, 301));
    for (from, to) in kinds.into_iter().flat_map(|from| kinds.map(|to| (from, to))) {
        let (from, to) = (gpu.create_buffer(from(303))?, gpu.create_buffer(to(270))?);
        gpu.on(MAIN).write(from.slice(2..), &data)?;
        gpu.on(MAIN).copy(from.slice(5..266), to.slice(7..))?;
        assert_eq!(gpu.bytes(to)?, [&[0; 7], &data[3..264], &[0; 2]].concat());
        assert_eq!(gpu.on(MAIN).read_vec::<u8>(to.slice(9..12))?, data[5..8]);
    }
    Ok(())
}

fn a_fill_changes_exactly_its_bytes_at_any_alignment(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let ranges = (0..4).flat_map(|start| [1, 2, 3, 4, 5, 8, 11].map(|bytes| (start, bytes)));
    let mut expected = noise(2, 16 * 28);
    let buffer = gpu.on(MAIN).upload(&expected)?;
    for (row, (start, bytes)) in ranges.enumerate() {
        let range = 16 * row + start..16 * row + start + bytes;
        gpu.on(MAIN).fill(buffer.slice(range.start as u64..range.end as u64), 0x0403_0201)?;
        expected[range].iter_mut().zip((1..=4).cycle()).for_each(|(byte, value)| *byte = value);
    }
    assert_eq!(gpu.bytes(buffer)?, expected);
    Ok(())
}

fn five_bytes_are_filled_at_offset_3_of_a_new_buffer(rig: &Rig<impl Fixture>) -> Checked {
    // Every copy to or from the host goes to a transfer queue, where there is one.
    let mut gpu = rig.open_with(Config::new(Limits::EMBEDDED).transfer_queue_bytes(1))?;
    gpu.stream()?;
    let (seven, nine) = (gpu.create_buffer(7)?, gpu.create_buffer(9)?);
    assert_eq!(gpu.bytes(seven)?, [0; 7]);
    gpu.on(MAIN).fill(nine.slice(3..8), !0)?;
    assert_eq!(gpu.bytes(nine)?, [0, 0, 0, 255, 255, 255, 255, 255, 0]);
    Ok(())
}

fn a_transfer_larger_than_staging_goes_in_pieces(rig: &Rig<impl Fixture>) -> Checked {
    for pieces in [1, 64] {
        let limits = limits(|it| (it.staging_bytes, it.staging_pieces) = (1000, pieces));
        let mut gpu = rig.open_with(limits)?;
        let data = noise(3, 10_007);
        gpu.device.take_submitted();
        let buffer = gpu.on(MAIN).upload(&data)?;
        assert_eq!(gpu.bytes(buffer)?, data);
        let copies = commands(&gpu.device).into_iter().filter_map(|command| match command {
            Recorded::Copy(bytes) => Some(bytes),
            _ => None,
        });
        assert!(copies.clone().all(|bytes| bytes <= 1000) && copies.sum::<u64>() == 2 * 10_007);
        assert_eq!(gpu.current_use().staging_bytes, 0);
    }
    Ok(())
}

fn the_source_of_a_held_write_is_reusable_on_return(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (buffer, mut source) = (gpu.create_buffer(8)?, [1u32]);
    let gate = gpu.hold(MAIN)?;
    gpu.on(MAIN).write(buffer, &source)?;
    source[0] = 2;
    gpu.on(MAIN).write(buffer.slice(4..), &source)?;
    gpu.open_gate(gate)?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(buffer)?, [1, 2]);
    Ok(())
}

fn a_transfer_that_cannot_finish_is_refused_whole(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.staging_bytes = 1024))?;
    let buffer = gpu.words(&[7; 256])?;
    gpu.refuses(TooLarge, "staging_bytes is 1024", |gpu| gpu.on(MAIN).read_async(buffer));
    let half = buffer.buffer().slice(..512);
    let untaken = gpu.on(MAIN).read_async(half)?;
    gpu.refuses(Full, "staging_bytes is 1024, but 1280", |gpu| gpu.on(MAIN).read_async(half));
    gpu.discard(untaken)?;
    let gate = gpu.hold(MAIN)?;
    gpu.refuses(TooLarge, "staging_bytes is 1024", |gpu| gpu.on(MAIN).write(buffer, &[1u32; 256]));
    gpu.refuses(TooLarge, "staging_bytes is 1024", |gpu| gpu.on(MAIN).upload(&[1u32; 256]));
    gpu.open_gate(gate)?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(buffer)?, [7; 256]);
    Ok(())
}

fn strided_copies_move_rows_and_slices(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let data = noise(4, 2000);
    let from = gpu.on(MAIN).upload(&data)?;
    // Each side is an offset, a row pitch and a slice pitch.
    for (source, target, extent) in [
        ([3, 11, 0], [1, 7, 0], [5, 4, 1]),
        ([0, 8, 64], [5, 3, 12], [3, 4, 6]),
        ([2, 4, 16], [0, 4, 16], [4, 4, 3]),
        ([1, 5, 500], [0, 2, 200], [1, 100, 3]),
        ([1, 2, 500], [0, 3, 200], [1, 64, 2]),
        ([2, 4, 100], [9, 4, 50], [4, 10, 3]),
        ([0, 0, 0], [0, 0, 0], [4, 0, 2]),
    ] {
        let (to, mut expected) = (gpu.create_buffer(700)?, vec![0; 700]);
        let side = |buffer, [at, row, slice]: [u64; 3]| Strided::slices(buffer, at, row, slice);
        gpu.on(MAIN).transfer(Transfer::copy_strided(
            side(from, source),
            side(to, target),
            extent,
        ))?;
        for (y, z) in (0..extent[2]).flat_map(|z| (0..extent[1]).map(move |y| (y, z))) {
            let row = |[at, row, slice]: [u64; 3]| {
                let start = (at + y * row + z * slice) as usize;
                start..start + extent[0] as usize
            };
            expected[row(target)].copy_from_slice(&data[row(source)]);
        }
        assert_eq!(gpu.bytes(to)?, expected, "{extent:?}");
    }
    Ok(())
}

fn a_strided_copy_with_a_bad_pitch_or_extent_is_refused(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (from, to) = (gpu.create_buffer(64)?, gpu.create_buffer(64)?);
    for (pitch, extent, text) in [
        (3, [4, 2, 1], "a row pitch of 3 is less than a row of 4 bytes"),
        (8, [4, 2, 2], "a slice pitch of 0 is less than a slice of 12 bytes"),
        (32, [4, 3, 1], "reaches byte 68 of a buffer of 64 bytes"),
        (u64::MAX, [4, 3, 1], "of a buffer of 64 bytes"),
    ] {
        let [from, to] = [from, to].map(|buffer| Strided::rows(buffer, 0, pitch));
        let copy = Transfer::copy_strided(from, to, extent);
        gpu.refuses(Invalid, text, |gpu| gpu.on(MAIN).transfer(copy));
    }
    gpu.goes_on()
}

fn a_copy_to_another_context_keeps_the_order_of_both_streams(rig: &Rig<impl Fixture>) -> Checked {
    let (mut source, mut target) = (rig.open()?, rig.open()?);
    let (from, to) = (source.words(&[1, 2])?, target.words(&[0; 3])?);
    source.append(MAIN, from, 3).and(target.append(MAIN, to, 9))?;
    let copy = source.on(MAIN).copy_to_peer(from, &mut target.on(MAIN), to.buffer().slice(4..))?;
    source.append(MAIN, from, 8).and(target.append(MAIN, to, 4))?;
    assert_eq!(target.status(copy.event())?, Status::Queued);
    copy.finish(&mut source.context, &mut target.context)?;
    assert_eq!(target.on(MAIN).read_vec::<u32>(to)?, [94, 134, 234]);
    Ok(())
}

fn large_host_copies_use_a_transfer_queue_in_order(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(Config::new(Limits::EMBEDDED).transfer_queue_bytes(256))?;
    let queues = gpu.backend().queues().to_vec();
    require(queues.iter().any(|queue| !queue.compute), "a transfer queue")?;
    let computes = |batches: Vec<crate::Submitted>| -> Vec<bool> {
        batches.iter().map(|it| queues[it.queue as usize].compute).collect()
    };
    gpu.device.take_submitted();
    // With one stream there is nothing to overlap.
    gpu.on(MAIN).upload(&[1u32; 128])?;
    gpu.synchronize()?;
    assert_eq!(computes(gpu.device.take_submitted()), [true]);

    gpu.stream()?;
    let buffer = gpu.on(MAIN).upload(&[1u32; 128])?;
    gpu.append(MAIN, buffer, 2)?;
    gpu.on(MAIN).write(buffer.slice(256..), &[3u32; 64])?;
    gpu.append(MAIN, buffer, 4)?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(buffer)?, [[124; 64], [34; 64]].concat());
    assert_eq!(computes(gpu.device.take_submitted()), [false, true, false, true, false]);
    Ok(())
}
