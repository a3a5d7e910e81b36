//! Host code that is right only while nothing fails, or while work ends in the usual order.

use crate::{Mistake, open};
use std::time::Duration;
use tidegate::sim::FindingKind;
use tidegate::sim::testkit::{Outcome, Search};
use tidegate::{BufferDesc, Context, Sim, Status, Stream, StreamDesc};

pub const FORGOTTEN_GATE: Mistake = Mistake {
    name: "forgotten-gate",
    program: forgotten_gate,
    search: Search::Mixed,
    report: (FindingKind::Stall, "input decoded"),
    repair: "open or fail the gate on every path.",
};

/// The shortcut for an empty packet skips the line that opens the gate.
fn forgotten_gate(sim: Sim, repaired: bool) -> Outcome {
    let mut gpu = open(sim)?;
    let input = gpu.create_buffer(BufferDesc::upload(4))?;
    let output = gpu.create_buffer(BufferDesc::device(4))?;
    for packet in [Some(5u32), None] {
        let decoded = gpu.create_gate("input decoded")?;
        gpu.on(Stream::DEFAULT).wait(decoded)?;
        gpu.on(Stream::DEFAULT).copy(input, output)?;
        if let Some(value) = packet {
            gpu.map_write(input, |words: &mut [u32]| words.fill(value))?;
            gpu.open_gate(decoded)?;
        } else if repaired {
            gpu.open_gate(decoded)?;
        }
        assert_eq!(gpu.on(Stream::DEFAULT).read_vec::<u32>(output)?, [5]);
    }
    Ok(())
}

pub const ENDLESS_POLL: Mistake = Mistake {
    name: "endless-poll",
    program: endless_poll,
    search: Search::Mixed,
    report: (FindingKind::Stall, "it polls for work that has failed"),
    repair: "end the loop on `Status::Failed` too.",
};

/// The loop waits for the work to complete, but work that has failed never does.
fn endless_poll(sim: Sim, repaired: bool) -> Outcome {
    let mut gpu = open(sim)?;
    let output = gpu.create_buffer(BufferDesc::device(4))?;
    let request = gpu.create_gate("request")?;
    gpu.on(Stream::DEFAULT).wait(request)?;
    let work = gpu.on(Stream::DEFAULT).fill(output, 1)?;
    gpu.fail_gate(request, -1)?;
    loop {
        match gpu.status(work)? {
            Status::Complete => return Err("cancelled work has run".into()),
            Status::Failed(_) if repaired => return Ok(()),
            _ => std::hint::spin_loop(),
        }
    }
}

pub const COMPLETION_ORDER: Mistake = Mistake {
    name: "completion-order",
    program: completion_order,
    search: Search::Mixed,
    report: (FindingKind::Error, "the tiles came out as [2, 1]"),
    repair: "put each result in its own place, whenever it arrives.",
};

/// The host appends tiles as they finish, which is nearly always the order that they started in.
fn completion_order(sim: Sim, repaired: bool) -> Outcome {
    let mut gpu = open(sim)?;
    let mut pending = Vec::new();
    for tile in 0..2 {
        // Streams of different priority take different queues, where a device has several.
        let stream = gpu.create_stream(StreamDesc::new().priority(-(tile as i32)))?;
        let pixels = gpu.create_buffer(BufferDesc::readback(4))?;
        pending.push((gpu.on(stream).fill(pixels, tile as u32 + 1)?, tile, pixels));
        gpu.flush()?;
    }
    let mut picture = [0; 2];
    for arrival in 0..2 {
        let events: Vec<_> = pending.iter().map(|&(event, ..)| event).collect();
        let (position, status) = gpu.wait_any(&events, Duration::MAX)?;
        status?;
        let (_, tile, pixels) = pending.remove(position);
        let place = if repaired { tile } else { arrival };
        picture[place] = gpu.map_read(pixels, |words: &[u32]| words[0])?;
    }
    match picture {
        [1, 2] => Ok(()),
        _ => Err(format!("the tiles came out as {picture:?}").into()),
    }
}

pub const LEAK_ON_ERROR: Mistake = Mistake {
    name: "leak-on-error",
    program: leak_on_error,
    search: Search::Faults,
    report: (FindingKind::Leak, "labelled `scratch`"),
    repair: "free the buffer before passing the error on, or hold it in an `Owned`.",
};

/// A service keeps its context, so each request that fails at `?` loses a buffer.
fn leak_on_error(sim: Sim, repaired: bool) -> Outcome {
    let serve = |gpu: &mut Context<Sim>| -> tidegate::Result<Vec<u32>> {
        let scratch = gpu.create_buffer(BufferDesc::device(8).label("scratch"))?;
        let mut stream = gpu.on(Stream::DEFAULT);
        let reply = stream.fill(scratch, 9).and_then(|_| stream.read_vec(scratch));
        let reply = if repaired { reply } else { Ok(reply?) };
        gpu.free(scratch)?;
        reply
    };
    assert_eq!(serve(&mut open(sim)?)?, [9, 9]);
    Ok(())
}
