//! The cases, by topic. Each file lists its own at its top, with what each needs of a backend.

/// Defines `cases()` from names of functions, each with its needs in brackets.
macro_rules! cases {
    ($($name:ident $([$($need:ident),+])?,)*) => {
        pub(super) fn cases<F: Fixture>() -> Vec<crate::Case<F>> {
            vec![$(crate::Case {
                name: concat!(module_path!(), "::", stringify!($name)),
                needs: &[$($(need!($need)),+)?],
                body: $name,
            }),*]
        }
    };
}

macro_rules! need {
    (Memory) => {
        crate::rig::Need::Memory
    };
    ($feature:ident) => {
        crate::rig::Need::Feature(tidegate_core::Feature::$feature)
    };
}

mod addresses;
mod arrays;
mod bad_input;
mod callbacks;
mod cancelling;
mod context;
mod events;
mod failures;
mod faults;
mod images;
mod launches;
mod lists;
mod matrices;
mod memory;
mod options;
mod ordering;
mod profiling;
mod streams;
mod texels;
mod transfers;
mod unlocked;

/// What every file of cases uses.
mod prelude {
    pub(super) use crate::faulty::{Call, Control, Recorded};
    pub(super) use crate::fixture::Fixture;
    pub(super) use crate::kernels::{TestKernel, describe, shader};
    pub(super) use crate::rig::{Checked, Gpu, Rig, failure, limits, noise, require};
    pub(super) use std::time::Duration;
    pub(super) use tidegate_core::ErrorKind::*;
    pub(super) use tidegate_core::*;

    pub(super) const MAIN: Stream = Stream::DEFAULT;
    pub(super) const BRIEFLY: Duration = Duration::from_millis(1);
    pub(super) const FOREVER: Duration = Duration::MAX;

    /// The commands that were submitted since the record was last taken.
    pub(super) fn commands(device: &Control) -> Vec<Recorded> {
        device.take_submitted().into_iter().flat_map(|batch| batch.commands).collect()
    }

    /// A budget of this many commands, whatever they cost.
    pub(super) const fn batches_of(commands: u32) -> Budget {
        Budget::new(commands, FOREVER)
    }
}

/// Every case of the suite.
pub fn cases<F: crate::Fixture>() -> Vec<crate::Case<F>> {
    let topics = [
        addresses::cases,
        arrays::cases,
        bad_input::cases,
        callbacks::cases,
        cancelling::cases,
        context::cases,
        events::cases,
        failures::cases,
        faults::cases,
        images::cases,
        launches::cases,
        lists::cases,
        matrices::cases,
        memory::cases,
        options::cases,
        ordering::cases,
        profiling::cases,
        streams::cases,
        texels::cases,
        transfers::cases,
        unlocked::cases,
    ];
    topics.into_iter().flat_map(|topic: fn() -> _| -> Vec<_> { topic() }).collect()
}
