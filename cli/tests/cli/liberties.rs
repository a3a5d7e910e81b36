//! Each liberty of a profile file reaches the kernel, and changes nothing else.

use crate::harness::Folder;
use serde_json::Value;

const RUN: &str = "run liberties.spv --groups 1 --bind 1=zeros:24 --print 1:u32 --json \
    --bind 0=f32:1024+u32:0x00800000+f32:0.5,1.000244140625,-1.00048828125,1";

fn results(folder: &Folder, device: &str, seed: u64) -> Vec<Value> {
    let report = folder.run(&format!("{RUN} --device {device} --seed {seed}")).exits(0).json();
    report["printed"][0]["values"].as_array().unwrap().clone()
}

/// The positions of the results that differ from `exact` with any of a few seeds.
fn changed(folder: &Folder, device: &str, exact: &[Value]) -> Vec<usize> {
    let runs = [0, 1].map(|seed| results(folder, device, seed));
    (0..exact.len()).filter(|&at| runs.iter().any(|run| run[at] != exact[at])).collect()
}

#[test]
fn each_key_changes_its_own_result() {
    let folder = Folder::new();
    folder.run("devices --device discrete --save-profile plain.toml").exits(0);
    let plain = String::from_utf8(folder.read("plain.toml")).unwrap();
    let exact = results(&folder, "discrete", 0);
    assert_eq!(changed(&folder, "discrete", &exact), [0; 0]);
    for (key, result) in [
        ("relaxed_precision", 0),
        ("flushed_subnormals", 1),
        ("fused_multiply_add", 2),
        ("inexact_functions", 3),
        ("varying_subgroups", 4),
        ("any_subgroup_size", 4),
        ("shuffled_lanes", 5),
    ] {
        let taken = plain.replace(&format!("{key} = false"), &format!("{key} = true"));
        folder.write("taken.toml", taken.as_bytes());
        assert_eq!(changed(&folder, "taken.toml", &exact), [result], "{key}");
    }
    assert_eq!(changed(&folder, "hostile", &exact), [0, 1, 2, 3, 4, 5]);
    assert_eq!(results(&folder, "hostile", 2)[2], exact[2], "some seeds do not fuse");
}

#[test]
fn a_module_before_spirv_1_6_keeps_the_size_that_its_device_reports() {
    let folder = Folder::new();
    let check = "check lanes.spv --groups 1 --spec COUNTS=true --bind 0=zeros:20 --bind 1=zeros:4";
    folder
        .run(&format!("{check} --device intel --seeds 6 --expect 0=u32:0,0,0,32+f32:100"))
        .exits(0);
}

#[test]
fn one_device_is_compared_with_itself_without_its_liberties() {
    let folder = Folder::new();
    let check = format!("{} --device mali --seeds 2", RUN.replace("run", "check"));
    let report = folder.run(&check).exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!((&finding["profile"], &finding["element"]), (&"mali".into(), &0.into()));
    let other = report["other_replay"].as_str().unwrap().strip_prefix("tidegate ").unwrap();
    let exact = folder.run(&format!("{other} --json")).exits(0).json();
    assert_eq!(exact["device"], "mali:exact");
    assert_eq!(exact["printed"][0]["values"][0], 1_048_576f32.to_bits());
}
