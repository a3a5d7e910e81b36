//! Writes the timeline of `TIDEGATE_TRACE` in Chrome's trace format. That format's list need not be
//! closed, so every device of every process appends to one file.

use serde_json::json;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use tidegate_sim::device::Span;

pub struct Trace(File);

impl Trace {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options().append(true).create(true).open(path)?;
        if file.metadata()?.len() == 0 {
            file.write_all(b"[\n")?;
        }
        Ok(Self(file))
    }

    pub fn add(&self, spans: &[Span]) {
        let event = |&Span { origin, queue, start_ns, took_ns }: &Span| {
            let [start, took] = [start_ns, took_ns].map(|ns| ns as f64 / 1000.0);
            let event = json!({ "name": origin.label, "ph": "X", "pid": std::process::id(), "tid": queue, "ts": start, "dur": took });
            format!("{event},\n")
        };
        if let Err(error) =
            (&self.0).write_all(spans.iter().map(event).collect::<String>().as_bytes())
        {
            crate::gpu::say(&format!("TIDEGATE_TRACE: {error}"));
        }
    }
}
