//! What `run` prints, writes and finds.

use crate::harness::{Folder, npy, on_both_backends};
use serde_json::{Value, json};

on_both_backends!(
    values_print_as_text_and_json,
    arrays_keep_their_shape,
    wgsl_shifts_by_the_count_modulo_the_width,
    wgsl_takes_overrides,
    a_trace_has_the_kernel
);

pub const SAXPY: &str =
    "run saxpy.spv --groups 1 --spec 0=4 --push f32:2+u32:4 --bind 0=f32:1,2.5,3,-4";

fn values_print_as_text_and_json(backend: &str) {
    let (folder, command) =
        (Folder::new(), format!("{SAXPY} {backend} --bind 1=zeros:16 --print 1:f32"));
    assert_eq!(folder.run(&command).exits(0).stdout, "1: 2.0 5.0 6.0 -8.0\n");
    let report = folder.run(&format!("{command} --json")).exits(0).json();
    assert_eq!(report["findings"], json!([]));
    let printed =
        json!([{ "set": 0, "binding": 1, "type": "f32", "values": [2.0, 5.0, 6.0, -8.0] }]);
    assert_eq!(report["printed"], printed);
}

fn arrays_keep_their_shape(backend: &str) {
    let folder = Folder::new();
    folder.write("y.npy", &npy("<f4", "2, 2", &[1f32; 4]));
    folder.run(&format!("{SAXPY} {backend} --bind 1=y.npy --out 1=y.npy --out 1=y.bin")).exits(0);
    let expected = [3f32, 6.0, 7.0, -7.0];
    assert_eq!(folder.read::<f32>("y.bin"), expected);
    assert_eq!(folder.read::<u8>("y.npy"), npy("<f4", "2,2,", &expected));
}

fn wgsl_shifts_by_the_count_modulo_the_width(backend: &str) {
    let folder = Folder::new();
    let source = "@group(0) @binding(0) var<storage, read_write> x: vec4u;
        @compute @workgroup_size(1) fn main() {
            x = vec4u(x.xy << x.zw, x.x << x.z, u32(-i32(x.y) >> x.z) + 10);
        }";
    folder.write("shifts.wgsl", source.as_bytes());
    let flags = "--groups 1 --bind 0=u32:3,8,33,64 --print 0:u32";
    let ran = folder.run(&format!("run shifts.wgsl {backend} {flags}"));
    assert_eq!(ran.exits(0).stdout, "0: 6 8 6 6\n");
}

fn wgsl_takes_overrides(backend: &str) {
    let folder = Folder::new();
    let source = String::from_utf8(folder.read("steps.wgsl")).unwrap();
    folder.write("windows.WGSL", format!("\u{feff}{}", source.replace('\n', "\r\n")).as_bytes());
    for (file, entry, printed) in
        [("steps.wgsl", "add", "0: 6 7 3\n"), ("windows.WGSL", "scale", "0: 5 10 3\n")]
    {
        let flags = "--groups 1 --spec 7=5 --spec width=2 --bind 0=u32:1,2,3 --print 0:u32";
        assert_eq!(
            folder.run(&format!("run {file} {backend} --entry {entry} {flags}")).exits(0).stdout,
            printed
        );
    }
}

fn a_trace_has_the_kernel(backend: &str) {
    let folder = Folder::new();
    folder.write("a\"b.spv", &folder.read::<u8>("saxpy.spv"));
    let command = SAXPY.replace("saxpy", "a\"b");
    folder.run(&format!("{command} {backend} --bind 1=zeros:16 --trace trace.json")).exits(0);
    let trace: Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let kernel = events.iter().find(|event| event["name"] == "a\"b.spv").expect("a slice");
    assert!(kernel["ph"] == "X" && kernel["dur"].as_f64().unwrap() >= 0.0);
}

#[test]
fn each_fault_is_found_at_its_line_and_writes_nothing() {
    let folder = Folder::new();
    let command =
        "run faulty.spv --backend sim --groups 1 --bind 0=zeros:16 --out 0=out --step-limit 100000";
    let kinds =
        ["data-race", "out-of-bounds", "uninitialized-read", "barrier-divergence", "step-limit"];
    for (fault, kind) in (1..).zip(kinds) {
        let report = folder.run(&format!("{command} --spec 0={fault} --json")).exits(1).json();
        let finding = &report["findings"][0];
        assert_eq!((&finding["kind"], &finding["line"]), (&json!(kind), &json!(11 + fault)));
        assert!(!folder.path("out").exists());
    }
    assert!(
        folder.run(&format!("{command} --spec 0=1")).exits(1).stdout.starts_with("data-race: ")
    );
    folder.run(&format!("{command} --spec 0=1 --no-checks")).exits(0);
    folder.run(command).exits(0);
    assert_eq!(folder.read::<u32>("out"), [0, 1, 2, 3]);
}

#[test]
fn auto_says_what_it_took_and_falls_back_without_a_driver() {
    let (folder, command) = (Folder::new(), format!("{SAXPY} --bind 1=zeros:16 --json"));
    assert_eq!(folder.run(&command).exits(0).says("on Vulkan").json()["backend"], "vulkan");
    assert_eq!(
        folder.run_without_driver(&command).exits(0).says("on the simulator").json()["backend"],
        "sim"
    );
    let refused = folder.run_without_driver(&format!("{command} --backend vulkan")).exits(3);
    assert!(refused.json()["error"].as_str().unwrap().contains("Vulkan"));
}

#[test]
fn what_the_kernel_lacks_is_ignored_with_a_note() {
    let flags = "--backend sim --bind 1=zeros:16 --spec 9=1 --bind 5=u8:7 --print 5:u8";
    let outcome = Folder::new().run(&format!("{SAXPY} {flags}")).exits(0);
    assert_eq!(
        outcome.says("--spec 9=1 is ignored").says("does not use binding 5").stdout,
        "5: 7\n"
    );
}

#[test]
fn an_array_of_doubles_for_a_kernel_without_them_gets_a_warning() {
    let folder = Folder::new();
    folder.write("y.npy", &npy("<f8", "4,", &[1f64; 4]));
    folder.run(&format!("{SAXPY} --backend sim --bind 1=y.npy")).exits(0).says("64-bit");
}

#[cfg(unix)]
#[test]
fn an_output_keeps_its_link_and_its_permissions() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    folder.write("real", b"old");
    fs::set_permissions(folder.path("real"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", folder.path("link")).unwrap();
    folder.run(&format!("{SAXPY} --backend sim --bind 1=zeros:16 --out 1=link")).exits(0);
    assert_eq!(folder.read::<f32>("real"), [2.0, 5.0, 6.0, -8.0]);
    assert_eq!(fs::metadata(folder.path("real")).unwrap().permissions().mode() & 0o777, 0o640);
}
