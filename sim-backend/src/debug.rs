//! The lines that kernels print with `debugPrintfEXT`. A device keeps the first ones, and counts all.

use alloc::{string::String, vec::Vec};
use core::fmt;
use tidegate_interpreter::{MAX_PRINTED, Printed};

use crate::kernel_site::Invocation;
use crate::text::Printable;

/// One call of `debugPrintfEXT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugLine {
    /// The invocation that made the call.
    pub invocation: Invocation,
    /// The text, with its values filled in.
    pub text: String,
}

impl fmt::Display for DebugLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?}: ", self.invocation.workgroup, self.invocation.local)?;
        self.text.trim_end().split_inclusive(['\n', '\t']).try_for_each(|piece| {
            let text = piece.trim_end_matches(['\n', '\t']);
            write!(f, "{}{}", text.printable(), &piece[text.len()..])
        })
    }
}

#[derive(Default)]
pub(crate) struct DebugLog {
    pub lines: Vec<DebugLine>,
    pub calls: u64,
}

impl DebugLog {
    /// Takes the lines of one dispatch, which made `more` calls than it kept.
    pub fn add(&mut self, printed: Vec<Printed>, more: u64, echoes: bool) {
        let line =
            |it: Printed| DebugLine { invocation: Invocation::of(it.invocation), text: it.text };
        let mut lines: Vec<_> = printed.into_iter().map(line).collect();
        self.calls = self.calls.saturating_add(more).saturating_add(lines.len() as u64);
        if echoes {
            #[cfg(feature = "std")]
            lines.iter().for_each(|line| std::eprintln!("{line}"));
        }
        lines.truncate(MAX_PRINTED - self.lines.len());
        self.lines.append(&mut lines);
    }
}
