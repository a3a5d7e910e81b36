//! The timeline is valid JSON that a viewer can draw, and its times hold on any device.

use crate::{Gpu, open};
use serde_json::Value;
use tidegate::{
    Context, Limits, ProfileEntry, Result, Sim, Stream, StreamDesc, Timing, write_chrome_trace,
};

fn events(trace: &str, phase: &str) -> Vec<Value> {
    let trace: Value = serde_json::from_str(trace).unwrap();
    let all = trace["traceEvents"].as_array().unwrap().iter();
    all.filter(|event| event["ph"] == phase).cloned().collect()
}

fn nanoseconds(event: &Value, key: &str) -> u64 {
    (event[key].as_f64().unwrap() * 1000.0).round() as u64
}

pub fn a_wait_is_an_arrow_between_the_tracks_of_two_streams(mut gpu: Gpu) {
    let [a, b] = [(); 2].map(|()| gpu.create_stream(StreamDesc::new().blocking(false)).unwrap());
    let [x, y] = [(); 2].map(|()| gpu.create_buffer(1 << 16).unwrap());
    gpu.set_profiling(true).unwrap();
    let filled = gpu.on(a).fill(x, 7).unwrap();
    gpu.on(b).wait(filled).unwrap();
    let copied = gpu.on(b).copy(x, y).unwrap();
    gpu.synchronize().unwrap();

    let trace = gpu.chrome_trace();
    let slices = events(&trace, "X");
    let [fill, copy] = [filled, copied].map(|event| {
        slices.iter().find(|slice| slice["args"]["sequence"] == event.sequence()).unwrap()
    });
    let ([start], [finish]) = (&events(&trace, "s")[..], &events(&trace, "f")[..]) else {
        panic!("not one arrow in {trace}");
    };
    assert_eq!(
        (&start["tid"], &finish["tid"], &start["id"]),
        (&fill["tid"], &copy["tid"], &finish["id"])
    );
    let fill_end = nanoseconds(fill, "ts") + nanoseconds(fill, "dur");
    assert_eq!(nanoseconds(start, "ts"), fill_end);
    assert_eq!(nanoseconds(finish, "ts"), nanoseconds(copy, "ts").max(fill_end));
    for (stream, slice) in [(a, fill), (b, copy)] {
        let name = format!("stream {}", stream.number());
        assert!(
            events(&trace, "M")
                .iter()
                .any(|track| track["tid"] == slice["tid"] && track["args"]["name"] == name)
        );
    }
}

/// The timeline of one operation for each span of nanoseconds.
fn trace_of(label: &'static str, spans: impl Iterator<Item = (u64, u64)>) -> String {
    let mut gpu = open(Sim::seeded(1));
    gpu.set_profiling(true).unwrap();
    gpu.on(Stream::DEFAULT).upload(&[1u32]).unwrap();
    gpu.synchronize().unwrap();
    let mut model = None;
    gpu.profile(|entry| model = Some(*entry));
    let entry = |(started_ns, ended_ns)| {
        let mut entry: ProfileEntry = model.unwrap();
        (entry.label, entry.timing) = (label, Timing::new(0, 0, started_ns, ended_ns));
        entry
    };
    let mut trace = String::new();
    write_chrome_trace(&mut spans.map(entry).collect::<Vec<_>>(), &mut trace).unwrap();
    trace
}

#[test]
fn a_label_stays_text_and_times_keep_their_nanoseconds() {
    let label = "\"}],\\ \n\u{1}\u{1f} größe";
    let slices = events(&trace_of(label, [(1_000_005, 1_000_075)].into_iter()), "X");
    assert_eq!(slices[0]["name"], label);
    assert_eq!((nanoseconds(&slices[0], "ts"), nanoseconds(&slices[0], "dur")), (1_000_005, 70));
    assert!(events(&trace_of("", [].into_iter()), "X").is_empty());
}

#[test]
fn operations_that_overlap_never_share_a_track() {
    let slices = events(&trace_of("work", (0..200).rev().map(|at| (at, at + 1000))), "X");
    assert_eq!(slices.len(), 200);
    let mut busy_until = std::collections::BTreeMap::new();
    for slice in &slices {
        let (start, length) = (nanoseconds(slice, "ts"), nanoseconds(slice, "dur"));
        assert!(busy_until.insert(slice["tid"].as_u64(), start + length).unwrap_or(0) <= start);
        assert_eq!(slice["args"]["ended_ns"], start + length);
    }
    let apart = events(&trace_of("work", (0..9).map(|at| (at * 10, at * 10 + 10))), "X");
    assert!(apart.iter().all(|slice| slice["tid"] == apart[0]["tid"]));
}

#[test]
fn without_calibration_batches_that_are_noticed_late_keep_their_distance() -> Result<()> {
    let elapsed = |is_calibrated: bool| -> Result<_> {
        let sim = Sim::seeded(3);
        let probe = sim.probe();
        let faulty = tidegate_conformance::Faulty::new(sim);
        if !is_calibrated {
            faulty.control().hide_calibration();
        }
        let mut gpu = Context::new(faulty, Limits::MOBILE)?;
        let data = gpu.create_buffer(1 << 20)?;
        let mut stream = gpu.on(Stream::DEFAULT);
        let start = stream.record_timed()?;
        stream.flush().and(stream.fill(data, 1))?;
        let end = stream.record_timed()?;
        stream.flush()?;
        probe.advance(std::time::Duration::from_millis(50));
        gpu.wait(end).and_then(|()| gpu.elapsed(start, end))
    };
    let (exact, guessed) = (elapsed(true)?, elapsed(false)?);
    assert!(
        exact.as_nanos() > 100 && exact.abs_diff(guessed).as_nanos() <= 2,
        "{exact:?}, {guessed:?}"
    );
    Ok(())
}
