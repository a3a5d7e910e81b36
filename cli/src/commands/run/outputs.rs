//! Writes and prints what `--out`, `--trace` and `--print` ask for, after a launch without
//! findings.

use super::LaunchArgs;
use super::job::{Finished, Job};
use crate::npy::Shape;
use crate::report::{Report, Result};
use crate::slot::Place;
use crate::{files, value};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use tidegate::ScalarType;

pub fn deliver(
    args: &LaunchArgs,
    trace: Option<&Path>,
    job: &Job,
    finished: &Finished,
    report: &mut Report,
) -> Result<()> {
    let read = &finished.read;
    let header = |(slot, path): &(Place, PathBuf)| {
        let flat = |ty| Shape::flat(ty, read[slot].len());
        let shape = job.inputs[slot].data.shape.clone();
        let shape = shape.or_else(|| flat(args.printed_type(*slot)?));
        let shape = shape.or_else(|| flat(ScalarType::Uint(8)));
        shape
            .filter(|_| files::has_extension(path, "npy"))
            .map(|it| it.header())
            .unwrap_or_default()
    };
    let headers: Vec<Vec<u8>> = args.out.iter().map(header).collect();
    let outputs = args.out.iter().zip(&headers);
    let outputs = outputs.map(|((slot, path), header)| (&**path, vec![&header[..], &read[slot]]));
    let trace =
        trace.zip(finished.trace.as_ref()).map(|(path, text)| (path, vec![text.as_bytes()]));
    files::write_all(&outputs.chain(trace).collect::<Vec<_>>())?;
    let print = |&(slot, ty): &_| print(slot, ty, &read[&slot], &mut report.text);
    report.json["printed"] = args.print.iter().map(print).collect();
    Ok(())
}

fn print(slot: Place, ty: ScalarType, bytes: &[u8], text: &mut String) -> Value {
    let values = || value::decode(ty, bytes);
    *text += &format!("{slot}:");
    text.extend(values().map(|value| format!(" {}", value::show(value))));
    text.push('\n');
    let values: Value = values().map(value::to_json).collect();
    let mut json = json!({ "type": ty.name(), "values": values });
    match slot {
        Place::Named(name) => json["name"] = name.into(),
        Place::Binding(slot, element) => {
            (json["set"], json["binding"]) = (slot.set().into(), slot.binding().into());
            element.into_iter().for_each(|element| json["element"] = element.into());
        }
    }
    json
}
