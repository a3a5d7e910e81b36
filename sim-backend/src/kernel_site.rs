//! Says where in a kernel's source a finding lies.

use alloc::{string::String, vec::Vec};
use core::fmt;
use tidegate_interpreter::Place as SourceLine;

/// One invocation of a dispatch.
// The interpreter has its like, but cargo-semver-checks cannot follow a type into another crate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Invocation {
    /// `gl_WorkGroupID`.
    pub workgroup: [u32; 3],
    /// `gl_LocalInvocationID`.
    pub local: [u32; 3],
}

impl Invocation {
    pub(crate) fn of(invocation: tidegate_interpreter::Invocation) -> Self {
        Self { workgroup: invocation.workgroup, local: invocation.local }
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invocation {:?} of workgroup {:?}", self.local, self.workgroup)
    }
}

/// Where in a SPIR-V kernel a fault lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct KernelSite {
    /// The variable's name in the source or, in a stripped module, a description such as `binding 2`.
    pub variable: Option<String>,
    /// The invocation at fault, then the other party if there is one.
    pub invocations: Vec<Invocation>,
    /// The source file, if the module has debug lines.
    pub file: Option<String>,
    /// The line in it. For an undefined value, this is where it came from.
    pub line: Option<u32>,
    /// The file in which an undefined value mattered.
    pub used_file: Option<String>,
    /// The line in that file.
    pub used_line: Option<u32>,
    /// Every source line that is involved, beginning with `line`. None is listed twice.
    pub lines: Vec<SourceLine>,
}

impl KernelSite {
    /// `lines` are where the fault lies or its value came from, where that mattered, and the other
    /// side of a race.
    pub(crate) fn new(variable: Option<String>, lines: [Option<SourceLine>; 3]) -> Self {
        let file = |line: &Option<SourceLine>| Some(line.as_ref()?.file.as_deref()?.into());
        let number = |line: &Option<SourceLine>| Some(line.as_ref()?.line);
        let (file, used_file) = (file(&lines[0]), file(&lines[1]));
        let (line, used_line) = (number(&lines[0]), number(&lines[1]));
        let is_new = |&at: &usize| !lines[..at].contains(&lines[at]);
        let lines = (0..lines.len()).filter(is_new).filter_map(|at| lines[at].clone()).collect();
        Self { variable, invocations: Vec::new(), file, line, used_file, used_line, lines }
    }
}
