//! What a report shows of a kernel: printed lines, source lines, and where undefined values go.

use crate::harness::Folder;
use crate::play::folder_with;
use serde_json::json;

const KERNEL: &str = "debugging.spv --backend sim --groups 1 --bind 0=u32:0,5 --bind 1=zeros:4";

#[test]
fn printed_lines_come_before_the_values_and_once_in_a_check() {
    let folder = Folder::new();
    let text = folder.run(&format!("run {KERNEL} --print 1:u32")).exits(0).stdout;
    assert_eq!(text, "[0, 0, 0] [1, 0, 0]: data[1] is 5\n1: 0\n");
    let line = json!({ "workgroup": [0, 0, 0], "local": [1, 0, 0], "text": "data[1] is 5\n" });
    let outcome = folder.run(&format!("check {KERNEL} --seeds 2 --json")).exits(0);
    assert_eq!(outcome.json()["debug_lines"], json!([line]));
    assert!(!outcome.stderr.contains("data[1]"));
    let on_vulkan = format!("run {}", KERNEL.replace("sim", "vulkan"));
    folder.run(&on_vulkan).exits(0).says("debugPrintfEXT is ignored: it needs --backend sim");
}

#[test]
fn an_undefined_value_left_in_a_buffer_has_both_its_lines_with_their_source() {
    let folder = Folder::new();
    for command in ["run", "run --print 0:u32", "check"] {
        let line = format!("{command} {KERNEL} --spec CASE=5");
        let report = folder.run(&format!("{line} --json")).exits(1).json();
        let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
        assert_eq!(finding["kind"], "undefined-value");
        assert!(finding["message"].as_str().unwrap().contains("bytes 0..4 of `binding 0`"));
        assert_eq!((&finding["line"], &finding["used_line"]), (&json!(19), &json!(20)));
        let text = folder.run(&line).exits(1).stdout;
        assert!(text.contains("\n  debugging.comp:19 | uint share = 100 / data[at];\n"), "{text}");
    }
    let allowed = format!("run {KERNEL} --spec CASE=5 --allow undefined-value@debugging.comp:19");
    folder.run(&allowed).exits(0);
}

#[test]
fn a_scenario_prints_and_ends_alike() {
    for (case, status, shown) in [(0, 0, "data[1] is 0"), (5, 1, "undefined-value: ")] {
        let folder = folder_with(&format!(
            r#"version = 1
            kernels = {{ k = {{ file = "debugging.spv", constants = [{{ id = 0, u32 = {case} }}] }} }}
            buffers = {{ x = 8, y = 4 }}
            steps = [{{ do = "dispatch", kernel = "k", groups = [1], bind = [{{ buffer = "x" }}, {{ buffer = "y" }}] }}]"#
        ));
        let text = folder.run("play s.toml --backend sim").exits(status).stdout;
        assert!(text.contains(shown), "{text}");
    }
}

#[test]
fn a_harmless_case_is_allowed_alone() {
    let (folder, allow) = (Folder::new(), "--allow same-value-race --allow read-past-buffer");
    for (case, hint) in
        [(1, Some("same-value-race:")), (2, None), (3, Some("read-past-buffer:")), (4, None)]
    {
        let run = format!("run {KERNEL} --spec CASE={case}");
        let text = folder.run(&run).exits(1).stdout;
        assert!(hint.map_or(!text.contains("is meant"), |hint| text.contains(hint)), "{text}");
        folder.run(&format!("{run} {allow}")).exits(hint.is_none().into());
    }
}
