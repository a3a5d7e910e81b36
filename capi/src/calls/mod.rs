//! The sections of the header, which is generated from the public items of these files.
//!
//! A struct with a `size` must not end in padding, where a later field could not be told from garbage.

mod buffers;
mod config;
mod contexts;
mod dispatches;
mod events;
mod firmware;
mod handles;
mod images;
mod kernels;
mod lists;
mod profiles;
mod results;
mod streams;
mod transfers;

pub use crate::host::{Anywhere, Waiting};
pub use {
    buffers::*, config::*, contexts::*, dispatches::*, events::*, firmware::*, handles::*,
    images::*, kernels::*, lists::*, profiles::*, results::*, streams::*, transfers::*,
};
