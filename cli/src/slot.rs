//! `[SET.]BINDING`, `[SET.]BINDING[ELEMENT]` and `NAME`, as arguments and reports spell them.

use crate::report::{Result, bad_input};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use tidegate::Slot;

/// Where a run has a buffer, an image or a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// With an element, if the binding is an array of descriptors.
    Binding(Slot, Option<u16>),
    /// A buffer that kernels reach by address.
    Named(&'static str),
}

pub fn show(slot: Slot) -> String {
    match slot.set() {
        0 => slot.binding().to_string(),
        set => format!("{set}.{}", slot.binding()),
    }
}

impl Place {
    /// What reports call it.
    pub fn label(self) -> String {
        match self {
            Self::Binding(..) => format!("binding {self}"),
            Self::Named(name) => format!("buffer {name}"),
        }
    }

    /// The start of the argument that gives it data.
    pub fn flag(self) -> String {
        match self {
            Self::Binding(..) => format!("--bind {self}"),
            Self::Named(name) => format!("--buffer {name}"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Binding(slot, None) => f.write_str(&show(slot)),
            Self::Binding(slot, Some(element)) => write!(f, "{}[{element}]", show(slot)),
            Self::Named(name) => f.write_str(name),
        }
    }
}

impl FromStr for Place {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (text, number) = (text.trim(), |text: &str| text.trim().parse().map_err(drop));
        if text.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            let is_name = text.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it));
            return is_name.then(|| Self::Named(text.to_string().leak())).ok_or(());
        }
        let (slot, element) = match text.strip_suffix(']').and_then(|it| it.split_once('[')) {
            Some((slot, element)) => (slot, Some(number(element)?)),
            None => (text, None),
        };
        let (set, binding) = slot.split_once('.').unwrap_or(("0", slot));
        Ok(Self::Binding(Slot::new(number(set)?, number(binding)?), element))
    }
}

fn parts(text: &str, separator: char) -> Option<(Place, &str)> {
    let (place, rest) = text.split_once(separator).filter(|(_, rest)| !rest.is_empty())?;
    Some((place.parse().ok()?, rest))
}

fn expected(separator: char, also: &str) -> String {
    let rest = if separator == ':' { "TYPE" } else { "..." };
    let forms =
        format!("[SET.]BINDING{separator}{rest} or [SET.]BINDING[ELEMENT]{separator}{rest}");
    format!("expected {forms}, with numbers up to 65535{also}")
}

/// Splits an argument such as `1.2=x.npy` into its place and what follows `separator`.
pub fn split(text: &str, separator: char) -> Result<(Place, &str), String> {
    parts(text, separator).ok_or_else(|| expected(separator, ", or the name of a --buffer"))
}

/// The same for a flag that takes no name.
pub fn split_binding(text: &str) -> Result<(Place, &str), String> {
    let found = parts(text, '=').filter(|(place, _)| matches!(place, Place::Binding(..)));
    found.ok_or_else(|| expected('=', ""))
}

/// The same for a flag that takes only a name.
pub fn split_name(text: &str) -> Result<(Place, &str), String> {
    let found = parts(text, '=').filter(|(place, _)| matches!(place, Place::Named(_)));
    found.ok_or(
        "expected NAME=DATA, where NAME is a letter and then letters, digits, _, - or .".into(),
    )
}

/// What a flag gives for `place`.
pub fn find<T>(given: &[(Place, T)], place: Place) -> Option<&T> {
    given.iter().find(|(other, _)| *other == place).map(|(_, value)| value)
}

/// Refuses a flag that names a place twice. `fault` follows the place in the message.
pub fn check_once<T>(given: &[(Place, T)], fault: &str) -> Result<()> {
    let mut seen = BTreeSet::new();
    match given.iter().find(|(place, _)| !seen.insert(*place)) {
        Some((place, _)) => Err(bad_input(format_args!("{} {fault}", place.label()))),
        None => Ok(()),
    }
}
