//! What `inspect` says about a kernel.

use crate::harness::Folder;
use serde_json::json;

#[test]
fn json_has_the_interface_with_the_given_constants() {
    let report =
        Folder::new().run("inspect matmul.spv --spec 0=8 --spec TILE=8 --json").exits(0).json();
    let scale = json!({ "id": 3, "name": "SCALE", "type": "f32", "default": 1.0 });
    assert_eq!(report["specialization_constants"][3], scale);
    assert_eq!(report["capabilities"], json!(["Shader"]));
    let entry = &report["entry_points"][0];
    assert_eq!(
        (&entry["workgroup_size"], &entry["shared_bytes"]),
        (&json!([8, 1, 1]), &json!(512))
    );
    let uniform = json!({ "set": 1, "binding": 0, "kind": "uniform-buffer", "access": "read-only", "names": ["rows"] });
    assert_eq!(entry["bindings"][3], uniform);
    assert_eq!(entry["bindings"][2]["access"], "read-write");
}

#[test]
fn text_needs_no_driver() {
    let expected = "\
SPIR-V 1.3
capabilities: Shader
constant 0: u32 = 1

entry point main
  workgroup size: 1 (constant 0) x 1 x 1
  shared memory: 0 bytes
  device features: Spirv
  binding 0: read-only storage buffer
  binding 1: read-write storage buffer
  push constants: 8 bytes
    offset 0: f32
    offset 4: u32
";
    assert_eq!(Folder::new().run_without_driver("inspect saxpy.spv").exits(0).stdout, expected);
}

#[test]
fn every_entry_point_is_shown_unless_one_is_named() {
    let folder = Folder::new();
    let all = folder.run("inspect steps.wgsl --json").exits(0).json();
    assert_eq!(
        [&all["entry_points"][0]["name"], &all["entry_points"][1]["name"]],
        ["add", "scale"]
    );
    assert_eq!(
        all["specialization_constants"][0],
        json!({ "id": 7, "name": "step", "type": "u32", "default": 1 })
    );
    let one = folder.run("inspect steps.wgsl --entry scale --json").exits(0).json();
    assert_eq!(one["entry_points"], json!([all["entry_points"][1]]));
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let folder = Folder::new();
    let mut bytes = folder.read::<u8>("saxpy.spv");
    let at = bytes.windows(4).position(|name| name == b"main").unwrap();
    bytes[at..at + 4].copy_from_slice(b"\x1b[2J");
    folder.write("escape.spv", &bytes);
    assert!(folder.run("inspect escape.spv").exits(0).stdout.contains(r"entry point \u{1b}[2J"));
}

#[test]
fn a_device_takes_the_module_or_says_why_not() {
    let folder = Folder::new();
    let taken = folder.run_without_driver("inspect narrow.spv --device discrete").exits(0);
    assert!(taken.stdout.ends_with("\ndiscrete takes it\n"));
    let refused = folder.run("inspect narrow.spv --device minimum --json").exits(2);
    let report = refused.says("minimum does not take it: the device does not support").json();
    assert_eq!(report["device"]["takes"], false);
    assert_eq!(report["entry_points"][0]["name"], "main");
    let adapter = folder.run("inspect saxpy.spv --backend vulkan --json").exits(0).json();
    assert_eq!(adapter["device"]["takes"], true);
    folder
        .run("inspect saxpy.spv --device minimum --spec 0=256")
        .exits(2)
        .says("max_workgroup_size");
    folder.run("inspect saxpy.spv --device no-such-device").exits(3);
}

#[test]
fn matrices_are_judged_at_the_subgroup_size_that_run_gets() {
    let folder = Folder::new();
    folder
        .write("tiles.spv", include_bytes!("../../../sim-backend/tests/device/shaders/tiles.spv"));
    folder.run("inspect tiles.spv --device discrete").exits(0);
    let mut wide = tidegate::sim::Profile::discrete();
    wide.info.subgroup_size = 128;
    folder.write("wide.toml", wide.to_toml().unwrap().as_bytes());
    let cause = "a multiple of 128, not 64";
    folder
        .run("inspect tiles.spv --device wide.toml")
        .exits(2)
        .says(cause)
        .says("smaller subgroups");
    let inputs = "--groups 1 --push zeros:24 --bind 0=zeros:2048 --bind 1=zeros:2048";
    folder.run(&format!("run tiles.spv --device wide.toml {inputs}")).exits(2).says(cause);
}
