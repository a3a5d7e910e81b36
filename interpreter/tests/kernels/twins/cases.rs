//! Reads the whole kernels in `cases/`. Each gives the flags of `tidegate run` on a line `// run:`, and the
//! values that it must print on a line `// right:`.

use std::fs;

use super::{Exposure, Twins, Value};
use crate::trial::Trial;

/// The words of `zeros:BYTES` or `TYPE:VALUE,VALUE`.
fn data(text: &str) -> Vec<u32> {
    let (of_type, values) = text.split_once(':').unwrap();
    let word = |value: &str| match value.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
        None if of_type == "f32" => value.parse::<f32>().unwrap().to_bits(),
        None => value.parse::<i64>().unwrap() as u32,
    };
    if of_type == "zeros" {
        vec![0; word(values) as usize / 4]
    } else {
        values.split([',', ' ']).map(word).collect()
    }
}

fn twins(name: String, source: String) -> Twins {
    let header = |prefix| source.lines().find_map(|line| line.strip_prefix(prefix)).unwrap();
    let mut trial = Trial::new(1, vec![], 0);
    let mut right = Vec::new();
    for flag in header("// run: --").split(" --") {
        match flag.split_once(' ').unwrap() {
            ("groups", count) => trial.groups = count.parse().unwrap(),
            ("push", values) => trial.push = data(values),
            ("bind", binding) => trial.buffers.push(data(binding.split_once('=').unwrap().1)),
            ("print", shown) => {
                let (binding, of_type) = shown.split_once(':').unwrap();
                let value = |bits| match of_type {
                    "f32" => Value::Near { value: f32::from_bits(bits), tolerance: 0.0 },
                    _ => Value::Bits(bits),
                };
                trial.shown = binding.parse().unwrap();
                right = data(&format!("{of_type}:{}", header("// right: ")))
                    .into_iter()
                    .map(value)
                    .collect();
            }
            (other, _) => assert_eq!(other, "step-limit"),
        }
    }
    Twins { name, source, trial, right, exposure: Exposure::Any, is_folded: false, lines: None }
}

pub fn all() -> Vec<Twins> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels/twins/cases");
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &std::path::PathBuf| {
        twins(path.file_name().unwrap().display().to_string(), fs::read_to_string(path).unwrap())
    };
    paths.iter().map(read).collect()
}
