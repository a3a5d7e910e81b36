//! Runs each program in a child process, and judges its status, its words and its report.

use crate::program::Program;
use crate::{habits, mistakes};
use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::{env, fs};

const CHILD: &str = "--child";

#[derive(Debug)]
struct Run {
    status: ExitStatus,
    output: String,
    errors: String,
    findings: Vec<Value>,
}

impl Run {
    fn kinds(&self) -> Vec<&str> {
        self.findings.iter().filter_map(|finding| finding["kind"].as_str()).collect()
    }

    #[track_caller]
    fn assert_silent(&self) {
        assert!(
            self.status.success() && self.errors.is_empty() && self.findings.is_empty(),
            "{self:#?}"
        );
    }
}

/// Runs a program with only variables, and no `tidegate exec`.
fn run(name: &str, repaired: bool, variables: &[(&str, &str)]) -> Run {
    let (folder, this) = (tempfile::tempdir().unwrap(), env::current_exe().unwrap());
    let driver = this.with_file_name("libtidegate_driver.so");
    let [manifest, report] = ["driver.json", "report.json"].map(|name| folder.path().join(name));
    let icd = json!({ "library_path": driver, "api_version": "1.3.0" });
    fs::write(&manifest, json!({ "file_format_version": "1.0.0", "ICD": icd }).to_string())
        .unwrap();
    let mut child = Command::new(this);
    child
        .args([CHILD, name, &repaired.to_string()])
        .env("TIDEGATE_REPORT", &report)
        .env("LD_PRELOAD", driver);
    child.env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest);
    let ended = child.envs(variables.iter().copied()).output().unwrap();
    let [output, errors] =
        [ended.stdout, ended.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let report: Value = serde_json::from_slice(&fs::read(report).expect(&errors)).unwrap();
    Run {
        status: ended.status,
        output,
        errors,
        findings: report["findings"].as_array().unwrap().clone(),
    }
}

fn is_caught_and_its_repair_is_silent(mistake: &mistakes::Mistake) {
    let seed = (mistake.name.len() % 7).to_string();
    let [faulty, repaired] =
        [false, true].map(|repaired| run(mistake.name, repaired, &[("TIDEGATE_SEED", &seed)]));
    let kinds = faulty.kinds();
    assert!(
        !kinds.is_empty() && kinds.iter().all(|kind| *kind == mistake.kind),
        "{}",
        faulty.errors
    );
    assert!(faulty.errors.contains(mistake.words), "{}", faulty.errors);
    assert_eq!(faulty.status.code(), Some(1), "{}", faulty.errors);
    repaired.assert_silent();
}

fn a_report_has_both_calls_and_counts_its_repeats_and_can_be_allowed() {
    let Run { errors, findings, .. } = run("repeats_a_hazard", false, &[]);
    assert_eq!((errors.matches("was called").count(), findings.len()), (2, 1), "{errors}");
    assert!(errors.contains("5 times: hazard"), "{errors}");
    let (finding, calls) = (&findings[0], findings[0]["calls"].as_array().unwrap());
    assert_eq!(finding["count"], 5);
    for (call, [label, function]) in
        calls.iter().zip([["vkCmdFillBuffer", "fill"], ["vkCmdCopyBuffer", "copy"]])
    {
        let frames = call["backtrace"].to_string();
        assert_eq!(call["label"], label);
        assert!(
            frames.contains(&format!("::{function} ")) && frames.contains("repeats_a_hazard"),
            "{frames}"
        );
    }
    let allowed = run(
        "repeats_a_hazard",
        false,
        &[("TIDEGATE_ALLOW", finding["allowance"].as_str().unwrap())],
    );
    assert!(
        allowed.status.success() && allowed.errors.contains("5 allowed by hazard@"),
        "{allowed:#?}"
    );
}

fn allowing_a_missing_host_barrier_hides_no_other_host_hazard() {
    let saved = run("read_without_a_host_barrier", false, &[]).findings[0]["allowance"].clone();
    let allowed = [("TIDEGATE_ALLOW", saved.as_str().unwrap())];
    assert!(run("read_without_a_host_barrier", false, &allowed).status.success());
    for mistake in mistakes::ALL.iter().filter(|mistake| mistake.kind == "host-hazard") {
        let is_other = mistake.name != "read_without_a_host_barrier";
        assert!(
            !is_other || !run(mistake.name, false, &allowed).findings.is_empty(),
            "{}",
            mistake.name
        );
    }
}

fn a_wait_for_a_query_outlasts_a_slow_kernel() {
    run("waits_for_a_query", false, &[("TIDEGATE_INJECT", "slow-kernel")]).assert_silent();
}

fn an_early_read_is_found_behind_a_slow_kernel() {
    let early = run("reads_behind_a_slow_kernel", false, &[("TIDEGATE_INJECT", "slow-kernel")]);
    assert_eq!((early.status.code(), early.kinds()), (Some(1), vec!["host-hazard"]), "{early:#?}");
    assert!(early.errors.contains("vkCmdCopyBuffer"), "{early:#?}");
}

fn a_wait_that_finds_the_device_lost_ends_every_use() {
    run("cleans_up_after_a_loss", false, &[("TIDEGATE_INJECT", "device-loss@1")]).assert_silent();
}

fn a_true_crash_stays_one() {
    assert_eq!(run("crashes", false, &[]).status.signal(), Some(libc::SIGSEGV));
}

fn a_seed_repeats_its_run() {
    let output =
        |seed| run("prints_what_the_seed_decides", false, &[("TIDEGATE_SEED", seed)]).output;
    assert_eq!(output("1"), output("1"));
    assert_ne!(output("1"), output("2"));
}

fn without_traps_reads_go_unseen_and_writes_do_not() {
    let no_traps = [("TIDEGATE_HOST_TRAPS", "0"), ("LD_PRELOAD", "")];
    run("read_without_a_host_barrier", false, &no_traps).assert_silent();
    run("reads_a_file_into_a_trapped_page", false, &no_traps).assert_silent();
    assert_eq!(run("input_overwritten_while_in_use", false, &no_traps).kinds(), ["host-hazard"]);
    let unloaded = run("reads_a_file_into_a_trapped_page", false, &no_traps[1..]);
    assert!(unloaded.status.success() && unloaded.errors.contains("LD_PRELOAD"), "{unloaded:#?}");
}

fn what_is_left_at_exit_is_a_finding_only_if_asked_for() {
    assert_eq!(run("read_after_write", true, &[("TIDEGATE_LEAKS", "1")]).kinds(), ["leak"]);
}

/// Each sleeps through the driver's ten seconds of patience, so they run side by side.
fn a_wait_is_a_stall_only_beside_idle_threads_and_unless_it_is_allowed() {
    std::thread::scope(|scope| {
        scope.spawn(|| run("waits_for_a_busy_thread", false, &[]).assert_silent());
        scope.spawn(|| {
            let ended = run("waits_for_a_sleeping_thread", false, &[("TIDEGATE_ALLOW", "stall")]);
            assert!(ended.status.success() && ended.errors.contains("1 allowed"), "{ended:#?}");
        });
        let stalled = run("stalls_beside_a_thread", false, &[]);
        assert_eq!((stalled.status.code(), stalled.kinds()), (Some(1), vec!["stall"]));
    });
}

fn a_mapping_cannot_be_imported() {
    let refused = run("imports_its_own_mapping", false, &[]);
    assert_eq!((refused.status.code(), refused.kinds()), (Some(1), vec!["contract"]));
}

/// The layer lies on this driver, since lavapipe has one queue and only coherent memory.
fn count_what_the_layer_finds() {
    for heuristic in ["0", "1"] {
        let variables = [
            ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
            ("VK_LAYER_VALIDATE_SYNC", "1"),
            ("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", heuristic),
            ("VK_LAYER_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG"),
        ];
        let [caught, blamed] = [false, true].map(|repaired| {
            let complains =
                |name: &&str| run(name, repaired, &variables).output.contains("Validation Error");
            mistakes::ALL.iter().map(|mistake| mistake.name).filter(complains).collect::<Vec<_>>()
        });
        let (count, all) = (caught.len(), mistakes::ALL.len());
        println!("with the shader heuristic {heuristic}, it finds {count} of {all}: {caught:?}");
        println!("and blames {} repairs: {blamed:?}", blamed.len());
        assert!(count > 0, "the layer did not run");
    }
}

fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

pub fn main() {
    if let [_, child, name, repaired] = &*env::args().collect::<Vec<_>>()
        && child == CHILD
    {
        let program = Program::open(Default::default());
        match mistakes::ALL.iter().find(|mistake| mistake.name == name) {
            Some(mistake) => (mistake.run)(&program, repaired == "true"),
            None => {
                habits::CORRECT.iter().chain(habits::OTHERS).find(|it| it.0 == name).unwrap().1(
                    &program,
                )
            }
        }
        return;
    }
    macro_rules! trials {
        ($($test:ident)*) => { vec![$(trial(stringify!($test), $test)),*] };
    }
    let mut trials = trials! {
        a_wait_is_a_stall_only_beside_idle_threads_and_unless_it_is_allowed
        a_mapping_cannot_be_imported
        a_report_has_both_calls_and_counts_its_repeats_and_can_be_allowed
        allowing_a_missing_host_barrier_hides_no_other_host_hazard
        a_wait_for_a_query_outlasts_a_slow_kernel
        an_early_read_is_found_behind_a_slow_kernel
        a_wait_that_finds_the_device_lost_ends_every_use
        a_true_crash_stays_one
        a_seed_repeats_its_run
        without_traps_reads_go_unseen_and_writes_do_not
        what_is_left_at_exit_is_a_finding_only_if_asked_for
    };
    trials.extend(mistakes::ALL.iter().map(|it| {
        trial(format!("mistakes::{}", it.name), || is_caught_and_its_repair_is_silent(it))
    }));
    trials.extend(habits::CORRECT.iter().map(|&(name, _)| {
        trial(format!("habits::{name}"), move || {
            let ended = run(name, false, &[]);
            print!("{}", ended.output);
            ended.assert_silent();
        })
    }));
    trials.push(
        trial("count_what_the_layer_finds", count_what_the_layer_finds).with_ignored_flag(true),
    );
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
