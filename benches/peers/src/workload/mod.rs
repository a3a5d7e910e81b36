//! The workloads, by name. `docs/performance.md` says what each measures.

mod dispatch;
#[cfg(feature = "c")]
mod from_c;
mod memory;
mod scaling;
mod streams;
mod tensor;
mod token;
mod waits;

use anyhow::Result;

use crate::measure::Bench;

/// Measures one workload on every open library.
pub type Workload = fn(&mut Bench) -> Result<()>;

/// Those that every library runs.
pub const SHARED: &[(&str, Workload)] = &[
    ("fresh", dispatch::fresh),
    ("cached", dispatch::cached),
    ("chain", dispatch::chain),
    ("chains", dispatch::chains),
    ("round-trip", dispatch::round_trip),
    ("long-wait", waits::long_wait),
    ("long-wait-cpu", waits::long_wait_cpu),
    ("replay", dispatch::replay),
    ("replay-host", dispatch::replay_host),
    ("heap", dispatch::heap),
    ("alloc", memory::alloc),
    ("transfer", memory::transfer_up),
    ("transfer-down", memory::transfer_down),
    ("pinned", memory::pinned_up),
    ("pinned-down", memory::pinned_down),
    ("saxpy", memory::saxpy),
    ("tensor", tensor::product),
    ("token", token::separate),
    ("token-fused", token::fused),
];

/// Those that only tidegate runs.
pub const OWN: &[(&str, Workload)] = &[
    #[cfg(feature = "c")]
    ("fresh-c", from_c::fresh),
    ("overlap", streams::overlap),
    ("urgent", streams::urgent),
    ("idle-streams", scaling::idle_streams),
    ("buffers", scaling::live_buffers),
    ("ranges", scaling::ranges),
    ("addresses", scaling::addresses),
    ("profiling", scaling::profiling),
    ("endurance", scaling::endurance),
];
