//! `tidegate exec`, whose program is the command's own `run` on Vulkan, or a shell.

use crate::harness::{Folder, Outcome};
use serde_json::Value;
use std::fs;

const SOUND: &str = "$T run faulty.spv --backend vulkan --groups 1 --bind 0=zeros:16";
/// It races on `data` in line 12.
const RACY: &str = "$T run faulty.spv --backend vulkan --groups 1 --bind 0=zeros:16 --spec FAULT=1";

/// Runs a line of shell, in which `$T` is the command. It is thereby a child of the program.
fn exec(folder: &Folder, flags: &str, line: &str) -> Outcome {
    let mut command = folder.command(&format!("exec {flags} -- sh -c"));
    let own = command.get_program().to_owned();
    Outcome::of(command.arg(line).env("T", own))
}

fn json(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.path(name)).unwrap()).unwrap()
}

#[test]
fn the_output_and_the_status_are_the_programs() {
    let folder = Folder::new();
    let outcome = exec(&folder, "", "echo out; exit 7").exits(7).says("never opened");
    assert_eq!(outcome.says("--seed 0 -- sh -c 'echo out; exit 7'").stdout, "out\n");
    exec(&folder, "", "kill -TERM $$").exits(143).says("SIGTERM");
    let outcome = exec(&folder, "--device Mali --seeds 2 --leaks --trace t.json", SOUND);
    outcome.exits(0).says("tidegate simulator (mali)").says("0 findings in 2 runs on mali");
    let events = json(&folder, "t.json")["traceEvents"].to_string();
    assert_eq!(events.matches("vkCmdDispatch").count(), 1, "{events}");
}

#[test]
fn a_run_that_checked_nothing_fails_and_keeps_the_saved_allowances() {
    let folder = Folder::new();
    fs::write(folder.path("known"), "leak\n").unwrap();
    exec(&folder, "--save-allow known", "true").exits(3).says("loader").says("left as it was");
    exec(&folder, "--save-allow known", &format!("{SOUND}; kill -KILL $$")).exits(137);
    assert_eq!(fs::read_to_string(folder.path("known")).unwrap(), "leak\n");
}

#[test]
fn a_finding_fails_the_run_until_it_is_allowed() {
    let folder = Folder::new();
    let line = format!("{RACY} && echo done");
    let outcome =
        exec(&folder, "--seeds 3..9 --report r.json", &line).exits(1).says("faulty.comp:12");
    assert_eq!(outcome.says("tidegate exec --device discrete --seed 3 -- sh").stdout, "done\n");
    let report = json(&folder, "r.json");
    assert_eq!((&report["runs"], &report["findings"][0]["kind"]), (&1.into(), &"data-race".into()));

    exec(&folder, "--allow leak --save-allow known", RACY).exits(1);
    assert_eq!(
        fs::read_to_string(folder.path("known")).unwrap(),
        "data-race:data@faulty.comp:12\nleak\n"
    );
    exec(&folder, "--allow-file known", RACY).exits(0).says("1 finding allowed by data-race");
    exec(&folder, "--no-checks", RACY).exits(0);
}

#[test]
fn a_signal_ends_the_program_and_the_search_and_the_report_is_still_written() {
    let folder = Folder::new();
    let line = format!("{RACY}; kill -TERM $PPID; exec sleep 60");
    exec(&folder, "--report r.json", &line).exits(1).says("SIGTERM");
    assert_eq!(json(&folder, "r.json")["findings"][0]["kind"], "data-race");

    let leaves_quietly = "trap 'kill $!; exit 0' TERM; sleep 60 & kill -TERM $PPID; wait; exit 9";
    exec(&folder, "--seeds 5 --report r.json", leaves_quietly).exits(143);
    assert_eq!(json(&folder, "r.json")["runs"], 1);
}

#[test]
fn faults_strike_and_a_sweep_stops_at_a_crash() {
    let folder = Folder::new();
    exec(&folder, "--inject device-loss", SOUND).exits(3).says("device-loss@0");
    let crashes_on_the_third =
        format!("{SOUND} || [ $TIDEGATE_INJECT != failed-call@2 ] || kill -TERM $$");
    exec(&folder, "--sweep", &crashes_on_the_third)
        .exits(143)
        .says("in 4 runs")
        .says("--inject failed-call@2");
}

#[test]
fn bad_arguments_are_refused_before_the_program_runs() {
    let folder = Folder::new();
    folder.write("known", b"leak\n");
    for (flags, status, words) in [
        ("--device voodoo", 3, "no simulator profile"),
        ("--inject fire", 2, "the kinds of fault are"),
        ("--inject hung-kernel/0", 2, "N from 1"),
        ("--json", 2, "use --report"),
        ("--report missing/r.json", 2, "missing/r.json"),
        ("--allow-file known --report known", 2, "would be lost"),
    ] {
        exec(&folder, flags, "touch ran").exits(status).says(words);
    }
    assert!(!folder.path("ran").exists());
    folder.run("exec -- ./absent").exits(2).says("./absent");
}
