//! The fault sweep: every call fails once, and only tidegate's own error may come of it.

use crate::open;
use std::{error::Error, fmt};
use tidegate::sim::FindingKind;
use tidegate::sim::Profile;
use tidegate::sim::testkit::{self, Check, Outcome, Search};
use tidegate::{BufferDesc, Sim, Stream};

fn sweep() -> Check {
    Check::new().search(Search::Faults)
}

/// Keeps its buffer for as long as its context, which is no leak.
fn round_trip(sim: Sim) -> Outcome {
    let mut gpu = open(sim)?;
    let mut stream = gpu.on(Stream::DEFAULT);
    let data = stream.upload(&[1u32, 2])?;
    assert_eq!(stream.read_vec::<u32>(data)?, [1, 2]);
    Ok(())
}

#[test]
fn each_fallible_call_fails_in_one_run_and_returning_the_error_is_fine() {
    let (mut counters, mut errors) = (Vec::new(), 0);
    let summary = sweep().profiles([Profile::discrete()]).run(|sim| {
        let probe = sim.probe();
        let outcome = round_trip(sim).inspect_err(|_| errors += 1);
        counters.push(probe.counters());
        outcome
    });
    assert_eq!((counters[0].faults, counters[0].fallible_calls + 1), (0, summary.runs));
    assert!(counters[1..].iter().all(|counters| counters.faults == 1));
    assert!(errors > 3, "{errors}");
    testkit::sweep_faults(round_trip);
}

#[test]
fn an_error_without_a_fault_and_an_unwrap_of_one_both_fail() {
    assert_eq!(sweep().try_run(|_| Err("always".into())).unwrap_err().kind(), FindingKind::Error);
    let unwrapping = |sim| {
        round_trip(sim).unwrap();
        Ok(())
    };
    assert_eq!(sweep().try_run(unwrapping).unwrap_err().kind(), FindingKind::Panic);
}

#[test]
fn a_buffer_that_only_the_error_path_keeps_is_a_leak_that_replays() {
    let scratch_line = line!() + 4;
    let program = |sim| {
        let mut gpu = open(sim)?;
        gpu.create_buffer(4)?;
        let scratch = gpu.create_buffer(BufferDesc::device(4))?;
        gpu.on(Stream::DEFAULT).read_vec::<u32>(scratch)?;
        Ok(gpu.free(scratch)?)
    };
    let failure = sweep().try_run(program).unwrap_err();
    assert_eq!(failure.kind(), FindingKind::Leak);
    assert_eq!(crate::lines(&failure.findings()[0]), [scratch_line]);
    let again = sweep().replay(failure.replay().unwrap()).try_run(program).unwrap_err();
    assert_eq!(again.findings(), failure.findings());
}

#[test]
fn a_gate_that_the_error_path_leaves_closed_is_a_stall() {
    let program = |sim| {
        let mut gpu = open(sim)?;
        let gate = gpu.create_gate("loaded")?;
        gpu.on(Stream::DEFAULT).wait(gate)?;
        if gpu.create_buffer(BufferDesc::upload(4)).is_ok() {
            gpu.open_gate(gate)?;
        }
        Ok(gpu.synchronize()?)
    };
    let failure = sweep().try_run(program).unwrap_err();
    assert_eq!(failure.kind(), FindingKind::Stall);
    assert!(failure.replay().unwrap().contains("fault="));
}

#[derive(Debug)]
struct Wrapped(Box<dyn Error>);

impl fmt::Display for Wrapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the round trip failed")
    }
}

impl Error for Wrapped {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}

#[test]
fn after_a_fault_only_an_error_that_holds_one_of_tidegate_passes() {
    sweep().run(|sim| Ok(round_trip(sim).map_err(Wrapped)?));
    let failure =
        sweep().try_run(|sim| round_trip(sim).or(Err("wrong result".into()))).unwrap_err();
    assert_eq!(failure.kind(), FindingKind::Error);
    assert!(failure.replay().unwrap().contains("fault="));
}
