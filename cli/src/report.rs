//! How a command ends. Standard output is written once, at the end, so it is never half a result.

use serde_json::{Value, json};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use tidegate::ErrorKind;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    Finding = 1,
    BadInput = 2,
    Device = 3,
}

/// The result of a command that ran to its end, for people and for scripts.
pub struct Report {
    pub status: Status,
    pub text: String,
    pub json: Value,
}

impl Report {
    pub fn success(text: String, json: Value) -> Self {
        Self { status: Status::Success, text, json }
    }
}

/// Why a command stopped.
#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    pub message: String,
}

/// A failure caused by the arguments or the files that they name.
pub fn bad_input(message: impl Display) -> Failure {
    Failure { status: Status::BadInput, message: message.to_string().trim_end().into() }
}

impl From<tidegate::Error> for Failure {
    fn from(error: tidegate::Error) -> Self {
        use ErrorKind::{Finding, Full, Invalid, StaleHandle, TooLarge, Unsupported};
        let status = match error.kind() {
            Invalid | StaleHandle | Unsupported | TooLarge | Full => Status::BadInput,
            Finding => Status::Finding,
            _ => Status::Device,
        };
        Self { status, message: error.to_string() }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        bad_input(error)
    }
}

/// Says which argument or file an error is about.
pub trait About<T>: Sized {
    fn about(self, subject: impl Display) -> Result<T>;

    fn in_file(self, path: &Path) -> Result<T> {
        self.about(path.display())
    }
}

impl<T, E: Into<Failure>> About<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| {
            let failure = error.into();
            Failure { message: format!("{subject}: {}", failure.message), ..failure }
        })
    }
}

/// Names come from users' files, so control characters must not reach a terminal.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Writes a message to standard error.
pub fn note(message: impl Display) {
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "tidegate: {}", printable(&message.to_string()));
}

pub fn finish(outcome: Result<Report>, as_json: bool) -> ExitCode {
    let report = outcome.unwrap_or_else(|Failure { status, message }| {
        note(&message);
        Report { status, text: String::new(), json: json!({ "error": message }) }
    });
    let output = if as_json { format!("{}\n", report.json) } else { printable(&report.text) };
    let mut stdout = io::stdout();
    match stdout.write_all(output.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            note(format_args!("standard output: {error}"));
            ExitCode::from(Status::BadInput as u8)
        }
        _ => ExitCode::from(report.status as u8),
    }
}
