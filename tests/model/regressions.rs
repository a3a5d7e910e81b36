//! Programs that once showed a bug. Each runs on every profile and several seeds.

use tidegate::Sim;
use tidegate::sim::{Profile, scenario::Scenario};

fn holds(program: &str) {
    let scenario = Scenario::from_toml(&format!("version = 1\n{program}"), ".").unwrap();
    for (profile, seed) in Profile::all().iter().flat_map(|it| (0..4).map(move |seed| (it, seed))) {
        let report = scenario.simulate(&Sim::builder().profile(profile.clone()).seed(seed));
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
