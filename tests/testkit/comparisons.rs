//! Comparing outputs over profiles and seeds.

use std::num::NonZeroUsize;
use tidegate::sim::testkit::{Check, Output, Outputs, Search};
use tidegate::sim::{FindingKind, LoadSpirv, Profile};
use tidegate::{
    Backend, Config, Context, Dispatch, Error, ErrorKind, Limits, Policy, Sim, Stream, StreamDesc,
};

fn check() -> Check {
    Check::new().seeds(0..6)
}

/// Gives `value` of the device's subgroup size.
fn giving<T: Copy + Into<tidegate::Scalar>>(value: fn(u32) -> T) -> impl Fn(Sim) -> Outputs {
    move |sim| Ok(vec![Output::new("x", &[value(32), value(sim.info().subgroup_size)])])
}

#[test]
fn the_first_difference_is_the_same_for_any_threads_and_replays() {
    let program = giving(|lanes| -i32::from(lanes == 8));
    for jobs in [1, 7] {
        let check = check().jobs(NonZeroUsize::new(jobs).unwrap());
        let failure = check.try_compare(&program).unwrap_err();
        assert_eq!(failure.kind(), FindingKind::UnstableResult);
        assert_eq!(failure.replay(), Some("seed=1,schedule=pct:2:4,profile=hostile"));
        assert_eq!(failure.summary().runs, 22);
        let message =
            "element 1 of `x` is -1 with seed 1 on hostile, but 0 with seed 0 on discrete";
        assert_eq!(failure.findings()[0].message, message);
        let again = check.replay(failure.replay().unwrap()).try_compare(&program).unwrap_err();
        assert_eq!((again.findings(), again.summary().runs), (failure.findings(), 2));
    }
}

#[test]
fn floats_are_close_by_their_size_and_specials_only_to_their_like() {
    let inf = f32::INFINITY;
    for (expected, found, is_close) in [
        (1000.0, 1000.9, true),
        (1000.0, 1001.1, false),
        (0.0, 0.0009, true),
        (0.0, 0.0011, false),
        (0.0, -0.0, true),
        (f32::NAN, -f32::NAN, true),
        (f32::NAN, 0.0, false),
        (inf, f32::MAX, false),
        (inf, -inf, false),
    ] {
        let check = Check::new().seeds(0..1).expect(Output::new("x", &[expected]));
        let result = check.try_compare(|_| Ok(vec![Output::new("x", &[found])]));
        let kind = result.err().map(|failure| failure.kind());
        assert_eq!(kind, (!is_close).then_some(FindingKind::WrongValue), "{expected} and {found}");
    }
    let drifting = giving(|lanes| 1.0 + f64::from(lanes) * 1e-9);
    check().compare(&drifting);
    assert!(check().tolerance(0.0).try_compare(&drifting).is_err());
}

#[test]
fn an_output_that_is_missing_or_of_another_length_differs() {
    let sized =
        |sim: Sim| Ok(vec![Output::new("x", &vec![0u8; sim.info().subgroup_size as usize])]);
    assert_eq!(check().try_compare(sized).unwrap_err().kind(), FindingKind::UnstableResult);
    let misnamed = check().expect(Output::new("y", &[1u32])).try_compare(giving(|_| 1u32));
    assert!(misnamed.unwrap_err().to_string().contains("no output named `y`"));
}

#[test]
fn refusals_are_listed_and_fail_the_check_only_if_they_are_all() {
    let needing = |lanes| {
        move |sim: Sim| match sim.info().subgroup_size >= lanes {
            true => Ok(Vec::new()),
            false => Err(Error::new(ErrorKind::Unsupported, "too few lanes").into()),
        }
    };
    let summary = check().compare(needing(128));
    assert_eq!((summary.runs, summary.profiles), (7, vec!["adreno".into(), "hostile".into()]));
    assert_eq!(summary.refusals.len(), Profile::all().len() - 1);
    assert_eq!(summary.refusals[0].reason, "too few lanes");
    let failure = Check::new().seeds(0..u64::MAX).try_compare(needing(256)).unwrap_err();
    assert!(failure.to_string().contains("\n  mali: too few lanes"), "{failure}");
}

#[test]
fn settings_that_a_comparison_or_a_run_would_ignore_are_refused() {
    for check in [check().search(Search::Faults), check().tolerance(f64::NAN), check().profiles([])]
    {
        assert_eq!(check.try_compare(giving(|_| 0u8)).unwrap_err().kind(), FindingKind::Settings);
    }
    let ignoring = check().tolerance(0.1).try_run(|_| Ok(()));
    assert_eq!(ignoring.unwrap_err().kind(), FindingKind::Settings);
}

#[test]
fn an_allowance_by_the_hosts_line_is_counted_over_the_runs() {
    let fill_line = line!() + 4;
    let racy = |sim| {
        let mut gpu = Context::new(sim, Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
        let (other, x) = (gpu.create_stream(StreamDesc::new())?, gpu.create_buffer(4)?);
        gpu.on(other).fill(x, 7)?;
        gpu.on(Stream::DEFAULT).fill(x, 7)?;
        Ok(gpu.synchronize()?)
    };
    let allowing = |line: u32| {
        let allowance = format!("missing-dependency@testkit/comparisons.rs:{line}");
        check().simulator(Sim::builder().allowance(allowance.parse().unwrap())).try_run(racy)
    };
    assert_eq!(Vec::from_iter(allowing(fill_line).unwrap().allowed.into_values()), [18]);
    assert_eq!(allowing(1).unwrap_err().kind(), FindingKind::MissingDependency);
}

#[test]
fn a_kernels_lines_reach_the_probe_and_the_report_of_a_failure() {
    let failure = check().try_compare(|sim| {
        let probe = sim.probe();
        let mut gpu = Context::new(sim, Limits::MOBILE)?;
        let module = include_bytes!("../../cli/tests/cli/shaders/debugging.spv");
        let kernel = gpu.load_spirv(module, "debugging")?;
        let mut stream = gpu.on(Stream::DEFAULT);
        let (data, found) = (stream.upload(&[0u32, 5])?, stream.upload(&[0u32])?);
        stream.dispatch(Dispatch::new(kernel, [1, 1, 1]).bind(0, data).bind(1, found))?;
        stream.synchronize()?;
        Err(format!("{} printed", probe.counters().debug_lines).into())
    });
    let report = failure.unwrap_err().to_string();
    assert!(
        report.contains("[1, 0, 0]: data[1] is 5\nthe program returned: 1 printed"),
        "{report}"
    );
}
