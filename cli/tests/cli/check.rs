//! `tidegate check`: what it finds, that it repeats, and the files that it writes.

use crate::play::{HANDOVER, folder_with, trace_events};
use serde_json::json;

/// Its fill is step 0, and its copy step 2.
fn racy() -> String {
    HANDOVER.replace("  { on = \"b\", do = \"wait\", event = \"e\" },\n", "")
}

/// Fails only where the seed loses the device.
const RARE: &str = r#"version = 1
buffers = { x = 4 }
steps = [
  { do = "fault", kind = "device-loss", one_in = 20 },
  { do = "expect", buffer = "x", u32 = [0] },
]
"#;

#[test]
fn a_right_scenario_passes_every_seed_on_every_profile_and_writes_nothing() {
    let folder = folder_with(HANDOVER);
    let files = folder.file_count();
    for (seeds, runs) in [("--seeds 7", 21), ("--seeds 10..12", 6), ("--seed 9 --device phone", 1)]
    {
        let outcome = folder.run(&format!("check s.toml {seeds} --json --trace t.json --save u"));
        let report = outcome.exits(0).json();
        assert_eq!((&report["findings"], &report["runs"]), (&json!([]), &json!(runs)));
    }
    assert_eq!(folder.file_count(), files);
}

#[test]
fn a_race_is_found_on_the_first_run_of_any_profile_and_marked_in_the_timeline() {
    for device in ["minimum", "phone", "discrete"] {
        let folder = folder_with(&racy());
        let outcome = folder.run(&format!("check s.toml --device {device} --json --trace t.json"));
        let report = outcome.exits(1).json();
        assert_eq!(report["runs"], 1);
        assert_eq!(report["findings"][0]["kind"], "missing-dependency");
        assert_eq!(report["findings"][0]["steps"], json!([0, 2]));
        let events = trace_events(&folder);
        let marked = events.iter().filter(|event| event["args"]["finding"].is_string());
        let mut names = Vec::from_iter(marked.map(|event| event["name"].as_str().unwrap()));
        names.sort_unstable();
        let expected = ["[missing-dependency] step 0: fill", "[missing-dependency] step 2: copy"];
        assert_eq!(names, expected);
        assert_eq!(events.iter().filter(|event| event["cat"] == "finding").count(), 2);
    }
}

#[test]
fn the_default_ordering_has_no_race() {
    folder_with(&racy().replace("explicit", "order")).run("check s.toml --seeds 5").exits(0);
}

#[test]
fn a_rare_failure_is_the_same_for_any_threads_or_split_and_replays_from_command_and_file() {
    let folder = folder_with(RARE);
    let found = |arguments: &str| folder.run(&format!("{arguments} --json")).exits(1).json();
    let report = found("check s.toml --jobs 1 --save u.toml");
    let seed = report["findings"][0]["seed"].as_u64().unwrap();
    assert!(seed > 0, "the failure is not rare: {report}");
    folder.run(&format!("check s.toml --seeds {seed}")).exits(0);
    for arguments in [
        "check s.toml --jobs 7",
        &format!("check s.toml --seeds {seed}..1000"),
        report["replay"].as_str().unwrap().strip_prefix("tidegate ").unwrap(),
        "play u.toml --backend sim",
        "check u.toml",
    ] {
        let (again, first) = (&found(arguments)["findings"][0], &report["findings"][0]);
        for key in ["kind", "message", "steps", "seed", "schedule"] {
            assert_eq!(again[key], first[key], "{arguments}");
        }
    }
}

#[test]
fn a_failure_in_a_kernel_has_its_line_and_is_saved_with_a_path_that_works() {
    let folder = folder_with(
        r#"version = 1
        kernels = { k = { file = "reverse.spv" } }
        buffers = { x = 256 }
        steps = [{ do = "dispatch", kernel = "k", groups = [1], bind = [{ buffer = "x" }] }]"#,
    );
    folder.write("reverse.spv", include_bytes!("../../../examples/gallery/shaders/reverse.spv"));
    std::fs::create_dir(folder.path("saved")).unwrap();
    for arguments in ["check s.toml --save saved/u.toml", "check saved/u.toml"] {
        let finding = &folder.run(&format!("{arguments} --json")).exits(1).json()["findings"][0];
        assert_eq!((&finding["kind"], &finding["steps"]), (&json!("data-race"), &json!([0])));
        assert!(finding["line"].is_u64());
    }
}

#[test]
fn a_profile_that_refuses_the_scenario_is_left_out_aloud_unless_it_was_asked_for() {
    let folder = folder_with("version = 1\nsteps = [{ do = \"profile\", enabled = true }]");
    let outcome = folder.run("check s.toml --seeds 2 --json").exits(0);
    assert_eq!(outcome.json()["profiles"], json!(["discrete", "phone"]));
    outcome.says("not checked on minimum");
    folder.run("check s.toml --device minimum").exits(2).says("line 2");
}

#[test]
fn arguments_that_would_check_nothing_are_refused() {
    let folder = folder_with(HANDOVER);
    for flags in ["--seeds 0", "--seeds 5..5", "--seeds x", "--jobs 0", "--backend vulkan"] {
        folder.run(&format!("check s.toml {flags}")).exits(2);
    }
    folder.run("check s.toml --device toaster").exits(3);
}
