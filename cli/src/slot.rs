//! `[SET.]BINDING`, as arguments and reports spell it.

use crate::report::{Result, bad_input};
use tidegate::Slot;

pub fn show(slot: Slot) -> String {
    match slot.set() {
        0 => slot.binding().to_string(),
        set => format!("{set}.{}", slot.binding()),
    }
}

/// Splits an argument such as `1.2=x.npy` into its slot and what follows `separator`.
pub fn split(text: &str, separator: char) -> Result<(Slot, &str), String> {
    let parsed = text.split_once(separator).and_then(|(slot, rest)| {
        let (set, binding) = slot.split_once('.').unwrap_or(("0", slot));
        let slot = Slot::new(set.trim().parse().ok()?, binding.trim().parse().ok()?);
        Some((slot, rest)).filter(|_| !rest.is_empty())
    });
    parsed.ok_or_else(|| format!("expected [SET.]BINDING{separator}..., with numbers up to 65535"))
}

/// What a flag gives for `slot`.
pub fn find<T>(given: &[(Slot, T)], slot: Slot) -> Option<&T> {
    given.iter().find(|(other, _)| *other == slot).map(|(_, value)| value)
}

/// Refuses a flag that names a slot twice. `fault` follows the binding in the message.
pub fn check_once<T>(given: &[(Slot, T)], fault: &str) -> Result<()> {
    let repeats = |&at: &usize| find(&given[..at], given[at].0).is_some();
    match (0..given.len()).find(repeats) {
        Some(at) => Err(bad_input(format_args!("binding {} {fault}", show(given[at].0)))),
        None => Ok(()),
    }
}
