//! The subcommands. Each has an `Args` and an `execute`.

pub mod check;
pub mod devices;
pub mod exec;
pub mod inspect;
pub mod play;
pub mod run;
