//! The workloads, by name. `docs/performance.md` says what each measures.

mod dispatch;
mod memory;
mod token;

use anyhow::Result;

use crate::measure::Bench;

/// Measures one workload on every open library.
pub type Workload = fn(&mut Bench) -> Result<()>;

pub const ALL: &[(&str, Workload)] = &[
    ("fresh", dispatch::fresh),
    ("cached", dispatch::cached),
    ("chain", dispatch::chain),
    ("chains", dispatch::chains),
    ("round-trip", dispatch::round_trip),
    ("replay", dispatch::replay),
    ("replay-host", dispatch::replay_host),
    ("heap", dispatch::heap),
    ("alloc", memory::alloc),
    ("transfer", memory::transfer_up),
    ("transfer-down", memory::transfer_down),
    ("pinned", memory::pinned_up),
    ("pinned-down", memory::pinned_down),
    ("saxpy", memory::saxpy),
    ("token", token::separate),
    ("token-fused", token::fused),
];
