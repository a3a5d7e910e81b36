//! Writes a finding as text for people, and as JSON for scripts.

use alloc::string::ToString;
use core::fmt;

use crate::allowance::Allowance;
use crate::choice::Schedule;
use crate::finding::Finding;
use crate::text::Printable;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}{}", self.kind, self.message, self.details())?;
        self.sites.iter().try_for_each(|site| write!(f, "\n  {site}"))?;
        write!(f, "\n  seed {}, profile {}", self.seed, self.profile.printable())?;
        match &self.schedule {
            Schedule::Random => Ok(()),
            schedule => write!(f, ", schedule {schedule}"),
        }
    }
}

impl Finding {
    /// Returns the lines that a report shows below the message of a fault inside a kernel: the source
    /// that the module carries, and how to allow a harmless case. Each begins with a line break.
    pub fn details(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            let Some(kernel) = &self.kernel else { return Ok(()) };
            for line in &kernel.lines {
                let Some(text) = &line.text else { continue };
                write!(f, "\n  {line} | {}", text.trim().replace('\t', " ").printable())?;
            }
            if self.harmless.is_some() {
                let allowance = Allowance::of(self).to_string();
                write!(f, "\n  if this is meant, allow `{}`", allowance.printable())?;
            }
            Ok(())
        })
    }

    /// Returns the finding as a JSON object with the keys of the `tidegate` command's reports, without
    /// [`sites`](Self::sites) and [`difference`](Self::difference). A key without a value is left out.
    #[cfg(feature = "toml")]
    pub fn to_json(&self) -> serde_json::Value {
        use serde_json::json;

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
            json["invocations"] = kernel
                .invocations
                .iter()
                .map(|it| json!({ "workgroup": it.workgroup, "local": it.local }))
                .collect();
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
