//! The devices of one run: the one that the program was given, and each that it opened later.

use alloc::{sync::Arc, vec::Vec};
use core::cell::RefCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{SCHEDULER, Watch};
use crate::{Finding, Probe, Sim};

std::thread_local! {
    /// The run that takes every device which this thread builds.
    static ADOPTER: RefCell<Option<Arc<Devices>>> = const { RefCell::new(None) };
}

pub(crate) struct Devices {
    pub first: Probe,
    later: Mutex<Vec<Probe>>,
    max_idle_queries: u64,
}

impl Devices {
    pub fn new(first: &Sim, max_idle_queries: u64) -> Arc<Self> {
        let run =
            Arc::new(Self { first: first.probe(), later: Mutex::default(), max_idle_queries });
        run.watch(first);
        run
    }

    fn watch(self: &Arc<Self>, sim: &Sim) {
        let (run, max_idle_queries) = (Arc::downgrade(self), self.max_idle_queries);
        sim.device.lock().watch = Some(Watch { run, max_idle_queries, ..Watch::default() });
    }

    fn later(&self) -> MutexGuard<'_, Vec<Probe>> {
        self.later.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a new device to the run, unless it has it.
    pub fn adopt(self: &Arc<Self>, sim: &Sim) {
        if sim.device.lock().watch.is_some() {
            return;
        }
        self.watch(sim);
        sim.device.lock().device.chooser.share_path(&self.first.0.lock().device.chooser);
        self.later().push(sim.probe());
        SCHEDULER.get().inspect(|scheduler| scheduler.add_device(&sim.device));
    }

    /// Adopts every device that this thread builds during `program`, which must not unwind.
    pub fn adopting<T>(self: &Arc<Self>, program: impl FnOnce() -> T) -> T {
        let outer = ADOPTER.replace(Some(self.clone()));
        let ended = program();
        ADOPTER.set(outer);
        ended
    }

    /// Gives a new device to the run that wants it, if any does.
    pub fn offer(sim: &Sim) {
        _ = ADOPTER.try_with(|run| run.borrow().iter().for_each(|run| run.adopt(sim)));
    }

    pub fn all(&self) -> Vec<Probe> {
        [&self.first].into_iter().chain(&*self.later()).cloned().collect()
    }

    /// What `look` gives for the watch of each device.
    pub fn watches<T>(&self, mut look: impl FnMut(&mut Watch) -> T) -> Vec<T> {
        let watched = |probe: Probe| probe.0.lock().watch.as_mut().map(&mut look);
        self.all().into_iter().filter_map(watched).collect()
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.all().iter().flat_map(Probe::findings).collect()
    }

    /// The program has ended.
    pub fn close(&self) {
        self.watches(|watch| watch.alarm.stop());
    }
}
