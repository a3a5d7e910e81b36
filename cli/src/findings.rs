//! The simulator's findings as a report.

use crate::report::{Report, Status};
use serde_json::{Value, json};
use tidegate::sim::Finding;

/// A report whose JSON has `findings`, and which fails if there are any.
pub fn report(findings: &[Finding]) -> Report {
    Report {
        status: if findings.is_empty() { Status::Success } else { Status::Finding },
        text: findings.iter().map(|finding| format!("{finding}\n")).collect(),
        json: json!({ "findings": findings.iter().map(to_json).collect::<Value>() }),
    }
}

/// A field that the finding lacks is left out.
pub fn to_json(finding: &Finding) -> Value {
    let kernel = finding.kernel.as_ref();
    let invocations = kernel.map(|kernel| {
        let all = kernel.invocations.iter();
        all.map(|found| json!({ "workgroup": found.workgroup, "local": found.local }))
            .collect::<Value>()
    });
    let mut json = json!({
        "kind": finding.kind.name(),
        "message": finding.message,
        "seed": finding.seed,
        "profile": finding.profile,
        "bytes": finding.bytes.as_ref().map(|bytes| [bytes.start, bytes.end]),
        "file": kernel.and_then(|kernel| kernel.file.as_ref()),
        "line": kernel.and_then(|kernel| kernel.line),
        "variable": kernel.and_then(|kernel| kernel.variable.as_ref()),
        "invocations": invocations,
    });
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    json
}
