//! The simulated device, whose model is Vulkan's own. [`Sim`](crate::Sim) and the Vulkan driver are
//! both adapters over it.
//!
//! | Part | Owns |
//! |---|---|
//! | [`Memory`] | Blocks, buffers, images, device addresses, and which bytes hold no value |
//! | [`Recording`] | Commands, which a [`Recorder`] adds |
//! | The queues | Virtual time, timelines and events, and the order in which commands run |
//! | The checker | What barriers and waits order, and so the hazards |
//!
//! [`Device`] only passes work between them. Objects live in tables and an [`Id`] only names one, so
//! a caller's mistake is a finding or a broken [`Rule`], never undefined behaviour. Findings fail no
//! call: the owner takes them with [`Device::take_findings`].

mod dispatch;
mod host;
mod kernel;
mod lend;
mod lifetime;
mod mapped;
mod queues;
mod record;
mod run;
mod submit;
mod sync;
mod wait;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{string::String, vec::Vec};
use tidegate_core::{Error, Result};

pub use crate::contract::Rule;
pub use crate::fault::Call;
pub use crate::memory::{Kind, Memory};
pub use crate::position::LastUse;
pub use crate::recording::{
    Barrier, Binding, Covering, Dispatch, Fill, Groups, Layout, QueryCopy, Recording, Side, texels,
};
pub use crate::scope::{ALL_COMMANDS, Dependency, Point, Usage};
pub use crate::table::Id;
pub(crate) use kernel::Code;
pub use kernel::Kernel;
pub use record::Recorder;
pub use run::Span;
pub use wait::{Awaited, Waited};

use crate::builder::SimBuilder;
use crate::checker::Checker;
use crate::choice::Chooser;
use crate::counters::SimCounters;
use crate::debug::DebugLog;
use crate::fault::Fault;
use crate::finding::Finding;
use crate::native::Panic;
use crate::profile::Profile;
use crate::table::{Table, new_first_serial};

/// Which bytes of its bindings a dispatch counts as using.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Footprint {
    /// All, with the access that each declares. Hazards are found at submission.
    Declared,
    /// Those that its kernel really touches. Hazards are found as it runs.
    Touched,
}

/// One simulated device.
pub struct Device {
    /// Its blocks, buffers and images.
    pub memory: Memory,
    /// The virtual time.
    pub now_ns: u64,
    /// Gets each fill, copy and dispatch that runs, once the owner has put a list here.
    pub spans: Option<Vec<Span>>,
    pub(crate) settings: SimBuilder,
    pub(crate) chooser: Chooser,
    pub(crate) counters: SimCounters,
    pub(crate) lost: Option<Error>,
    /// The first panic of a native kernel that its owner has yet to take, and the same as a finding.
    pub(crate) panic: Option<(Panic, Finding)>,
    /// The names of the declared durations that were used.
    pub(crate) timed: BTreeSet<String>,
    pub(crate) debug: DebugLog,
    pub(crate) kernels: Table<Kernel>,
    /// What the serials of its tables start from.
    first_serial: u64,
    footprint: Footprint,
    checker: Checker,
    queues: queues::Queues,
    queries: Table<sync::QueryPool>,
    /// By block.
    mirrors: BTreeMap<Id, mapped::Mirror>,
    hidden_changes: u64,
    loan: lend::Loan,
    /// What polls have grown by since the last signal.
    fruitless_ns: u64,
}

impl Device {
    /// A device with the profile, seed, schedule, faults and kernel checks of `settings`.
    ///
    /// # Errors
    /// `Invalid` if the profile fails its check.
    pub fn open(settings: SimBuilder, footprint: Footprint) -> Result<Self> {
        settings.checked().map(|settings| Self::new(settings, footprint))
    }

    /// `settings` has a profile that passed its check.
    pub(crate) fn new(settings: SimBuilder, footprint: Footprint) -> Self {
        let (profile, first) = (&settings.profile, new_first_serial());
        let mut chooser = Chooser::new(settings.seed, &settings.schedule);
        Self {
            memory: Memory::new(profile.clone(), first, chooser.noise()),
            now_ns: 0,
            spans: None,
            chooser,
            counters: SimCounters::default(),
            lost: None,
            panic: None,
            timed: BTreeSet::new(),
            debug: DebugLog::default(),
            kernels: Table::new(first),
            first_serial: first,
            footprint,
            checker: Checker::new(profile, footprint == Footprint::Touched),
            queues: queues::Queues::new(profile.queues.len(), first),
            queries: Table::new(first),
            mirrors: BTreeMap::new(),
            hidden_changes: 0,
            loan: lend::Loan::default(),
            fruitless_ns: 0,
            settings,
        }
    }

    /// A table for the owner's objects, whose ids no other device accepts.
    pub(crate) fn table<T>(&self) -> Table<T> {
        Table::new(self.first_serial)
    }

    /// The device that it imitates.
    pub fn profile(&self) -> &Profile {
        &self.settings.profile
    }

    /// The counts so far.
    pub fn counters(&self) -> SimCounters {
        SimCounters {
            fallible_calls: self.settings.faults.calls,
            faults: self.settings.faults.struck,
            choices: self.chooser.choices,
            debug_lines: self.debug.calls,
            ..self.counters
        }
    }

    /// Counts one of the owner's calls that can fail.
    ///
    /// # Errors
    /// The injected fault that is due, with Vulkan's code.
    #[inline]
    pub fn attempt(&mut self, call: Call) -> Result<()> {
        let Some(fault) = self.settings.faults.at_call(call, &mut self.chooser) else {
            return Ok(());
        };
        if fault == Fault::DeviceLoss {
            self.lose(fault.error());
        }
        Err(fault.error())
    }

    /// Loses the device: nothing runs from now on.
    pub fn lose(&mut self, error: Error) {
        self.lost.get_or_insert(error);
        self.abandon();
    }

    /// Drops the work that has yet to run.
    pub fn abandon(&mut self) {
        self.queues.abandon();
    }

    /// What every call that needs the device returns, once it is lost.
    #[inline]
    pub fn alive(&self) -> Result<()> {
        self.lost.map_or(Ok(()), Err)
    }

    /// Adds a finding of the owner's.
    pub fn report(&mut self, finding: Finding) {
        self.checker.found.push(finding);
    }

    /// Whether there is anything to take.
    #[inline]
    pub fn has_findings(&self) -> bool {
        !self.checker.found.is_empty()
    }

    /// What was found since the last call, in order. They name no seed or profile yet.
    #[inline]
    pub fn take_findings(&mut self) -> Vec<Finding> {
        core::mem::take(&mut self.checker.found)
    }

    /// The duration that was declared for `name`.
    #[inline]
    fn declared_ns(&mut self, name: &str) -> Option<u64> {
        let declared_ns = *self.settings.durations_ns.get(name)?;
        if !self.timed.contains(name) {
            self.timed.insert(name.into());
        }
        Some(declared_ns)
    }
}
