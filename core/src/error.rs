//! The one error type: `Copy`, free of allocation, and specific enough to name its cause.

use core::fmt;

/// The result of a tidegate call.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// What went wrong. Each kind tells the caller what it can do about the error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum ErrorKind {
    /// An argument is wrong. Nothing changed, and the stream stays usable.
    Invalid,
    /// A handle was destroyed, or belongs to another context.
    StaleHandle,
    /// The device or backend lacks a feature.
    Unsupported,
    /// There is no driver, or no adapter that matches.
    NoDevice,
    /// Work in flight will free what the call needs: try again later.
    Busy,
    /// A table is full and waiting cannot help. [`Error::name`] is the `Limits` field to raise.
    Full,
    /// The request is past a limit. [`Error::name`] says which.
    TooLarge,
    /// The driver refused memory. The context stays usable.
    OutOfMemory,
    /// The driver refused a kernel. The context stays usable.
    Compile,
    /// The driver refused a call for another reason; see [`Error::code`].
    Driver,
    /// The wait ended first. Nothing was cancelled: wait again later.
    Timeout,
    /// Only the host can unblock the work, by opening a gate or finishing a host step.
    Stalled,
    /// The work was dropped because a gate or host step failed. It has that failure's message and code,
    /// which name the gate or step if they come from [`Error::failed`].
    Failed,
    /// The outcome is no longer known, because its record was evicted.
    Expired,
    /// The answer exists only once the work has finished.
    NotReady,
    /// The answer was never recorded, because profiling was off.
    NotEnabled,
    /// The device is gone. Every pending event has failed; drop the context.
    DeviceLost,
    /// The simulator saw a fault in the program.
    Finding,
}

/// An error with its kind, the thing it concerns and the numbers involved.
///
/// Without the default feature `error-details` it keeps only its kind and code, and so fits two
/// registers: that saves a microcontroller much flash and stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Error {
    details: Details,
    code: i32,
    kind: ErrorKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Said {
    asked: u64,
    allowed: u64,
    template: &'static str,
    name: &'static str,
}

const NOTHING_SAID: Said = Said { asked: 0, allowed: 0, template: "code {code}", name: "" };

/// One `Said`, or none.
type Details = [Said; cfg!(feature = "error-details") as usize];

impl Error {
    /// Makes an error, for backends and user operations.
    ///
    /// When displayed, `{name}`, `{asked}`, `{allowed}` and `{code}` in `template` are replaced
    /// by those fields.
    pub const fn new(kind: ErrorKind, template: &'static str) -> Self {
        Self { kind, code: 0, details: [Said { template, ..NOTHING_SAID }; _] }
    }

    #[inline]
    const fn said(&self) -> &Said {
        match self.details.first() {
            Some(said) => said,
            None => &NOTHING_SAID,
        }
    }

    pub(crate) const fn invalid(template: &'static str) -> Self {
        Self::new(ErrorKind::Invalid, template)
    }

    pub(crate) const fn unsupported(what: &'static str) -> Self {
        Self::new(ErrorKind::Unsupported, "the device does not support {name}").with_name(what)
    }

    pub(crate) const fn device_lost(code: i32) -> Self {
        Self::new(ErrorKind::DeviceLost, "the device was lost (code {code})").with_code(code)
    }

    /// A failure that is known only by its code, for a host step to return.
    pub const fn failed(code: i32) -> Self {
        Self::new(ErrorKind::Failed, "gate or host step \"{name}\" failed with code {code}")
            .with_code(code)
    }

    /// The error as the work behind a gate gets it. Its kind must not invite a retry.
    pub(crate) const fn of_gate(self, label: &'static str) -> Self {
        let name = if self.name().is_empty() { label } else { self.name() };
        Self { kind: ErrorKind::Failed, ..self.with_name(name) }
    }

    /// Refuses `asked` if it is past the limit called `name`.
    #[inline]
    pub(crate) const fn check_limit(name: &'static str, asked: u64, allowed: u64) -> Result<()> {
        if asked <= allowed {
            return Ok(());
        }
        let error = Self::new(ErrorKind::TooLarge, "{name} is {allowed}, but {asked} is needed");
        Err(error.with_name(name).with_amounts(asked, allowed))
    }

    /// The same error in other words.
    pub(crate) const fn with_template(mut self, template: &'static str) -> Self {
        self.details = [Said { template, ..*self.said() }; _];
        self
    }

    /// Sets the limit, feature or label that the error concerns.
    #[must_use]
    pub const fn with_name(mut self, name: &'static str) -> Self {
        self.details = [Said { name, ..*self.said() }; _];
        self
    }

    /// Sets the amount that was asked for and the amount that is allowed.
    #[must_use]
    pub const fn with_amounts(mut self, asked: u64, allowed: u64) -> Self {
        self.details = [Said { asked, allowed, ..*self.said() }; _];
        self
    }

    /// Sets the driver's result code, a gate's failure code, or the number of a binding.
    #[must_use]
    pub const fn with_code(mut self, code: i32) -> Self {
        self.code = code;
        self
    }

    /// What went wrong.
    pub const fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The limit, feature or label that the error concerns; empty if there is none.
    pub const fn name(&self) -> &'static str {
        self.said().name
    }

    /// The amount that was asked for, where the error is about an amount.
    pub const fn asked(&self) -> u64 {
        self.said().asked
    }

    /// The amount that is allowed, where the error is about an amount.
    pub const fn allowed(&self) -> u64 {
        self.said().allowed
    }

    /// The driver's result code, a gate's failure code, or the number of a binding.
    pub const fn code(&self) -> i32 {
        self.code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = self.said().template.split('{');
        f.write_str(parts.next().unwrap_or_default())?;
        for part in parts {
            match part.split_once('}') {
                Some(("name", rest)) => write!(f, "{}{rest}", self.said().name)?,
                Some(("asked", rest)) => write!(f, "{}{rest}", self.said().asked)?,
                Some(("allowed", rest)) => write!(f, "{}{rest}", self.said().allowed)?,
                Some(("code", rest)) => write!(f, "{}{rest}", self.code)?,
                _ => write!(f, "{{{part}")?,
            }
        }
        Ok(())
    }
}

/// Shows the message too, since this is what `unwrap` and `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind)
    }
}

impl core::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;
    use std::string::ToString;

    #[test]
    fn fields_fill_the_template_and_a_name_stays_text() {
        let error = Error::invalid("{name}: {asked} of {allowed} ({code}) {other} {")
            .with_name("{code}")
            .with_amounts(3, 2)
            .with_code(-4);
        assert_eq!(error.to_string(), "{code}: 3 of 2 (-4) {other} {");
    }
}
