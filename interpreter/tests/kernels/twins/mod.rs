//! Twins: a faulty kernel, which some run must expose, and its repair, which must be right and silent in
//! every run. Each is compiled with and without `-O`.

mod cases;
mod promises;
mod table;

use tidegate_interpreter::FaultKind;

use crate::glslc;
use crate::trial::{Run, Trial};

/// How a faulty kernel must show.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Exposure {
    /// There is no faulty twin.
    None,
    Finding(FaultKind),
    WrongValue,
    Any,
}

#[derive(Clone, Copy)]
enum Value {
    Bits(u32),
    /// A float, to within `tolerance` of itself or of 1, whichever is larger.
    Near {
        value: f32,
        tolerance: f32,
    },
}

struct Twins {
    name: String,
    /// It is faulty if `FAULTY` is defined.
    source: String,
    trial: Trial,
    right: Vec<Value>,
    exposure: Exposure,
    /// Whether `-O` may remove the fault, by choosing a value for what is undefined or dropping an idle loop.
    is_folded: bool,
    /// The `line` and `used_line` of the finding, if they are to be checked.
    lines: Option<(u32, u32)>,
}

impl Twins {
    fn is_right(&self, run: &Run) -> bool {
        self.right.iter().zip(&run.shown).all(|(&right, &word)| match right {
            Value::Bits(bits) => word == bits,
            Value::Near { value, tolerance } => {
                (f32::from_bits(word) - value).abs() <= tolerance * value.abs().max(1.0)
            }
        })
    }

    fn is_exposed_by(&self, run: &Run, is_optimized: bool) -> bool {
        let lines = self.lines.filter(|_| !is_optimized);
        let is_wanted = |kind, wanted| {
            // The optimizer turns an unwritten local into `OpUndef`, and branches on it into selects.
            kind == wanted
                || (kind, wanted) == (FaultKind::SameValueRace, FaultKind::DataRace)
                || is_optimized
                    && (kind, wanted) == (FaultKind::UndefinedValue, FaultKind::UninitializedRead)
        };
        match self.exposure {
            Exposure::Finding(wanted) => run.findings.iter().any(|finding| {
                is_wanted(finding.kind, wanted)
                    && lines.is_none_or(|lines| Some(lines) == finding.line.zip(finding.used_line))
            }),
            Exposure::WrongValue => !self.is_right(run),
            Exposure::Any | Exposure::None => !run.findings.is_empty() || !self.is_right(run),
        }
    }
}

fn judge(folder: &str, all: &[Twins]) {
    let sources: Vec<_> = all.iter().map(|twins| twins.source.clone()).collect();
    let mut wrong = Vec::new();
    for level in ["-O0", "-O"] {
        let repaired = glslc::compile(&format!("{folder}{level}"), &[level], &sources);
        let faulty =
            glslc::compile(&format!("{folder}{level}-faulty"), &[level, "-DFAULTY"], &sources);
        for (number, twins) in all.iter().enumerate() {
            let name = format!("{} ({folder}{level}, {number}.comp)", twins.name);
            let is_troubled = |run: &Run| !run.findings.is_empty() || !twins.is_right(run);
            if let Some(run) = twins.trial.runs(&repaired[number]).find(is_troubled) {
                wrong.push(format!("{name}: the repair gives {run}"));
            }
            let is_faulty = twins.exposure != Exposure::None && !(twins.is_folded && level == "-O");
            let runs = || twins.trial.runs(&faulty[number]);
            if is_faulty && !runs().any(|run| twins.is_exposed_by(&run, level == "-O")) {
                let run = runs().find(is_troubled).map_or("nothing".into(), |run| run.to_string());
                wrong.push(format!("{name}: wanted {:?}, but found {run}", twins.exposure));
            }
        }
    }
    crate::assert_none(&wrong);
}

#[test]
fn whole_kernels_with_common_faults() {
    judge("cases", &cases::all());
}

#[test]
fn sources_of_undefined_values() {
    judge("sources", &table::read(include_str!("sources.glsl")));
}

#[test]
fn travels_of_undefined_values() {
    judge("travels", &table::read(include_str!("travels.glsl")));
}

#[test]
fn liberties_of_devices() {
    judge("liberties", &table::read(include_str!("liberties.glsl")));
}

#[test]
fn races_in_crowds() {
    judge("crowds", &table::read(include_str!("crowds.glsl")));
}

#[test]
fn schedules_and_progress() {
    judge("schedules", &table::read(include_str!("schedules.glsl")));
}
