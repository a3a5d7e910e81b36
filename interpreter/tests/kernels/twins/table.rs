//! Reads the tables of twins. Each entry is `//: name | exposure | right values | groups x invocations`,
//! and then the body of `main`, or declarations that include `main`. The grid is 1 x 1 unless given.
//!
//! The exposure is a kind of finding, `wrong` for a wrong value, `any`, or `none` where there is no faulty
//! twin. `, folded` after it says that `-O` removes the fault. Floats need only be near.

use tidegate_interpreter::FaultKind;

use super::{Exposure, Twins, Value};
use crate::glslc::{self, Entry};
use crate::trial::Trial;

fn value(word: &str) -> Value {
    match word.strip_prefix("0x") {
        Some(digits) => Value::Bits(u32::from_str_radix(digits, 16).unwrap()),
        None if word.contains('.') => {
            Value::Near { value: word.parse().unwrap(), tolerance: 0.005 }
        }
        None => Value::Bits(word.parse::<i64>().unwrap() as u32),
    }
}

fn twins(Entry { name, fields, first_line, text }: Entry) -> Twins {
    let exposure = match fields[0].trim_end_matches(", folded") {
        "none" => Exposure::None,
        "any" => Exposure::Any,
        "wrong" => Exposure::WrongValue,
        "undefined-value" => Exposure::Finding(FaultKind::UndefinedValue),
        "uninitialized-read" => Exposure::Finding(FaultKind::UninitializedRead),
        "data-race" => Exposure::Finding(FaultKind::DataRace),
        "out-of-bounds" => Exposure::Finding(FaultKind::OutOfBounds),
        "step-limit" => Exposure::Finding(FaultKind::StepLimit),
        "barrier-divergence" => Exposure::Finding(FaultKind::BarrierDivergence),
        other => panic!("{name}: what is `{other}`?"),
    };
    let (groups, invocations) = fields.get(2).unwrap_or(&"1 x 1").split_once(" x ").unwrap();
    let prelude = include_str!("prelude.glsl").replace("INVOCATIONS", invocations);
    let (open, close) = if text.contains("void main") { ("", "") } else { ("void main() {", "}") };
    let marked =
        |mark| Some((first_line + text.lines().position(|line| line.ends_with(mark))?) as u32);
    let buffers = vec![vec![0; 8], vec![0; 256], vec![0; 256]];
    Twins {
        name: name.into(),
        source: format!("{prelude}{open}\n#line {first_line}\n{text}{close}\n"),
        trial: Trial {
            push: vec![0],
            unwritten: Some(2),
            ..Trial::new(groups.parse().unwrap(), buffers, 0)
        },
        right: fields[1].split(' ').map(value).collect(),
        exposure,
        is_folded: fields[0].ends_with(", folded"),
        lines: marked("// from").zip(marked("// used")),
    }
}

pub fn read(table: &'static str) -> Vec<Twins> {
    glslc::entries(table).map(twins).collect()
}
