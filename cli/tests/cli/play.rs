//! `tidegate play`: values, exit statuses, and files as people save them.

use crate::harness::{Folder, on_both_backends};
use serde_json::{Value, json};

/// Its wait is step 2, and its expectation step 5 on line 11.
pub const HANDOVER: &str = r#"version = 1
ordering = "explicit"
streams = { a = {}, b = { priority = -1 } }
buffers = { x = 64, y = 64 }
steps = [
  { on = "a", do = "fill", buffer = "x", offset = 0, len = 64, value = 7 },
  { on = "a", do = "record", event = "e" },
  { on = "b", do = "wait", event = "e" },
  { on = "b", do = "copy", from = "x", from_offset = 0, to = "y", to_offset = 8, len = 8 },
  { on = "b", do = "sync" },
  { on = "b", do = "expect", buffer = "y", offset = 4, u32 = [0, 7, 7, 0] },
]
"#;

pub fn folder_with(scenario: &str) -> Folder {
    let folder = Folder::new();
    folder.write("s.toml", scenario.as_bytes());
    folder
}

pub fn trace_events(folder: &Folder) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(&folder.read::<u8>("t.json")).unwrap();
    trace["traceEvents"].as_array().unwrap().clone()
}

on_both_backends!(
    a_right_scenario_passes_and_its_timeline_names_steps_and_streams,
    a_wrong_value_is_a_finding_at_its_step,
    a_gate_never_opened_is_a_stall,
    a_refused_step_is_bad_input_with_its_line,
);

fn a_right_scenario_passes_and_its_timeline_names_steps_and_streams(backend: &str) {
    let folder = folder_with(HANDOVER);
    let outcome = folder.run(&format!("play s.toml {backend} --trace t.json")).exits(0);
    assert_eq!(outcome.stdout, "no findings in 6 steps\n");
    let events = trace_events(&folder);
    assert!(events.iter().any(|event| event["name"] == "step 3: copy"), "{events:#?}");
    assert!(events.iter().any(|event| event["args"]["name"] == "stream b"));
}

fn a_wrong_value_is_a_finding_at_its_step(backend: &str) {
    let folder = folder_with(&HANDOVER.replace("[0, 7, 7, 0]", "[0, 7, 8, 0]"));
    let report = folder.run(&format!("play s.toml {backend} --json")).exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(finding["kind"], "wrong-value");
    assert_eq!((&finding["steps"], &finding["step_lines"]), (&json!([5]), &json!([11])));
}

fn a_gate_never_opened_is_a_stall(backend: &str) {
    let steps = r#"{ do = "gate", gate = "g" }, { do = "wait", event = "g" }, { do = "sync" }"#;
    let folder = folder_with(&format!("version = 1\nsteps = [{steps}]"));
    let report = folder.run(&format!("play s.toml {backend} --json")).exits(1).json();
    assert_eq!(report["findings"][0]["kind"], "stall");
    assert_eq!(report["findings"][0]["steps"], json!([1, 2]));
}

fn a_refused_step_is_bad_input_with_its_line(backend: &str) {
    let folder = folder_with(&HANDOVER.replace("len = 64", "len = 68"));
    folder.run(&format!("play s.toml {backend}")).exits(2).says("s.toml: line 6");
}

#[test]
fn a_file_from_another_editor_or_in_another_script_plays_alike() {
    let renamed = HANDOVER.replace("{ x =", "{ \"数据\" =").replace("\"x\"", "\"数据\"");
    for text in [format!("\u{feff}{}", HANDOVER.replace('\n', "\r\n")), renamed] {
        let report = folder_with(&text).run("play s.toml --backend sim --json").exits(0).json();
        assert_eq!(report, json!({ "backend": "sim", "device": "discrete", "findings": [] }));
    }
}

#[test]
fn a_space_that_only_looks_plain_is_named() {
    let folder = folder_with(&HANDOVER.replace("ordering =", "ordering\u{a0}="));
    folder.run("play s.toml --backend sim").exits(2).says("line 2").says("U+00A0");
}

#[test]
fn both_commands_refuse_a_bad_file_and_never_overwrite_the_scenario() {
    for command in ["play --backend sim", "check"] {
        let folder = folder_with(&HANDOVER.replace("from_offset", "form_offset"));
        folder.run(&format!("{command} s.toml")).exits(2).says("line 9").says("form_offset");
        folder.run(&format!("{command} none.toml")).exits(2).says("none.toml");
        let folder = folder_with(HANDOVER);
        folder.run(&format!("{command} s.toml --trace ./s.toml")).exits(2).says("the scenario");
        assert_eq!(folder.read::<u8>("s.toml"), HANDOVER.as_bytes());
    }
}

#[test]
fn without_a_driver_auto_simulates_and_vulkan_has_no_device() {
    let folder = folder_with(HANDOVER);
    folder.run_without_driver("play s.toml").exits(0).says("on the simulator");
    folder.run_without_driver("play s.toml --backend vulkan").exits(3);
}
