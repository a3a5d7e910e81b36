//! What a failure prints, and that what it prints repeats it.

use crate::{FILL_LINE, unordered};
use std::process::Command;
use tidegate::sim::FindingKind;
use tidegate::sim::Profile;
use tidegate::sim::testkit::{self, Check, Search};
use tidegate::{Config, Context, Limits, Policy, Sim, StreamDesc};

#[test]
fn a_race_panics_on_the_first_run_with_both_lines_and_the_replay() {
    let check = || testkit::check(|sim| unordered(sim, Policy::Explicit));
    let report = *std::panic::catch_unwind(check).unwrap_err().downcast::<String>().unwrap();
    let test = "reports::a_race_panics_on_the_first_run_with_both_lines_and_the_replay";
    for part in [
        "run 1 failed (seed 0, profile minimum, schedule random)\n\nmissing-dependency: ",
        &format!("main.rs:{FILL_LINE}\n"),
        &format!("main.rs:{}\n", FILL_LINE + 1),
        &format!("TIDEGATE_REPLAY=seed=0,profile=minimum cargo test {test}"),
    ] {
        assert!(report.contains(part), "no {part:?} in {report}");
    }
}

#[test]
fn a_stream_goes_by_its_label_which_a_later_stream_does_not_inherit() {
    let failure = Check::new().try_run(|sim| {
        let mut gpu = Context::new(sim, Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
        let gone = gpu.create_stream(StreamDesc::new())?;
        gpu.label_stream(gone, "gone")?;
        gpu.destroy_stream(gone)?;
        let (plain, x) = (gpu.create_stream(StreamDesc::new())?, gpu.create_buffer(4)?);
        assert!(gpu.label_stream(gone, "stale").is_err());
        gpu.label_stream(tidegate::Stream::DEFAULT, "uploads")?;
        gpu.on(tidegate::Stream::DEFAULT).fill(x, 7)?;
        gpu.on(plain).fill(x, 8)?;
        Ok(gpu.synchronize()?)
    });
    let report = failure.unwrap_err().to_string();
    for part in ["event on stream `uploads` after", "make stream 1 wait", "on stream `uploads` at"]
    {
        assert!(report.contains(part), "no {part:?} in {report}");
    }
}

#[test]
fn a_finding_fails_the_check_even_if_the_program_ignores_the_error() {
    let ignoring = |sim| unordered(sim, Policy::Explicit).or(Ok(()));
    assert_eq!(Check::new().try_run(ignoring).unwrap_err().kind(), FindingKind::MissingDependency);
}

#[test]
fn a_panic_and_an_error_keep_their_words() {
    let panicked = Check::new().try_run(|_| panic!("{} is wrong", "this".len())).unwrap_err();
    assert_eq!(panicked.kind(), FindingKind::Panic);
    assert!(panicked.to_string().contains("the program panicked: 4 is wrong"));
    let failed = Check::new().try_run(|_| Err("no input".into())).unwrap_err();
    assert_eq!(failed.kind(), FindingKind::Error);
    assert!(failed.to_string().contains("the program returned: no input"));
}

#[test]
fn the_default_ordering_lists_each_dependency_that_it_added_once() {
    let added = testkit::added_dependencies(|sim| unordered(sim, Policy::Order));
    let [added] = &added[..] else { panic!("{added:#?}") };
    let lines = added.sites.iter().map(|site| site.location.unwrap().line());
    assert_eq!(Vec::from_iter(lines), [FILL_LINE, FILL_LINE + 1]);
}

#[test]
fn a_profile_of_any_name_replays_and_is_quoted_for_the_shell() {
    let mut odd = Profile::phone();
    odd.name = "Ann's box, profile=2".into();
    let check = Check::new().profiles([Profile::minimum(), odd]);
    let program = |sim: Sim| sim.profile().watchdog_ns.map_or(Ok(()), |_| Err("watched".into()));
    let failure = check.try_run(program).unwrap_err();
    assert!(failure.to_string().contains(r"='seed=0,profile=Ann'\''s box, profile=2'"));
    assert!(failure.to_string().contains("(seed 0, profile Ann's box, profile=2, schedule"));
    let again = check.replay(failure.replay().unwrap()).try_run(program).unwrap_err();
    assert!(again.to_string().starts_with("run 1 failed"));
}

#[test]
fn settings_that_give_no_run_fail_rather_than_pass() {
    let replay = |text| Check::new().replay(text);
    for check in [
        Check::new().seeds(0..0),
        Check::new().seeds(3..3),
        Check::new().profiles([]),
        Check::new().search(Search::exhaustive(0)),
        replay("7"),
        replay("seed=x,profile=phone"),
        replay("speed=1,profile=phone"),
        replay("seed=1,profile=toaster"),
    ] {
        assert_eq!(
            check.try_run(|_| Ok(())).unwrap_err().kind(),
            FindingKind::Settings,
            "{check:?}"
        );
    }
}

#[test]
fn seeds_are_a_count_or_a_range_that_is_not_empty() {
    assert_eq!(testkit::parse_seeds("3"), Ok(0..3));
    assert_eq!(testkit::parse_seeds("5..8"), Ok(5..8));
    for text in ["", "0", "8..8", "8..5", "-1", "1..=2", "..4", "1e3"] {
        assert!(testkit::parse_seeds(text).is_err(), "{text}");
    }
}

/// The next test also runs this one in a process of its own.
#[test]
fn a_check_counts_its_runs() {
    let mut calls = 0;
    let summary = testkit::check(|_| {
        calls += 1;
        Ok(())
    });
    assert_eq!(summary.runs, calls);
    println!("[{calls} runs]");
}

#[test]
fn the_environment_picks_the_seeds_or_one_run() {
    for (name, value, expected) in [
        ("TIDEGATE_REPLAY", "", "[300 runs]"),
        ("TIDEGATE_REPLAY", "seed=9,schedule=pct:2:5,profile=phone", "[1 runs]"),
        ("TIDEGATE_REPLAY", "seed=9,profile=toaster", "[300 runs]"),
        ("TIDEGATE_REPLAY", "seed=x,profile=toaster", "is not a run"),
        ("TIDEGATE_SEEDS", "10..14", "[12 runs]"),
        ("TIDEGATE_SEEDS", "many", "TIDEGATE_SEEDS=\"many\": seeds are a count"),
    ] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", "reports::a_check_counts_its_runs", "--show-output"]);
        child.env_remove("TIDEGATE_SEEDS").env_remove("RUST_TEST_NOCAPTURE").env(name, value);
        let printed = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(printed.contains(expected), "{name}={value}: {printed}");
    }
}
