//! Findings as the command and the Vulkan driver write them in their reports.

use alloc::string::ToString;
use serde_json::{Value, json};

use crate::{Allowance, Finding, Invocation};

#[doc(hidden)]
pub fn invocation_json(invocation: &Invocation) -> Value {
    json!({ "workgroup": invocation.workgroup, "local": invocation.local })
}

impl Finding {
    /// All but its calls and its difference. A field that it lacks is left out.
    #[doc(hidden)]
    pub fn to_json(&self) -> Value {
        let mut json = json!({
            "kind": self.kind.name(),
            "message": self.message,
            "seed": self.seed,
            "profile": self.profile,
            "bytes": self.bytes.as_ref().map(|bytes| [bytes.start, bytes.end]),
        });
        if let Some(kernel) = &self.kernel {
            (json["file"], json["line"]) = (kernel.file.clone().into(), kernel.line.into());
            json["used_file"] = kernel.used_file.clone().into();
            json["used_line"] = kernel.used_line.into();
            json["variable"] = kernel.variable.clone().into();
            json["invocations"] = kernel.invocations.iter().map(invocation_json).collect();
            let lines = kernel.lines.iter();
            json["lines"] = lines
            .map(|it| json!({ "file": it.file.as_deref(), "line": it.line, "text": it.text.as_deref() }))
            .collect();
            json["allowance"] = Allowance::of(self).to_string().into();
        }
        if let Some(fields) = json.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        json
    }
}
