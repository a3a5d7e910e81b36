//! Prepares names and messages for reports. Text from a program or a file cannot steer a terminal
//! there.

use alloc::{format, string::String};
use core::{any::Any, fmt};

pub(crate) trait Printable {
    fn printable(&self) -> impl fmt::Display;
}

impl Printable for str {
    fn printable(&self) -> impl fmt::Display {
        tidegate_interpreter::Printable(self)
    }
}

/// Why `text` was refused. Pasted text has spaces that look right, and that TOML does not allow.
#[cfg(feature = "toml")]
pub(crate) fn toml_cause(text: &str, error: &toml::de::Error) -> String {
    let before = error.span().and_then(|span| text.get(..span.start));
    let line = before.and_then(|before| text.lines().nth(before.matches('\n').count()));
    let cause = error.message();
    match line.and_then(|line| line.chars().find(|c| c.is_whitespace() && !c.is_ascii())) {
        Some(space) => {
            format!("{cause}; the line has U+{:04X}, not a plain space", space as u32)
        }
        None => cause.into(),
    }
}

/// What a report calls a buffer or image.
pub(crate) fn resource_name(noun: &str, label: &str, number: u64) -> String {
    if label.is_empty() { format!("{noun} {number}") } else { format!("`{}`", label.printable()) }
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or(payload.downcast_ref().copied()).unwrap_or("(no message)")
}
