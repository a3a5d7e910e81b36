//! Why a module was refused.

use alloc::string::{String, ToString};
use core::fmt;

/// Why the interpreter cannot run a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadError {
    /// The module breaks this rule of SPIR-V.
    Malformed(String),
    /// The module needs this, and the interpreter lacks it.
    Unsupported(String),
    /// The module is past this limit of the interpreter.
    TooLarge(&'static str),
    /// The module has no compute entry point of this name.
    NoEntryPoint(String),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(rule) => write!(f, "malformed SPIR-V: {rule}"),
            Self::Unsupported(name) => write!(f, "the simulator does not support {name}"),
            Self::TooLarge(limit) => {
                write!(f, "the kernel is past the simulator's limit of {limit}")
            }
            Self::NoEntryPoint(name) => write!(f, "no compute entry point is named {name:?}"),
        }
    }
}

impl core::error::Error for LoadError {}

pub(crate) type Result<T> = core::result::Result<T, LoadError>;

pub(crate) fn malformed<T>(rule: impl fmt::Display) -> Result<T> {
    Err(LoadError::Malformed(rule.to_string()))
}

pub(crate) fn unsupported<T>(name: impl fmt::Display) -> Result<T> {
    Err(LoadError::Unsupported(name.to_string()))
}
