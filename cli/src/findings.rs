//! What the simulator saw, as a report: findings, allowed findings, and what kernels printed.

use crate::report::{Report, Status, note};
use crate::value;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use tidegate::sim::{self, Allowance, DebugLine, Finding};

/// A report whose JSON has `findings`, and which fails if there are any.
pub fn report(findings: &[Finding]) -> Report {
    // The calls involved are this program's own, which tell its user nothing.
    let without_calls = |finding: &Finding| {
        let mut finding = finding.clone();
        finding.sites.clear();
        format!("{finding}\n")
    };
    Report {
        status: if findings.is_empty() { Status::Success } else { Status::Finding },
        text: findings.iter().map(without_calls).collect(),
        json: json!({ "findings": findings.iter().map(to_json).collect::<Value>() }),
    }
}

/// Counts the allowed findings, on standard error and in the JSON.
pub fn add_allowed(report: &mut Report, allowed: &BTreeMap<Allowance, u64>) {
    if allowed.is_empty() {
        return;
    }
    for (allowance, &count) in allowed {
        let noun = if count == 1 { "finding" } else { "findings" };
        note(format_args!("{count} {noun} allowed by {allowance}"));
    }
    let each =
        allowed.iter().map(|(it, count)| json!({ "allowance": it.to_string(), "count": count }));
    report.json["allowed"] = allowed.values().sum::<u64>().into();
    report.json["allowances"] = each.collect();
}

/// Puts what kernels printed before the rest.
pub fn add_debug_lines(report: &mut Report, lines: &[DebugLine]) {
    if lines.is_empty() {
        return;
    }
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    report.text.insert_str(0, &text);
    let line = |DebugLine { invocation, text }: &DebugLine| json!({ "workgroup": invocation.workgroup, "local": invocation.local, "text": text });
    report.json["debug_lines"] = lines.iter().map(line).collect();
    if lines.len() == sim::MAX_DEBUG_LINES {
        note(format_args!("only the first {} printed lines are kept", lines.len()));
    }
}

/// A field that the finding lacks is left out.
pub fn to_json(finding: &Finding) -> Value {
    let mut json = finding.to_json();
    if let Some(difference) = &finding.difference {
        json["output"] = difference.output.as_str().into();
        json["element"] = difference.element.into();
        json["value"] = value::to_json(difference.value);
        let other = value::to_json(difference.other_value);
        match &difference.other_run {
            Some((seed, profile)) => {
                json["other"] = json!({ "seed": seed, "profile": profile, "value": other });
            }
            None => json["expected"] = other,
        }
    }
    json
}
