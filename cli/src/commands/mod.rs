//! The subcommands, one to a file.

pub mod check;
pub mod devices;
pub mod exec;
pub mod inspect;
pub mod play;
pub mod run;
