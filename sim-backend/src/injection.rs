//! Reads and prints an injected fault, as `tidegate exec --inject` and the Vulkan driver spell it.

use alloc::{format, string::String};
use core::{fmt, str::FromStr, time::Duration};

use crate::{Fault, SimBuilder, When};

/// `None` fails a call of any class.
const KINDS: [(&str, Option<Fault>); 8] = [
    ("out-of-host-memory", Some(Fault::OutOfHostMemory)),
    ("out-of-device-memory", Some(Fault::OutOfDeviceMemory)),
    ("failed-submit", Some(Fault::FailedSubmit)),
    ("failed-compile", Some(Fault::FailedCompile)),
    ("slow-kernel", Some(Fault::SlowKernel(Duration::from_secs(1)))),
    ("hung-kernel", Some(Fault::HungKernel)),
    ("device-loss", Some(Fault::DeviceLoss)),
    ("failed-call", None),
];

/// A [`Fault`] and the calls that it strikes, which parses from text and prints as that text.
///
/// `KIND@N` strikes call number N of those that the fault applies to, `KIND` alone the first, and
/// `KIND/N` one in N. The kinds are `out-of-host-memory`, `out-of-device-memory`, `failed-submit`,
/// `failed-compile`, `slow-kernel` (by one second), `hung-kernel`, `device-loss`, and
/// `failed-call`, which is [`SimBuilder::fail_call`] and takes no `/N`.
#[derive(Clone, Copy, Debug)]
pub struct Injection {
    kind: (&'static str, Option<Fault>),
    when: When,
}

impl Injection {
    /// Returns `settings` with this fault planned.
    pub fn plan(self, settings: SimBuilder) -> SimBuilder {
        match (self.kind.1, self.when) {
            (Some(fault), when) => settings.inject(fault, when),
            (None, When::Nth(nth)) => settings.fail_call(nth),
            (None, When::OneIn(_)) => settings,
        }
    }
}

impl FromStr for Injection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, rest) = text.split_at(text.find(['@', '/']).unwrap_or(text.len()));
        let kind = KINDS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        let kind = kind
            .ok_or_else(|| format!("the kinds of fault are {}", KINDS.map(|it| it.0).join(", ")))?;
        let when = match rest.trim().split_at_checked(1) {
            None => Some(When::Nth(0)),
            Some(("@", nth)) => nth.parse().ok().map(When::Nth),
            Some(_) if kind.1.is_none() => return Err("failed-call takes only @N".into()),
            Some((_, times)) => times.parse().ok().filter(|&times| times > 0).map(When::OneIn),
        };
        Ok(Self { kind, when: when.ok_or("expected @N with N from 0, or /N with N from 1")? })
    }
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.when {
            When::Nth(nth) => write!(f, "{}@{nth}", self.kind.0),
            When::OneIn(times) => write!(f, "{}/{times}", self.kind.0),
        }
    }
}
