//! `defmt` formatting for the types that cannot derive it.

use crate::error::Error;
use crate::handle::Key;
use crate::order::event::Event;
use defmt::{Format, Formatter, write};

/// Gives the fields rather than the message, which the device would have to format.
impl Format for Error {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "{} (code {=i32})", self.kind(), self.code());
        if cfg!(feature = "error-details") {
            write!(
                f,
                " {=str}: asked {=u64}, allowed {=u64}",
                self.name(),
                self.asked(),
                self.allowed()
            );
        }
    }
}

impl Format for Key {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "{=usize}v{=u32}", self.id.index(), self.generation);
    }
}

impl Format for Event {
    fn format(&self, f: Formatter<'_>) {
        write!(f, "Event({=u64} on {})", self.sequence(), self.stream());
    }
}
