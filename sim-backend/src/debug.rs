//! The lines that kernels print with `debugPrintfEXT`. A device keeps the first ones, and counts all.

use alloc::vec::Vec;
use tidegate_interpreter::{MAX_PRINTED, Printed as DebugLine};

#[derive(Default)]
pub(crate) struct DebugLog {
    pub lines: Vec<DebugLine>,
    pub calls: u64,
}

impl DebugLog {
    /// Takes the lines of one dispatch, which made `more` calls than it kept.
    pub fn add(&mut self, mut lines: Vec<DebugLine>, more: u64, echoes: bool) {
        self.calls = self.calls.saturating_add(more).saturating_add(lines.len() as u64);
        if echoes {
            #[cfg(feature = "std")]
            lines.iter().for_each(|line| std::eprintln!("{line}"));
        }
        lines.truncate(MAX_PRINTED - self.lines.len());
        self.lines.append(&mut lines);
    }
}
