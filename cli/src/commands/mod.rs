//! The subcommands, one to a file.

pub mod devices;
pub mod inspect;
pub mod run;
