//! `--allow` and `--allow-file`, in each command that checks.

use crate::harness::Folder;
use crate::play::{HANDOVER, folder_with};
use serde_json::json;

/// It races on `data` in line 12.
const RACE: &str = "faulty.spv --backend sim --groups 1 --bind 0=zeros:16 --spec FAULT=1";

#[test]
fn an_allowance_covers_what_it_names_and_nothing_else() {
    let folder = Folder::new();
    let found = &folder.run(&format!("run {RACE} --json")).exits(1).json()["findings"][0];
    assert_eq!(found["allowance"], "data-race:data@faulty.comp:12");
    for (allowance, status) in [
        ("data-race", 0),
        ("data-race:data", 0),
        ("data-race@faulty.comp", 0),
        ("data-race@shaders/faulty.comp:12", 0),
        ("data-race:faulty.comp:12", 0),
        ("data-race:data@faulty.comp:12", 0),
        ("data-race@faulty.spv", 0),
        ("out-of-bounds", 1),
        ("same-value-race", 1),
        ("data-race:unset", 1),
        ("data-race@aulty.comp", 1),
        ("data-race:data@faulty.comp:13", 1),
    ] {
        let report = folder.run(&format!("run {RACE} --allow {allowance} --json")).exits(status);
        assert_eq!(report.json()["allowed"] == 1, status == 0, "{allowance}");
    }
}

#[test]
fn check_counts_over_its_runs_and_a_file_may_have_any_line_ends() {
    let folder = Folder::new();
    folder.write("list", "\u{feff}# Known.\r  Data-Race : data  # why\r\nleak\r\n".as_bytes());
    let check = format!("check {RACE} --device phone --seed 4 --allow-file list --json");
    let outcome = folder.run(&check).exits(0).says("1 finding allowed by data-race:data");
    assert_eq!(
        outcome.json()["allowances"],
        json!([{ "allowance": "data-race:data", "count": 1 }])
    );
}

#[test]
fn scenarios_take_allowances_by_the_name_of_a_buffer() {
    let racy = HANDOVER.replace("  { on = \"b\", do = \"wait\", event = \"e\" },\n", "");
    let folder = folder_with(&racy);
    let found = folder.run("play s.toml --backend sim --json").exits(1).json();
    assert!(found["findings"][0]["message"].as_str().unwrap().contains("of `x`"));
    for command in ["play s.toml --backend sim", "check s.toml --seeds 2"] {
        let allowed = |name| {
            let line = format!("{command} --allow missing-dependency:{name} --json");
            folder.run(&line).json()["allowed"].as_u64()
        };
        assert!(allowed("x").is_some() && allowed("nothing").is_none());
    }
}

#[test]
fn a_bad_allowance_is_named_with_its_line() {
    let folder = Folder::new();
    for (allowance, cause) in [
        ("race", "`race` is not a kind of finding"),
        ("wrong-value", "`wrong-value` cannot be allowed"),
        ("data-race:", "no name after its `:`"),
        ("data-race@", "no file after its `@`"),
        ("data-race@a.comp:x", "`x` is not a line"),
        ("data-race@a.comp:0", "`0` is not a line"),
    ] {
        folder.run(&format!("run {RACE} --allow {allowance}")).exits(2).says(cause);
        folder.write("list", format!("leak\n\n{allowance}\n").as_bytes());
        folder
            .run(&format!("run {RACE} --allow-file list"))
            .exits(2)
            .says("list: line 3: ")
            .says(cause);
    }
    folder
        .run(&format!("run {RACE} --allow-file list --out 0=list"))
        .exits(2)
        .says("would be lost");
}
