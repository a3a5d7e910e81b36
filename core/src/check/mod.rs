//! Checks what the program asks for, and writes it straight into the log's draft.
//!
//! Nothing else changes, so a refusal leaves nothing to undo. A backend can trust what passes.

pub(crate) mod addresses;
mod arrays;
mod binding;
pub(crate) mod dispatch;
pub(crate) mod transfer;
pub(crate) mod usual;

use crate::error::{Error, Result};

fn check_offset(what: &'static str, offset: u64, alignment: u64) -> Result<()> {
    if offset & alignment.wrapping_sub(1) == 0 {
        return Ok(());
    }
    let error = Error::invalid("{name} is at offset {asked}, not a multiple of {allowed}");
    Err(error.with_name(what).with_amounts(offset, alignment))
}
