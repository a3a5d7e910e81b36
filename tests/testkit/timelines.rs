//! A failure's timeline.

use serde_json::Value;
use tidegate::sim::Profile;
use tidegate::sim::testkit::{Check, Failure};
use tidegate::{Config, Context, Limits, Policy, Stream, StreamDesc, Transfer};

fn events(failure: &Failure) -> Vec<Value> {
    let mut trace: Value = serde_json::from_str(failure.timeline().unwrap()).unwrap();
    serde_json::from_value(trace["traceEvents"].take()).unwrap()
}

#[test]
fn on_every_profile_both_calls_of_a_race_are_marked_on_their_thread_and_their_queue() {
    let first_line = line!() + 5;
    let program = |sim| {
        let mut gpu = Context::new(sim, Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
        let (other, x) = (gpu.create_stream(StreamDesc::new())?, gpu.create_buffer(8)?);
        gpu.on(other).transfer(Transfer::fill(x.slice(4..), 0).label("harmless"))?;
        gpu.on(other).transfer(Transfer::fill(x.slice(..4), 1).label("first"))?;
        gpu.on(Stream::DEFAULT).transfer(Transfer::fill(x.slice(..4), 2).label("second"))?;
        Ok(gpu.synchronize()?)
    };
    for profile in Profile::all() {
        let events = events(&Check::new().profiles([profile]).try_run(program).unwrap_err());
        let named = |name: &str| Vec::from_iter(events.iter().filter(|it| it["name"] == name));
        let track_of = |slice: &Value| {
            let track = named("thread_name").into_iter().find(|it| it["tid"] == slice["tid"]);
            track.unwrap()["args"]["name"].as_str().unwrap()
        };
        assert_eq!(named("harmless").len(), 2);
        for (label, line) in [("first", first_line), ("second", first_line + 1)] {
            let [call, command] = named(&format!("[missing-dependency] {label}"))[..] else {
                panic!("{events:#?}")
            };
            assert!(track_of(call).starts_with("thread") && track_of(command).starts_with("queue"));
            assert!(command["args"]["call"].as_str().unwrap().ends_with(&format!(":{line}")));
            assert!(command["dur"].as_f64() > Some(0.0));
            assert!(command["ts"].as_f64() >= call["ts"].as_f64());
        }
    }
}

#[test]
fn the_ending_of_a_program_is_marked_with_any_text() {
    let text = "a \"quote\", a \\ and a\nline\u{1}";
    let events = events(&Check::new().try_run(|_| Err(text.into())).unwrap_err());
    let mark = events.iter().find(|event| event["name"] == "[error]").unwrap();
    assert_eq!(mark["args"]["finding"], format!("the program returned: {text}"));
    assert_eq!(Check::new().seeds(0..0).try_run(|_| Ok(())).unwrap_err().timeline(), None);
}

#[test]
fn the_environment_names_a_folder_for_timelines() {
    let folder = std::env::temp_dir().join(format!("tidegate-timelines-{}", std::process::id()));
    let test = "reports::a_race_panics_on_the_first_run_with_both_lines_and_the_replay";
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    assert!(
        child
            .args(["--exact", test])
            .env("TIDEGATE_TIMELINES", &folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    let saved = std::fs::read_to_string(folder.join(test.replace(':', "_") + ".json")).unwrap();
    std::fs::remove_dir_all(folder).unwrap();
    assert!(saved.contains("[missing-dependency] fill"));
}
