//! Programs that once showed a bug. Each runs on every profile and several seeds.

use tidegate::sim::{Profile, scenario::Scenario};
use tidegate::{BufferDesc, Context, ErrorKind, Limits, Sim, Stream};

fn holds(program: &str) {
    let scenario = Scenario::from_toml(&format!("version = 1\n{program}"), ".").unwrap();
    for (profile, seed) in Profile::basic().iter().flat_map(|it| (0..4).map(move |seed| (it, seed)))
    {
        let report = scenario.simulate_on(&Sim::builder().profile(profile.clone()).seed(seed));
        assert!(report.is_clean() && !report.racy, "{}, seed {seed}: {report}", profile.name);
    }
}

#[test]
fn a_new_buffer_reads_as_zero_although_its_stream_fails() {
    holds(
        r#"model = true
        limits = { preset = "embedded", buffers = 1 }
        streams = { a = {} }
        buffers = { old = 64 }
        steps = [
          { on = "a", do = "fill", buffer = "old", value = 7 },
          { do = "gate", gate = "g" },
          { on = "a", do = "wait", event = "g" },
          { do = "free", buffer = "old" },
          { on = "a", do = "allocate", buffer = "new", len = 64 },
          { do = "fail", gate = "g" },
        ]"#,
    );
}

#[test]
fn a_new_buffer_reads_as_zero_although_the_default_stream_fails_its_blocking_stream() {
    holds(
        r#"model = true
        limits = { preset = "embedded", buffers = 1 }
        streams = { a = { blocking = true } }
        buffers = { old = 64 }
        steps = [
          { on = "a", do = "fill", buffer = "old", value = 7 },
          { do = "gate", gate = "g" },
          { do = "wait", event = "g" },
          { do = "free", buffer = "old" },
          { on = "a", do = "allocate", buffer = "new", len = 64 },
          { do = "fail", gate = "g" },
        ]"#,
    );
}

#[test]
fn a_freed_buffer_is_zeroed_whole_although_a_smaller_one_takes_its_place() {
    holds(
        r#"model = true
        limits = { preset = "embedded", buffers = 2 }
        streams = { a = {} }
        buffers = { old = 64, out = 64 }
        steps = [
          { on = "a", do = "copy", from = "old", to = "out" },
          { do = "free", buffer = "old" },
          { on = "a", do = "allocate", buffer = "new", len = 32 },
          { on = "a", do = "expect", buffer = "out", offset = 56, u32 = [0, 0] },
        ]"#,
    );
}

#[test]
fn a_read_does_not_wait_for_held_work_on_the_bytes_beside_it() {
    holds(
        r#"streams = { a = {} }
        steps = [
          { do = "allocate", buffer = "x", len = 64, memory = "readback" },
          { do = "gate", gate = "g" },
          { on = "a", do = "wait", event = "g" },
          { on = "a", do = "fill", buffer = "x", offset = 8, len = 4, value = 7 },
          { do = "expect", buffer = "x", u32 = [0] },
          { do = "write", buffer = "x", u32 = [5] },
          { do = "expect", buffer = "x", u32 = [5] },
          { do = "open", gate = "g" },
          { on = "a", do = "expect", buffer = "x", u32 = [5, 0, 7] },
        ]"#,
    );
}

#[test]
fn work_that_a_recovered_stream_dropped_races_with_nothing() {
    holds(
        r#"model = true
        ordering = "explicit"
        streams = { a = {} }
        buffers = { x = 64 }
        steps = [
          { do = "gate", gate = "g" },
          { on = "a", do = "wait", event = "g" },
          { on = "a", do = "fill", buffer = "x", value = 7 },
          { do = "fail", gate = "g" },
          { on = "a", do = "recover" },
          { on = "a", do = "record", event = "e" },
          { do = "wait", event = "e" },
          { do = "expect", buffer = "x", u32 = [0] },
        ]"#,
    );
}

#[test]
fn a_refused_flush_leaves_no_host_write_behind() {
    for nth in 0..8 {
        holds(&format!(
            r#"model = true
            buffers = {{ x = 64 }}
            steps = [
              {{ do = "fault", kind = "failed-call", nth = {nth} }},
              {{ do = "write", buffer = "x", u32 = [1, 2] }},
              {{ do = "upload", buffer = "y", u32 = [3, 4] }},
            ]"#
        ));
    }
}

#[test]
fn the_only_block_serves_one_kind_of_memory_after_another() {
    let mut limits = Limits::EMBEDDED;
    limits.blocks = 1;
    let mut gpu = Context::new(Sim::seeded(0), limits).unwrap();
    let kinds = [BufferDesc::device(64), BufferDesc::upload(64)];
    for round in 0..4 {
        let buffer = gpu.create_buffer(kinds[round % 2]).unwrap();
        let refusal = gpu.create_buffer(kinds[1 - round % 2]).unwrap_err();
        assert_eq!((refusal.kind(), refusal.name()), (ErrorKind::Full, "blocks"));
        gpu.free(buffer).unwrap();
    }
}

#[test]
fn a_buffer_freed_behind_a_gate_is_not_taken_over_by_another_stream() {
    holds(
        r#"limits = { preset = "embedded" }
        streams = { a = {}, b = {} }
        buffers = { old = 131072 }
        steps = [
          { do = "gate", gate = "g" },
          { on = "a", do = "wait", event = "g" },
          { on = "a", do = "fill", buffer = "old", value = 7 },
          { do = "free", buffer = "old" },
          { on = "b", do = "allocate", buffer = "new", len = 131072 },
          { on = "b", do = "expect", buffer = "new", u32 = [0] },
          { do = "open", gate = "g" },
        ]"#,
    );
}

#[test]
fn writes_wait_for_staging_that_discarded_reads_once_held() {
    let mut limits = Limits::EMBEDDED;
    limits.staging_pieces = 4;
    let mut gpu = Context::new(Sim::seeded(0), limits).unwrap();
    let buffer = gpu.create_buffer(BufferDesc::device(4)).unwrap();
    for _ in 0..8 {
        let read = gpu.on(Stream::DEFAULT).read_async(buffer).unwrap();
        gpu.discard(read).unwrap();
        gpu.synchronize().unwrap();
    }
    let mut stream = gpu.on(Stream::DEFAULT);
    for value in 0..=20u32 {
        stream.write(buffer, &[value]).unwrap();
    }
    assert_eq!(stream.read_vec::<u32>(buffer).unwrap(), [20]);
}

#[test]
fn work_that_a_failure_drops_from_behind_a_closed_gate_races_with_nothing_later() {
    holds(
        r#"model = true
        ordering = "explicit"
        streams = { a = {} }
        buffers = { data = 64 }
        steps = [
          { do = "gate", gate = "failing" },
          { on = "a", do = "wait", event = "failing" },
          { do = "fail", gate = "failing" },
          { do = "gate", gate = "closed" },
          { on = "a", do = "wait", event = "closed" },
          { on = "a", do = "fill", buffer = "data", value = 1 },
          { on = "a", do = "recover" },
          { on = "a", do = "record", event = "recovered" },
          { do = "wait", event = "recovered" },
          { do = "fill", buffer = "data", value = 2 },
        ]"#,
    );
}

#[test]
fn a_recovered_stream_passes_on_order_while_a_gate_that_it_dropped_is_closed() {
    holds(
        r#"model = true
        ordering = "explicit"
        streams = { a = {}, b = {} }
        buffers = { data = 64 }
        steps = [
          { do = "gate", gate = "failing" },
          { on = "a", do = "wait", event = "failing" },
          { on = "a", do = "host-step", gate = "closed" },
          { do = "fail", gate = "failing" },
          { on = "a", do = "recover" },
          { on = "b", do = "fill", buffer = "data", value = 1 },
          { on = "b", do = "record", event = "filled" },
          { on = "a", do = "wait", event = "filled" },
          { on = "a", do = "record", event = "passed-on" },
          { do = "wait", event = "passed-on" },
          { do = "read", buffer = "data" },
          { on = "a", do = "sync" },
        ]"#,
    );
}

#[test]
fn an_uninitialized_buffer_needs_no_host_barrier_for_its_memorys_last_owner() {
    holds(
        r#"model = true
        limits = { preset = "embedded", commands = 4 }
        buffers = { old = 64 }
        steps = [
          { do = "write", buffer = "old", offset = 28, u32 = [1, 2, 3, 4, 5, 6, 7, 8] },
          { do = "free", buffer = "old" },
          { do = "gate", gate = "g" },
          { do = "wait", event = "g" },
          { do = "allocate", buffer = "new", len = 64, memory = "readback", uninitialized = true },
        ]"#,
    );
}

#[test]
fn an_event_that_a_lost_device_failed_may_expire() {
    holds(
        r#"model = true
        limits = { preset = "embedded", failures = 0 }
        streams = { a = { budget = 2 } }
        steps = [
          { do = "allocate", buffer = "data", len = 64 },
          { on = "a", do = "fill", buffer = "data", value = 7 },
          { do = "fault", kind = "device-loss" },
          { do = "destroy-stream", stream = "a" },
        ]"#,
    );
}

#[test]
fn a_free_stream_may_stall_when_held_work_has_the_last_memory() {
    let words = [7u32; 16];
    let program = format!(
        r#"version = 1
        model = true
        simulator = {{ seed = 41553, schedule = "pct:3:40" }}
        limits = {{ preset = "embedded", block_bytes = 256 }}
        streams = {{ free = {{ priority = -1, budget = 2 }} }}
        buffers = {{ a = 320, b = 64 }}
        steps = [
          {{ do = "allocate", buffer = "c", len = 64 }},
          {{ do = "fault", kind = "out-of-device-memory", one_in = 5 }},
          {{ do = "read", buffer = "a", offset = 200, len = 30 }},
          {{ do = "host-step", gate = "g" }},
          {{ do = "write", buffer = "c", u32 = {words:?} }},
          {{ do = "write", buffer = "c", offset = 39, u32 = [1, 2, 3] }},
          {{ on = "free", do = "write", buffer = "b", u32 = {words:?} }},
        ]"#
    );
    let report = Scenario::from_toml(&program, ".").unwrap().simulate();
    assert!(report.is_clean(), "{report}");
}

#[test]
fn a_racing_read_of_host_memory_may_stall_as_a_mapping_does() {
    let program = r#"version = 1
        model = true
        ordering = "explicit"
        streams = { reader = {} }
        steps = [
          { do = "allocate", buffer = "data", len = 64, memory = "upload" },
          { do = "gate", gate = "g" },
          { do = "wait", event = "g" },
          { do = "fill", buffer = "data", value = 7 },
          { on = "reader", do = "read", buffer = "data" },
        ]"#;
    let report = Scenario::from_toml(program, ".").unwrap().simulate();
    assert!(report.is_clean() && report.racy, "{report}");
}

#[test]
fn a_mapping_does_not_overtake_a_fill_whose_first_piece_has_run() {
    holds(
        r#"model = true
        limits = { preset = "embedded", batches_in_flight = 1 }
        streams = { a = { priority = 100, budget = 100 } }
        buffers = { odd = 258, other = 320 }
        steps = [
          { on = "a", do = "fill", buffer = "odd", value = 3459946875 },
          { do = "read", buffer = "odd", len = 72 },
          { do = "copy", from = "other", to = "other", from_offset = 160, len = 96 },
          { do = "allocate", buffer = "mapped", len = 320, memory = "upload" },
          { do = "gate", gate = "g" },
          { do = "write", buffer = "mapped", mapped = true, u32 = [1] },
        ]"#,
    );
}

#[test]
fn dropped_work_does_not_hide_the_waits_of_held_work() {
    holds(
        r#"model = true
        ordering = "explicit"
        streams = { a = {}, b = { blocking = true }, failed = { blocking = true } }
        buffers = { from = 512, to = 512 }
        steps = [
          { on = "a", do = "fill", buffer = "from", value = 7 },
          { on = "failed", do = "host-step", gate = "first" },
          { do = "fail", gate = "first" },
          { do = "gate", gate = "g" },
          { do = "wait", event = "g" },
          { on = "a", do = "record", event = "filled" },
          { do = "wait", event = "filled" },
          { on = "b", do = "copy", from = "from", to = "to" },
          { on = "failed", do = "host-step", gate = "second" },
          { do = "open", gate = "second" },
        ]"#,
    );
}

#[test]
fn a_write_that_a_lost_device_cuts_short_may_race() {
    // A piece is a quarter of the staging memory, and at most 8 MiB.
    for (staging_bytes, bytes) in [(1024, 512), (256 << 20, (8 << 20) + 4)] {
        let words = "7,".repeat(bytes / 4);
        let program = format!(
            r#"version = 1
            model = true
            ordering = "explicit"
            limits = {{ preset = "embedded", staging_bytes = {staging_bytes} }}
            streams = {{ a = {{}} }}
            buffers = {{ data = {bytes} }}
            steps = [
              {{ do = "copy", from = "data", to = "data", to_offset = 256, len = 52 }},
              {{ do = "fault", kind = "device-loss" }},
              {{ on = "a", do = "write", buffer = "data", u32 = [{words}] }},
            ]"#
        );
        let report = Scenario::from_toml(&program, ".").unwrap().simulate();
        assert!(report.is_clean() && report.racy, "{bytes} bytes: {report}");
    }
}

#[test]
fn a_free_stream_may_stall_when_held_work_has_the_last_block() {
    let reads = r#"{ on = "held", do = "read-image", image = "i" },"#.repeat(32);
    let program = format!(
        r#"version = 1
        model = true
        limits = {{ preset = "embedded", block_bytes = 256 }}
        streams = {{ held = {{}}, free = {{}} }}
        buffers = {{ odd = 258 }}
        steps = [
          {{ do = "gate", gate = "g" }},
          {{ on = "held", do = "wait", event = "g" }},
          {{ do = "create-image", image = "i", format = "R32Uint", extent = [4, 4, 4] }},
          {reads}
          {{ on = "free", do = "fill", buffer = "odd", value = 1954456298 }},
        ]"#
    );
    let report = Scenario::from_toml(&program, ".").unwrap().simulate();
    assert!(report.is_clean(), "{report}");
}

#[test]
fn a_program_too_large_for_the_model_is_refused_before_its_buffers_are_read() {
    let program = r#"version = 1
        model = true
        buffers = { huge = 4294967295 }
        steps = [{ do = "read", buffer = "huge" }]"#;
    let report = Scenario::from_toml(program, ".").unwrap().simulate();
    assert_eq!(report.refusal.map(|it| it.error.kind()), Some(ErrorKind::TooLarge));
}

#[test]
fn a_race_of_a_replay_is_the_programs_own() {
    let program = r#"version = 1
        ordering = "explicit"
        model = true
        limits = { preset = "embedded" }
        streams = { urgent = { priority = -1 } }
        buffers = { x = 128 }
        steps = [
          { do = "begin", list = "l" },
          { into = "l", do = "fill", buffer = "x", value = 1, offset = 36, len = 60 },
          { do = "end", list = "l" },
          { do = "replay", list = "l" },
          { on = "urgent", do = "replay", list = "l" },
        ]"#;
    let scenario = Scenario::from_toml(program, ".").unwrap();
    for seed in [35855].into_iter().chain(0..50) {
        let report = scenario.simulate_on(&Sim::builder().seed(seed));
        assert!(report.is_clean() && report.racy, "seed {seed}: {report}");
    }
}

#[test]
fn a_host_step_whose_own_submit_loses_the_device_leaves_nothing() {
    holds(
        r#"model = true
        limits = { preset = "embedded" }
        buffers = { x = 3 }
        steps = [
          { do = "create-stream", stream = "s", priority = 100, budget = 1 },
          { do = "fault", kind = "device-loss" },
          { do = "copy", from = "x", to = "x", to_offset = 1, len = 1 },
          { do = "notify" },
          { on = "s", do = "host-step", gate = "g" },
        ]"#,
    );
}

#[test]
fn a_dispatch_that_reaches_no_byte_counts_as_cancelled() {
    holds(
        r#"model = true
        streams = { s = {} }
        buffers = { x = 64 }
        steps = [
          { on = "s", do = "record", event = "before" },
          { on = "s", do = "dispatch", kernel = "count", bind = [{ buffer = "x", len = 0 }], addresses = "declared", groups = [2, 2, 1] },
          { on = "s", do = "record", event = "after" },
          { do = "cancel", after = "before", until = "after" },
        ]"#,
    );
}

#[test]
fn a_mapping_cannot_be_ended_in_another_context() -> tidegate::Result<()> {
    let open = || Context::new(Sim::seeded(0), Limits::EMBEDDED);
    let (mut ours, mut other) = (open()?, open()?);
    let buffer = ours.create_buffer(BufferDesc::upload(4))?;
    other.create_buffer(BufferDesc::upload(4))?;
    let (_, pin) = ours.pin(buffer.into(), tidegate::Access::Write)?;
    assert_eq!(other.unpin(pin).map_err(|error| error.kind()), Err(ErrorKind::StaleHandle));
    Ok(())
}
