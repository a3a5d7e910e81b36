//! Says why a call did not do its work, which decides its return code and whether it is a finding.

use ash::vk;
use std::borrow::Cow;
use tidegate_sim::FindingKind;

pub type Result<T = ()> = std::result::Result<T, Failure>;

pub enum Failure {
    /// An answer that Vulkan provides for, such as a timeout or a lack of memory.
    Code(vk::Result),
    /// The driver cannot do this. It says so, and the call gets the code.
    Refusal(vk::Result, String),
    /// The program broke a rule. That is a finding, which fails no call.
    Mistake(FindingKind, String),
}

/// Refuses a feature by name.
pub fn lacks(what: &str) -> Failure {
    Failure::Refusal(vk::Result::ERROR_FEATURE_NOT_PRESENT, format!("the simulator lacks {what}"))
}

pub fn refuse_if(is_asked: bool, what: &str) -> Result {
    if is_asked { Err(lacks(what)) } else { Ok(()) }
}

pub fn mistake(rule: impl Into<String>) -> Failure {
    Failure::Mistake(FindingKind::Contract, rule.into())
}

pub fn require(holds: bool, rule: &str) -> Result {
    if holds { Ok(()) } else { Err(mistake(rule)) }
}

impl From<vk::Result> for Failure {
    fn from(code: vk::Result) -> Self {
        Self::Code(code)
    }
}

/// A broken [`Rule`](tidegate_sim::device::Rule).
impl From<Cow<'static, str>> for Failure {
    fn from(rule: Cow<'static, str>) -> Self {
        mistake(rule)
    }
}

/// The device's errors carry Vulkan's codes.
impl From<tidegate_core::Error> for Failure {
    fn from(error: tidegate_core::Error) -> Self {
        match error.code() {
            code @ ..0 => Self::Code(vk::Result::from_raw(code)),
            _ => Self::Refusal(vk::Result::ERROR_INITIALIZATION_FAILED, error.to_string()),
        }
    }
}
