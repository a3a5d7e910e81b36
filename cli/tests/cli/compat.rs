//! The command lines of earlier releases, from `tests/compat`.

use crate::harness::{Folder, Outcome};
use serde_json::Value;
use std::{fs, path::Path};

macro_rules! stored {
    ($folder:expr, $release:literal: $($name:literal),*) => {
        $($folder.write($name, include_bytes!(concat!("../../../tests/compat/", $release, "/", $name)));)*
    };
}

/// Whether `found` holds all that `expected` does, by the rules atop `commands.toml`.
fn holds(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => expected
            .iter()
            .all(|(key, expected)| found.get(key).is_some_and(|found| holds(found, expected))),
        (Value::Array(found), Value::Array(expected)) => {
            let is_open = expected.last().is_some_and(|last| last == "...");
            let expected = &expected[..expected.len() - usize::from(is_open)];
            (found.len() == expected.len() || is_open && found.len() > expected.len())
                && found.iter().zip(expected).all(|(found, expected)| holds(found, expected))
        }
        _ => expected == "*" || found == expected,
    }
}

fn run_commands(folder: &Folder) {
    let read = |name| fs::read(folder.path(name)).unwrap();
    let commands: Value = toml::from_slice(&read("commands.toml")).unwrap();
    for command in commands["command"].as_array().unwrap() {
        let line = command["line"].as_str().unwrap();
        let mut process = folder.command(line);
        let own_folder = Path::new(process.get_program()).parent().unwrap().to_owned();
        let outcome = Outcome::of(process.env("PATH", own_folder));
        assert_eq!(
            outcome.status.map(i64::from),
            command["status"].as_i64(),
            "{line}: {outcome:#?}"
        );
        let compare = |found: Value, expected| {
            let expected = serde_json::from_str(expected).unwrap();
            assert!(holds(&found, &expected), "{line}\ngave {found}\nnot {expected}");
        };
        if let Some(expected) = command["json"].as_str() {
            compare(outcome.json(), expected);
        }
        if let Some(expected) = command["report"].as_str() {
            compare(serde_json::from_slice(&read("report.json")).unwrap(), expected);
        }
        for file in command["writes"].as_array().into_iter().flatten() {
            assert!(folder.path(file.as_str().unwrap()).exists(), "{line} did not write {file}");
        }
    }
}

fn folder_of_0_1() -> Folder {
    let folder = Folder::new();
    stored!(folder, "0.1": "affine.spv", "faulty.spv", "paint.spv", "steps.wgsl", "values.bin", "values.npy");
    stored!(folder, "0.1": "commands.toml", "model.toml", "profile.toml", "race.toml", "steps.toml");
    folder
}

#[test]
fn the_command_lines_of_0_1_give_their_statuses_and_keys() {
    run_commands(&folder_of_0_1());
}

#[cfg(target_os = "linux")]
#[test]
fn the_command_lines_of_0_2_give_their_statuses_and_keys() {
    let folder = folder_of_0_1();
    stored!(folder, "0.2": "debugging.spv", "gather.spv", "lanes.spv", "allow.txt", "vulkaninfo.json");
    stored!(folder, "0.2": "commands.toml", "profile.toml", "steps.toml");
    run_commands(&folder);
}
