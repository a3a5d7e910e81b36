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
        ("version = 1\nlimits.storage_alignment = 3", "line 2: a profile's storage_alignment"),
    ] {
        folder.write("bad.toml", text.as_bytes());
        folder.run("devices --device bad.toml").exits(2).says(cause);
    }
    folder.run("devices --backend sim --device tablet").exits(3).says("minimum, phone, discrete");
    folder.run("devices --backend vulkan --device 99").exits(3);
    // A device that was asked for is never replaced by the simulator.
    folder.run(&format!("{SAXPY} --bind 1=zeros:16 --device no-such-gpu")).exits(3);
}

/// As `vulkaninfo --json` writes a device of Vulkan 1.1, without the members that tidegate ignores.
const REPORT: &str = include_str!("vulkaninfo.json");

#[test]
fn a_vulkaninfo_file_is_a_profile() {
    let folder = Folder::new();
    folder.write("gpu.JSON", format!("\u{feff}{}", REPORT.replace('\n', "\r\n")).as_bytes());
    folder.run("devices --device gpu.JSON --save-profile gpu.toml").exits(0);
    let read = &folder.run("devices --device gpu.toml --json").exits(0).json()["sim"][0];
    let has = |feature: &str| read["features"].as_array().unwrap().contains(&feature.into());
    assert!(["Int16", "Storage16", "SubgroupVote", "Timestamps", "Images"].into_iter().all(has));
    assert!(!["Int64", "SubgroupBallot", "CooperativeMatrix", "HostImport"].into_iter().any(has));
    let limits = &read["limits"];
    assert_eq!((&read["name"], &limits["spirv_version"]), (&json!("Pocket #2"), &json!([1, 4])));
    assert_eq!(
        (&limits["max_storage_buffers"], &limits["max_sampled_images"]),
        (&json!(24), &json!(48))
    );
    assert_eq!(
        (&limits["max_subgroup_size"], &limits["timestamp_period_fs"]),
        (&json!(8), &json!(52_083_300))
    );
    assert_eq!(
        read["queues"],
        json!([{ "family": 0, "compute": true }, { "family": 1, "compute": false }])
    );
    let formats = json!({
        "storage": ["Rg16Float"], "sampled": ["R8Unorm"], "linear_filter": ["R8Unorm"],
        "storage_texels": [], "uniform_texels": [],
    });
    assert_eq!(
        (&read["formats"], &read["liberties"]["relaxed_precision"]),
        (&formats, &json!(true))
    );
    let command = format!("{SAXPY} --bind 1=zeros:16 --print 1:f32 --device gpu.JSON");
    assert_eq!(folder.run_without_driver(&command).exits(0).stdout, "1: 2.0 5.0 6.0 -8.0\n");
}

#[test]
fn a_mistake_in_a_vulkaninfo_file_is_named_with_its_line() {
    let folder = Folder::new();
    for (from, to, place, cause) in [
        ("Size\": 8,", "Size\": eight,", "subgroupSize", "not JSON: expected value"),
        (
            "Size\": 8,",
            "Size\": 12,",
            "subgroupSize",
            "a profile's subgroup_size is a power of two",
        ),
        (
            "Size\": 16384",
            "Size\": -1",
            "SharedMemory",
            "`maxComputeSharedMemorySize` is not a whole",
        ),
        ("[256, 256, 64]", "[256, 256]", "WorkGroupSize", "`maxComputeWorkGroupSize` is missing"),
        ("maxPushConstantsSize", "other", "\"properties", "`maxPushConstantsSize` is missing"),
        ("Int16\": true", "Int16\": \"yes\"", "shaderInt16", "`shaderInt16` is not true or false"),
        ("4198400", "4194304", "apiVersion", "tidegate needs Vulkan 1.1"),
        ("QUEUE_COMPUTE", "QUEUE_OTHER", "queueFamilies", "no queue family computes"),
        ("capabilities", "other", "{", "there are no `capabilities`"),
    ] {
        let line = 1 + REPORT.lines().position(|line| line.contains(place)).unwrap();
        folder.write("bad.json", REPORT.replace(from, to).as_bytes());
        let message = format!("bad.json: line {line}: {cause}");
        folder.run("devices --device bad.json").exits(2).says(&message);
    }
}

#[test]
fn a_vendors_name_picks_its_profile_where_no_adapter_has_that_name() {
    let (folder, command) = (Folder::new(), format!("{SAXPY} --bind 1=zeros:16 --device Mali"));
    assert_eq!(
        folder.run_without_driver(&format!("{command} --json")).exits(0).json()["device"],
        "mali"
    );
    folder.run_without_driver(&format!("{command} --backend vulkan")).exits(3);
}
