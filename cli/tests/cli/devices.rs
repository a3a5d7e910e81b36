//! Listing devices, choosing one, and profiles as files.

use crate::harness::Folder;
use crate::run::SAXPY;
use serde_json::json;

#[test]
fn adapters_and_profiles_are_listed_and_profiles_need_no_driver() {
    let folder = Folder::new();
    let listed = folder.run("devices --json").exits(0).json();
    assert!(listed["vulkan"][0]["limits"]["max_push_bytes"].as_u64().unwrap() >= 128);
    assert_eq!(listed["sim"][1]["limits"]["timestamp_bits"], 36);
    let bare = folder.run_without_driver("devices --json").exits(0).json();
    assert_eq!((&bare["vulkan"], &bare["sim"]), (&json!([]), &listed["sim"]));
    assert!(folder.run("devices --backend sim").exits(0).stdout.contains("sim 1: phone"));
    folder.run_without_driver("devices --backend vulkan").exits(3);
}

#[test]
fn a_captured_adapter_runs_on_the_simulator_with_its_limits() {
    let folder = Folder::new();
    let real =
        &folder.run("devices --backend vulkan --device 0 --json").exits(0).json()["vulkan"][0];
    folder.run("devices --backend vulkan --device 0 --save-profile gpu.toml").exits(0);
    let copy = &folder.run("devices --device gpu.toml --json").exits(0).json()["sim"][0];
    assert_eq!((&copy["name"], &copy["limits"]), (&real["name"], &real["limits"]));
    let command = format!("{SAXPY} --bind 1=zeros:16 --print 1:f32 --device gpu.toml");
    assert_eq!(folder.run_without_driver(&command).exits(0).stdout, "1: 2.0 5.0 6.0 -8.0\n");
}

#[test]
fn a_bad_profile_or_device_is_named() {
    let folder = Folder::new();
    for (text, cause) in [
        ("version = 2", "version 2 is unknown"),
        ("version = 1\n[limits]\nmax_set = 1", "line 3"),
        ("version = 1\nfeatures = ['Int9']", "line 2: \"Int9\" is not one of"),
        ("version = 1\nlimits.storage_alignment = 3", "storage_alignment is a power of two"),
    ] {
        folder.write("bad.toml", text.as_bytes());
        folder.run("devices --device bad.toml").exits(2).says(cause);
    }
    folder.run("devices --backend sim --device tablet").exits(3).says("minimum, phone, discrete");
    folder.run("devices --backend vulkan --device 99").exits(3);
    // A device that was asked for is never replaced by the simulator.
    folder.run(&format!("{SAXPY} --bind 1=zeros:16 --device no-such-gpu")).exits(3);
}
