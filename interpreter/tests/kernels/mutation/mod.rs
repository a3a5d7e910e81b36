//! Correct kernels, and the mutants that lack one of their barriers, fences, `coherent`s or initializations.
//!
//! Each entry of a table is `//: name | result`. It runs as four workgroups, with the data at binding 0, the
//! result at binding 1, and zeros at binding 2.

mod mutants;
mod results;

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use crate::glslc::{self, Entry};
use crate::trial::{Run, Trial};
use mutants::Mutant;

const TABLES: [&str; 3] =
    [include_str!("sums.glsl"), include_str!("orders.glsl"), include_str!("tiles.glsl")];

/// A kernel as it is written, or one of its mutants.
struct Variant {
    kernel: &'static str,
    result: &'static str,
    mutant: Option<Mutant>,
    module: Vec<u32>,
}

impl Variant {
    fn is_correct(&self) -> bool {
        self.mutant.as_ref().is_none_or(Mutant::is_correct)
    }
}

fn variants(folder: &str) -> Vec<Variant> {
    let (mut variants, mut sources) = (Vec::new(), Vec::new());
    for Entry { name, fields, first_line, text } in TABLES.into_iter().flat_map(glslc::entries) {
        for mutant in [None].into_iter().chain(mutants::of(text).into_iter().map(Some)) {
            let text = mutant.as_ref().map_or(text, |mutant| &mutant.text);
            sources.push(format!("{}#line {first_line}\n{text}\n", include_str!("prelude.glsl")));
            variants.push(Variant { kernel: name, result: fields[0], mutant, module: vec![] });
        }
    }
    let modules = glslc::compile(folder, &[], &sources);
    variants
        .into_iter()
        .zip(modules)
        .map(|(variant, module)| Variant { module, ..variant })
        .collect()
}

/// Prints how many faulty mutants of each kind `trouble` exposes. Returns its false alarms and its misses.
fn survey(folder: &str, trouble: impl Fn(usize, &Variant) -> Option<String>) -> [Vec<String>; 2] {
    let (mut alarms, mut misses, mut counts) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (number, variant) in variants(folder).iter().enumerate() {
        let change = variant.mutant.as_ref().map(|mutant| (mutant.lack, mutant.line));
        let name = format!("{} ({folder}, {number}.comp), without {change:?}", variant.kernel);
        let trouble = trouble(number, variant);
        let key = (change.map(|(lack, _)| lack), variant.is_correct());
        let (exposed, all) = counts.entry(key).or_insert((0, 0));
        (*exposed, *all) = (*exposed + usize::from(trouble.is_some()), *all + 1);
        match trouble {
            Some(trouble) if variant.is_correct() => alarms.push(format!("{name}: {trouble}")),
            None if !variant.is_correct() => misses.push(format!("{name}: not exposed")),
            _ => {}
        }
    }
    for ((lack, is_correct), (exposed, all)) in counts {
        println!(
            "without {lack:?}, {}: {exposed} of {all} exposed",
            if is_correct { "correct" } else { "faulty" }
        );
    }
    [alarms, misses]
}

#[test]
fn correct_kernels_are_right_and_silent_and_every_faulty_mutant_is_exposed() {
    let buffers = vec![results::data(), vec![0; 256], vec![0; 1024]];
    let trial = Trial::new(4, buffers, 1);
    let wrong = survey("mutants", |_, variant| {
        let is_troubled =
            |run: &Run| !run.findings.is_empty() || !results::is_right(variant.result, &run.shown);
        trial.runs(&variant.module).find(is_troubled).map(|run| run.to_string())
    });
    crate::assert_none(&wrong.concat());
}

#[test]
#[ignore = "counts the mutants that a real driver exposes; needs Vulkan, and `tidegate` and `timeout` on the path"]
fn a_real_driver_gives_the_right_results() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutants-vulkan");
    let data = results::data().iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let run = |number: usize, variant: &Variant| {
        let mut flags =
            format!("20 tidegate run {number}.comp.spv --backend vulkan --groups 4 --out 1=result");
        flags += &format!(" --bind 0=u32:{data} --bind 1=zeros:1024");
        if fs::read_to_string(folder.join(format!("{number}.comp")))
            .unwrap()
            .contains("binding = 2")
        {
            flags += " --bind 2=zeros:4096";
        }
        let output =
            Command::new("timeout").args(flags.split(' ')).current_dir(&folder).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(!matches!(output.status.code(), Some(2 | 127)), "{}: {complaint}", variant.kernel);
        if !output.status.success() {
            return Some(format!("{}: {complaint}", output.status));
        }
        let result = crate::words(&fs::read(folder.join("result")).unwrap());
        (!results::is_right(variant.result, &result)).then(|| format!("{result:?}"))
    };
    let [alarms, _] =
        survey("mutants-vulkan", |number, variant| (0..3).find_map(|_| run(number, variant)));
    crate::assert_none(&alarms);
}
