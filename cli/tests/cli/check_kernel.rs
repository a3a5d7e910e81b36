//! `tidegate check KERNEL` reports outputs that differ between runs or from the expected ones, and
//! the profiles that refuse the kernel.

use crate::harness::Folder;
use crate::run::SAXPY;
use serde_json::{Value, json};

const LANES: &str = "check lanes.spv --groups 1 --bind 0=zeros:20 --bind 1=zeros:4 --seeds 2";

fn failing(folder: &Folder, flags: &str) -> Value {
    folder.run(&format!("{LANES} {flags} --json")).exits(1).json()
}

#[test]
fn a_right_kernel_passes_on_every_profile_that_takes_it_and_gives_its_outputs() {
    let folder = Folder::new();
    let outcome = folder.run(&format!("{LANES} --print 1:u32 --out 1=done --json")).exits(0);
    let report = outcome.json();
    assert_eq!((&report["runs"], &report["printed"][0]["values"]), (&json!(20), &json!([1])));
    assert_eq!(report["profiles"].as_array().unwrap().last().unwrap(), "hostile");
    assert_eq!(report["refused"][0]["profile"], "minimum");
    assert_eq!(folder.read::<u32>("done"), [1]);
    outcome
        .says("not checked on minimum, which refuses it: lanes.spv: max_workgroup_size[x] is 128");
    folder.run(&format!("{LANES} --device minimum")).exits(2).says("every profile refuses it");
}

#[test]
fn an_unstable_integer_names_its_element_and_two_runs_that_repeat_it() {
    let folder = Folder::new();
    let report = failing(&folder, "--spec COUNTS=true --print=0:u32 --out 1=done --jobs=5");
    let finding = &report["findings"][0];
    assert_eq!((&finding["kind"], &finding["element"]), (&json!("unstable-result"), &json!(3)));
    assert_eq!((&finding["profile"], &finding["value"]), (&json!("phone"), &json!(64)));
    assert_eq!(finding["other"], json!({ "profile": "discrete", "seed": 0, "value": 32 }));
    assert!(!folder.path("done").exists());
    for (replay, lanes) in [("replay", "64"), ("other_replay", "32")] {
        let line = report[replay].as_str().unwrap().strip_prefix("tidegate ").unwrap();
        assert_eq!(folder.run(line).exits(0).stdout.split(' ').nth(4), Some(lanes));
    }
}

#[test]
fn floats_are_known_by_the_kernels_types_and_compared_by_the_tolerance() {
    let folder = Folder::new();
    folder.run(&format!("{LANES} --spec DRIFT=0.0001")).exits(0);
    folder.run(&format!("{LANES} --spec DRIFT=0.01 --tolerance 0.02")).exits(0);
    for flags in ["--spec DRIFT=0.01", "--spec DRIFT=0.0001 --tolerance 1e-6"] {
        let finding = &failing(&folder, flags)["findings"][0];
        assert!(finding["element"] == 4 && finding["value"].is_f64(), "{finding}");
    }
}

#[test]
fn only_named_outputs_are_compared_and_an_unstable_one_can_be_allowed() {
    let (folder, unstable) = (Folder::new(), format!("{LANES} --spec COUNTS=true"));
    folder.run(&format!("{unstable} --print 1:u32")).exits(0);
    folder.write("allowed", b"unstable-result:binding 0");
    let report = folder.run(&format!("{unstable} --allow-file allowed --json")).exits(0).json();
    assert!(report["allowed"].as_u64().unwrap() >= 10, "{report}");
}

#[test]
fn hostile_has_every_subgroup_size_within_six_seeds() {
    let folder = Folder::new();
    let run =
        LANES.replace("check", "run").replace("--seeds 2", "--spec COUNTS=true --print 0:u32");
    let sizes = (0..6).map(|seed| {
        let report = folder.run(&format!("{run} --device hostile --seed {seed} --json")).json();
        report["printed"][0]["values"][3].as_u64().unwrap()
    });
    assert_eq!(Vec::from_iter(sizes), [4, 8, 16, 32, 64, 128]);
}

#[test]
fn expected_values_are_compared_in_every_run() {
    let folder = Folder::new();
    let check = format!("{} --bind 1=zeros:16 --seed 3", SAXPY.replace("run", "check"));
    folder.run(&format!("{check} --expect 1=f32:2,5.0001,6,-8")).exits(0);
    let report = folder.run(&format!("{check} --expect 1=f32:2,5,7,-8 --json")).exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(finding["kind"], "wrong-value");
    assert_eq!(
        finding["message"],
        "element 2 of `binding 1` is 6.0 with seed 3 on discrete, but 7.0 is expected"
    );
    let late = failing(&folder, "--spec COUNTS=true --expect 0=u32:0,0,0,32+f32:100");
    assert_eq!(late["findings"][0]["profile"], "phone");
}

#[test]
fn a_finding_ends_the_check_with_a_command_that_repeats_it() {
    let folder = Folder::new();
    let check = "check faulty.spv --groups 1 --bind 0=zeros:16 --spec FAULT=2 --json";
    let report = folder.run(check).exits(1).json();
    let line = report["replay"].as_str().unwrap().strip_prefix("tidegate ").unwrap();
    assert_eq!(
        folder.run(&format!("{line} --json")).exits(1).json()["findings"],
        report["findings"]
    );
}

#[test]
fn flags_that_cannot_apply_are_refused() {
    let folder = Folder::new();
    for (flags, cause) in [
        ("--expect 1=u8:1", "--expect 1: the binding has 4 bytes, not 1"),
        ("--expect 2=u32:1", "nothing is bound at 2"),
        ("--expect 1=u32:1 --expect 1=u32:2", "--expect twice"),
        ("--tolerance -1", "a number from 0"),
        ("--tolerance nan", "a number from 0"),
        ("--save x.toml", "for scenarios"),
        ("--backend vulkan", "needs the simulator"),
    ] {
        folder.run(&format!("{LANES} {flags}")).exits(2).says(cause);
    }
    folder.run("check lanes.spv").exits(2).says("--groups");
    folder.run("check s.toml --tolerance 0").exits(2).says("--tolerance is for kernels");
}
