//! Identifies who made a call. That is a line of Rust, or a line of another language, for which no
//! `Location` can be made.

use core::panic::Location;

/// A file and a line in it.
pub(crate) type Line = (&'static str, u32);

#[derive(Clone, Copy)]
pub(crate) enum Caller {
    Rust(Location<'static>),
    #[cfg_attr(not(feature = "std"), allow(dead_code, reason = "it is set for a thread"))]
    Foreign(Line),
}

#[cfg(feature = "std")]
std::thread_local!(static FOREIGN: core::cell::Cell<Option<Line>> = const { core::cell::Cell::new(None) });

impl Caller {
    /// The caller of the call that this thread is in, which the core places at `location`.
    pub fn of(location: &Location<'static>) -> Self {
        #[cfg(feature = "std")]
        if let Some(line) = FOREIGN.get() {
            return Self::Foreign(line);
        }
        Self::Rust(*location)
    }

    /// As the two fields of a `Site`.
    pub fn split(self) -> (Option<Location<'static>>, Option<Line>) {
        match self {
            Self::Rust(location) => (Some(location), None),
            Self::Foreign(line) => (None, Some(line)),
        }
    }
}

/// For bindings to other languages: findings place this thread's later calls at `line` of a file, or
/// with `None` at their Rust caller again. Gives what was set before.
#[cfg(feature = "std")]
pub fn set_foreign_caller(line: Option<(&'static str, u32)>) -> Option<(&'static str, u32)> {
    FOREIGN.replace(line)
}
