//! The gallery's scenarios: each is found at once, shrinks to a few steps, and passes once repaired.

use crate::play::folder_with;

macro_rules! scenarios {
    ($($name:literal => $kind:literal),* $(,)?) => {
        [$(($name, $kind, include_str!(concat!("../../../examples/gallery/scenarios/", $name)))),*]
    };
}

#[test]
fn each_scenario_is_found_shrinks_to_six_steps_at_most_and_has_a_repair() {
    for (name, kind, text) in scenarios![
        "double-buffer.toml" => "missing-dependency",
        "early-event.toml" => "missing-dependency",
        "early-read.toml" => "missing-dependency",
        "forgotten-gate.toml" => "stall",
        "missing-wait.toml" => "missing-dependency",
        "uncleared-counts.toml" => "uninitialized-read",
    ] {
        let folder = folder_with(text);
        let report = folder.run("check s.toml --json --save shrunk.toml").exits(1).json();
        assert_eq!(report["findings"][0]["kind"], kind, "{name}");
        assert_eq!(report["runs"], 1, "{name}");
        assert!(report["saved"]["steps"].as_u64().unwrap() <= 6, "{name}: {report}");
        let again = folder.run("play shrunk.toml --backend sim --json").exits(1).json();
        assert_eq!(again["findings"][0]["kind"], kind, "{name}");

        folder.write("s.toml", text.replace("# repair: ", "").as_bytes());
        folder.run("check s.toml --seeds 10").exits(0);
    }
}
