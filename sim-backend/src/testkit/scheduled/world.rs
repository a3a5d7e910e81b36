//! The state of the scheduled run on this thread of the system. It is never borrowed across a switch.
//!
//! A thread or task goes by shuttle's number for it. One that *rests* is runnable to shuttle, and the
//! scheduler passes it over: that is how a wait gets a deadline, or comes to depend on the device.

use alloc::string::{String, ToString};
use alloc::{collections::BTreeMap, format, vec::Vec};
use core::{cell::RefCell, task::Waker};
use shuttle_engine::runtime::execution::ExecutionState;
use shuttle_engine::runtime::task::clock::VectorClock;
use tidegate_core::{Error, ErrorKind};

use crate::adapter::SharedDevice;
use crate::device::Point;
use crate::{Finding, FindingKind, Site};

/// The task that moves the clock. The program's first thread is the next.
pub(super) const CLOCK: usize = 0;
/// The deadline of a wait that has none.
pub(super) const NEVER: u64 = u64::MAX;

/// What a thread waits for.
#[derive(Clone, Copy)]
pub(super) enum Need {
    Words(&'static str),
    EndOf(usize),
    /// The lock at this address.
    Lock(usize),
    /// What is in the way of one of tidegate's calls.
    Context(Error),
}

#[derive(Clone)]
pub(super) struct Wait {
    pub need: Need,
    pub site: Option<Site>,
}

pub(super) struct Rest {
    /// The address whose change ends it.
    pub key: usize,
    pub deadline_ns: u64,
    /// Whether the deadline only makes it look again or give up, and so ends no deadlock.
    pub is_endless: bool,
    pub device: Option<DeviceWait>,
}

pub(super) struct DeviceWait {
    /// Its place among the world's devices.
    pub device: usize,
    pub points: Vec<Point>,
    pub wakes_seen: u64,
}

#[derive(Default)]
pub(super) struct Thread {
    /// As reports have it, such as "thread `decoder`".
    pub name: String,
    pub given_name: Option<String>,
    pub wait: Option<Wait>,
    pub rest: Option<Rest>,
    /// Whether its next sleep in a context is endless.
    pub sleeps_endlessly: bool,
    /// The order of the threads that unparked it, until it next parks.
    pub unparked: Option<VectorClock>,
    /// The call that sent the last message which it received.
    pub last_message: Option<Site>,
}

#[derive(Default)]
pub(super) struct World {
    pub threads: Vec<Thread>,
    /// The first makes the choices, and takes the findings.
    pub devices: Vec<SharedDevice>,
    /// By the address of each lock: its holder, and the program's call that took it.
    pub holders: BTreeMap<usize, (usize, Option<Site>)>,
    /// The wakers of sleeping tasks, by deadline and number.
    pub timers: BTreeMap<(u64, u64), Waker>,
    pub timers_made: u64,
    pub now_ns: u64,
    /// Once set, no thread runs again.
    pub is_over: bool,
}

std::thread_local!(static WORLD: RefCell<Option<World>> = const { RefCell::new(None) });

pub(super) fn replace(world: Option<World>) -> Option<World> {
    WORLD.replace(world)
}

pub(super) fn is_running() -> bool {
    try_with(|_| ()).is_some()
}

pub(super) fn try_with<T>(look: impl FnOnce(&mut World) -> T) -> Option<T> {
    WORLD.try_with(|world| world.borrow_mut().as_mut().map(look)).ok().flatten()
}

#[track_caller]
pub(super) fn with<T>(look: impl FnOnce(&mut World) -> T) -> T {
    try_with(look)
        .expect("the test kit's threads, locks and clock work only inside `check_threads`")
}

/// The thread that is running.
pub(super) fn me() -> usize {
    shuttle::current::try_get_current_task().map_or(CLOCK, usize::from)
}

pub(super) fn with_me<T>(look: impl FnOnce(&mut Thread) -> T) -> T {
    let me = me();
    with(|world| look(world.thread(me)))
}

/// Whether a thread has ended; `None` if there is none of that number.
pub(super) fn has_ended(thread: usize) -> Option<bool> {
    ExecutionState::with(|state| state.try_get(thread.into()).map(|task| task.finished()))
}

impl World {
    pub fn thread(&mut self, number: usize) -> &mut Thread {
        if number >= self.threads.len() {
            self.threads.resize_with(number + 1, Thread::default);
        }
        &mut self.threads[number]
    }

    pub fn place_of(&mut self, device: &SharedDevice) -> usize {
        self.devices.iter().position(|known| known.is(device)).unwrap_or_else(|| {
            self.devices.push(device.clone());
            self.devices.len() - 1
        })
    }

    /// Whether the running thread is inside a native kernel.
    pub fn is_in_device(&self) -> bool {
        self.devices.iter().any(SharedDevice::is_locked)
    }

    /// The time. A device's polls move its own clock, so all are first set to the latest.
    pub fn now(&mut self) -> u64 {
        let free = || self.devices.iter().filter(|device| !device.is_locked());
        self.now_ns = free().map(|it| it.lock().device.now_ns).fold(self.now_ns, u64::max);
        free().for_each(|device| device.lock().device.now_ns = self.now_ns);
        self.now_ns
    }

    /// Ends the rests on `key`.
    pub fn wake(&mut self, key: usize) {
        self.threads.iter_mut().for_each(|it| _ = it.rest.take_if(|rest| rest.key == key));
    }

    pub fn report(&self, finding: Finding) {
        self.devices[0].lock().settled_findings().report(finding);
    }

    fn name(&self, thread: usize) -> String {
        let name = self.threads.get(thread).map(|it| &it.name).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| format!("thread {thread}"))
    }

    /// The finding that says what each of `threads` waits for; `otherwise` is for those that do not say.
    pub fn stall(&self, cause: &str, threads: &[usize], otherwise: &str) -> Finding {
        let (mut clauses, mut sites) = (Vec::new(), Vec::new());
        for &thread in threads {
            let wait = self.threads.get(thread).and_then(|it| it.wait.as_ref());
            let doing = wait.map_or(otherwise.into(), |wait| self.describe(wait.need));
            clauses.push(format!("{} {doing}", self.name(thread)));
            sites.extend(wait.and_then(|wait| wait.site.clone()));
            if let Some(Wait { need: Need::Lock(lock), .. }) = wait {
                sites.extend(self.holders.get(lock).and_then(|(_, taken)| taken.clone()));
            }
        }
        let message = format!("{cause}: {}", clauses.join("; "));
        Finding { sites, ..Finding::new(FindingKind::Stall, message) }
    }

    fn describe(&self, need: Need) -> String {
        match need {
            Need::Words(words) => format!("waits for {words}"),
            Need::EndOf(thread) => format!("waits for the end of {}", self.name(thread)),
            Need::Lock(lock) => match self.holders.get(&lock) {
                Some(&(holder, _)) => format!("waits for a lock that {} holds", self.name(holder)),
                None => "waits for a lock".into(),
            },
            Need::Context(why) => match why.to_string().strip_prefix("waiting ") {
                Some(awaited) if why.kind() == ErrorKind::Stalled => format!("waits {awaited}"),
                _ => format!("waits in its context, where {why}"),
            },
        }
    }
}
