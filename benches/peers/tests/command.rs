//! The command from end to end, on whatever Vulkan device there is. No time is asserted.

use std::fs;
use std::process::Command;

fn peers(arguments: &[&str]) -> Vec<u8> {
    let output = Command::new(env!("CARGO_BIN_EXE_peers")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn a_quick_run_passes_its_checks_and_can_be_published() {
    let json = peers(&["--quick", "--json", "--rounds=2"]);
    let report: serde_json::Value = serde_json::from_slice(&json).unwrap();
    for workload in
        ["fresh", "chain", "chains", "round-trip", "long-wait", "replay", "alloc", "saxpy", "token"]
    {
        for implementation in ["tidegate", "ash"] {
            let mut results = report["results"].as_array().unwrap().iter();
            let found = results
                .find(|it| it["workload"] == workload && it["implementation"] == implementation);
            assert!(found.unwrap()["median"].as_f64().unwrap() > 0.0);
        }
    }

    let [run, page, chart] =
        ["json", "md", "svg"].map(|it| format!("{}/page.{it}", env!("CARGO_TARGET_TMPDIR")));
    fs::write(&run, json).unwrap();
    fs::write(&page, "before\n<!-- table -->\nstale\n<!-- end of table -->\nafter\n").unwrap();
    peers(&["--page", &page, "--publish", &run, &run]);
    let text = fs::read_to_string(page).unwrap();
    assert!(text.starts_with("before\n") && text.ends_with("-->\nafter\n"), "{text}");
    assert!(text.contains("| chains | us |") && !text.contains("stale"), "{text}");
    assert!(fs::read_to_string(chart).unwrap().contains(">round-trip</text>"));
}
