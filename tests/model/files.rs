//! Scenario files as people write and save them, and what playing them reports.

use std::{env, fs, process};
use tidegate::Sim;
use tidegate::sim::scenario::{Report, Scenario};
use tidegate::sim::{FindingKind, Profile, Schedule};

const HEAD: &str = "version = 1\nstreams = { a = {}, b = {} }\nbuffers = { x = 64, y = 64 }\n";

fn read(text: &str) -> Scenario {
    Scenario::from_toml(text, ".").unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

/// The first step is on line 5, if `settings` is empty.
fn file(settings: &str, steps: &[&str]) -> String {
    let steps: String = steps.iter().map(|step| format!("{{ {step} }},\n")).collect();
    format!("{HEAD}{settings}steps = [\n{steps}]\n")
}

fn play(settings: &str, steps: &[&str]) -> Report {
    read(&file(settings, steps)).simulate_on(&Sim::builder())
}

fn problems(report: &Report) -> Vec<(&str, &[usize])> {
    report.problems.iter().map(|problem| (problem.kind.name(), &problem.steps[..])).collect()
}

fn manual_example() -> &'static str {
    include_str!("../../docs/scenarios.md").split("```").nth(1).unwrap().trim_start_matches("toml")
}

#[test]
fn the_manuals_example_is_clean_and_without_its_wait_races() {
    let report = read(manual_example()).simulate_on(&Sim::builder());
    assert!(report.is_clean() && report.compared_bytes == 16, "{report}");
    let racy = read(&manual_example().replace(r#"{ on = "b", do = "wait", event = "e" },"#, ""));
    let report = racy.simulate();
    assert_eq!(problems(&report), [("missing-dependency", &[0, 2][..])]);
    assert!(report.to_string().contains("make stream `b` wait"), "{report}");
    let small = racy.shrink(|it| {
        it.simulate().problems.iter().any(|it| it.kind == FindingKind::MissingDependency)
    });
    assert_eq!(small.len(), 2, "{small}");
}

#[test]
fn line_ends_a_byte_order_mark_key_order_and_table_style_change_nothing() {
    let clean = manual_example();
    assert_eq!(read(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))), read(clean));
    let tables = "version = 1\n[[steps]]\nvalue = 0x7\nbuffer = 'x'\ndo = 'fill'\non = 'a'\n\
                  [buffers]\ny = 6_4\nx = 64\n[streams.b]\n[streams.a]\n";
    assert_eq!(
        read(tables),
        read(&file("", &[r#"on = "a", do = "fill", buffer = "x", value = 7"#]))
    );
}

#[test]
fn what_is_written_reads_back_the_same_with_names_in_any_script() {
    let names = r#""缓冲" = 4, "a\"b\n = { c }" = 4, "مخزن" = 18446744073709551615"#;
    let step = r#"{ do = "copy", from = "缓冲", to = "a\"b\n = { c }" }"#;
    let named = read(&format!("version = 1\nbuffers = {{ {names} }}\nsteps = [{step}]"));
    for scenario in (0..200).map(|seed| Scenario::random(seed, 40)).chain([named]) {
        assert_eq!(read(&scenario.to_toml()), scenario);
    }
}

#[test]
fn a_mistake_gives_its_line_and_cause() {
    let second = |step| file("", &[r#"do = "sync""#, step]);
    let table = |keys| format!("{HEAD}[[steps]]\ndo = \"fill\"\nvalue = 1\n{keys}\n");
    for (text, line, cause) in [
        (second(r#"do = "fil""#), 6, "`fil`"),
        (second(r#"do = "sync", al = true"#), 6, "al"),
        (second(r#"do = "fill", buffer = "x""#), 6, "`value`"),
        (second(r#"do = "fill", buffer = "x", value = -1"#), 6, "-1"),
        (second(r#"do = "sync", on = "c""#), 6, "unknown stream \"c\""),
        (second(r#"do = "wait", event = "e""#), 6, "unknown event \"e\""),
        (second(r#"do = "write", buffer = "x""#), 6, "one of `u32`"),
        (second(r#"do = "allocate", buffer = "x", len = 4"#), 6, "is taken"),
        (
            second(r#"do = "dispatch", kernel = "paint", addresses = "pushed""#),
            6,
            "add, count and mix",
        ),
        (
            second(
                r#"do = "dispatch", kernel = "mix", addresses = "pushed", bind = [{ buffer = "x" }]"#,
            ),
            6,
            "in order",
        ),
        (
            second(
                r#"do = "dispatch", kernel = "add", addresses = "pushed", bind = [{ buffer = "x", offset = 2 }]"#,
            ),
            6,
            "multiple of 4",
        ),
        (second(r#"on = "a""#), 6, "needs `do`"),
        (second("do = sync"), 6, "quoted"),
        (table("buffer = \"x\"\nofset = 4"), 8, "ofset"),
        (table("buffer = \"z\""), 7, "unknown buffer \"z\""),
        (file("order = 1\n", &[]), 4, "`order`"),
        (file("simulator = { profile = \"tv\" }\n", &[]), 4, "unknown profile"),
        (file("kernels = { k = { file = \"absent.spv\" } }\n", &[]), 4, "absent.spv"),
        ("novelty = 1\nversion = 2\n".into(), 2, "unknown version"),
        ("version = \"1\"\n".into(), 1, "without quotes"),
        ("version = 1\nsteps = 3\n".into(), 2, "an array of tables"),
        (String::new(), 1, "version = 1"),
    ] {
        let error = Scenario::from_toml(&text, ".").unwrap_err();
        assert!(
            error.line() == Some(line) && error.to_string().contains(cause),
            "{error} in\n{text}"
        );
    }
}

#[test]
fn too_many_bytes_or_steps_are_refused() {
    let refusal = |text: String| Scenario::from_toml(&text, ".").unwrap_err().to_string();
    assert!(refusal("#".repeat(Scenario::MAX_BYTES + 1)).contains("16 MiB"));
    let steps = "{},".repeat(Scenario::MAX_STEPS + 1);
    assert!(refusal(format!("version = 1\nsteps = [{steps}]")).contains("1,000,000 steps"));
}

#[test]
fn a_kernel_file_is_found_beside_its_scenario() {
    let folder = env::temp_dir().join(format!("tidegate-scenario-{}", process::id()));
    let steps = [
        r#"do = "write", buffer = "x", f32 = [1.5, -2]"#,
        r#"do = "dispatch", kernel = "k", groups = [1], bind = [{ buffer = "x" }]"#,
        r#"do = "expect", buffer = "x", f32 = [3, -4]"#,
    ];
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("k.spv"), include_bytes!("../../examples/shaders/double.spv")).unwrap();
    fs::write(folder.join("s.toml"), file("kernels.k.file = \"k.spv\"\n", &steps)).unwrap();
    let scenario = Scenario::read(folder.join("s.toml"));
    fs::remove_dir_all(folder).unwrap();
    let report = scenario.unwrap().simulate_on(&Sim::builder());
    assert!(report.is_clean() && report.compared_bytes == 8, "{report}");
}

#[test]
fn built_in_kernels_reach_their_ranges_by_address() {
    let steps = [
        r#"do = "dispatch", kernel = "add", value = 2, addresses = "pushed", bind = [{ buffer = "x" }]"#,
        r#"do = "dispatch", kernel = "count", value = 1, addresses = "declared", bind = [{ buffer = "y", offset = 8 }]"#,
        r#"do = "dispatch", kernel = "mix", value = 10, addresses = "declared", bind = [{ buffer = "x", len = 8 }, { buffer = "y", offset = 4 }]"#,
        r#"do = "expect", buffer = "y", u32 = [0, 12, 15, 1]"#,
    ];
    let report = play("", &steps);
    assert!(report.is_clean() && report.compared_bytes == 16, "{report}");
}

#[test]
fn a_wrong_value_names_its_step_and_byte() {
    let fill = r#"do = "fill", buffer = "x", offset = 8, value = 7"#;
    let report = play("", &[fill, r#"do = "expect", buffer = "x", offset = 4, u32 = [0, 8, 7]"#]);
    let text = "wrong-value at step 1: buffer \"x\" has 7 at byte 8, not 8; 1 of 3 values differ\n";
    assert_eq!(report.to_string(), text);
}

#[test]
fn a_gate_that_is_never_opened_is_a_stall() {
    let steps = [
        r#"do = "gate", gate = "g""#,
        r#"on = "a", do = "wait", event = "g""#,
        r#"on = "a", do = "sync""#,
    ];
    assert_eq!(problems(&play("", &steps)), [("stall", &[1, 2][..])]);
    assert_eq!(problems(&play("", &steps[..2])), [("stall", &[1][..])]);
    assert!(play("", &[steps[0], steps[1], r#"do = "open", gate = "g""#, steps[2]]).is_clean());
}

#[test]
fn an_error_ends_the_run_unless_its_step_expects_it() {
    let step = r#"do = "fill", buffer = "x", value = 1, len = 65"#;
    assert_eq!(play("", &[step]).refusal.unwrap().step, Some(0));
    assert!(play("", &[&format!("{step}, fails = \"invalid\"")]).is_clean());
    let report = play("", &[r#"do = "sync", fails = "timeout""#]);
    assert_eq!(problems(&report), [("wrong-outcome", &[0][..])]);
}

#[test]
fn a_saved_simulator_is_the_one_that_runs_and_a_custom_profile_is_refused() {
    let racy = read(&manual_example().replace("{ on = \"b\", do = \"wait\", event = \"e\" },", ""));
    let (mut profile, schedule) = (Profile::phone(), Schedule::pct(2, 9));
    let saved = read(&racy.clone().with_sim(7, &profile, &schedule).unwrap().to_toml());
    let run = |report: Report| {
        let finding = report.problems[0].finding.clone().unwrap();
        (finding.seed, finding.profile, finding.schedule)
    };
    assert_eq!(run(saved.simulate()), (7, "phone".into(), schedule.clone()));
    assert_eq!(run(saved.simulate_on(&Sim::builder())), (0, "discrete".into(), Schedule::Random));
    profile.watchdog_ns = None;
    let refusal = racy.with_sim(7, &profile, &schedule).unwrap_err();
    assert!(refusal.to_string().contains("only built-in profiles"), "{refusal}");
}

#[test]
fn an_error_in_a_file_has_its_path() {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml");
    let error = Scenario::read(&path).unwrap_err();
    assert_eq!((error.path(), error.line()), (Some(&*path), Some(1)));
    assert!(error.to_string().starts_with(&format!("{}: line 1: ", path.display())), "{error}");
}
