//! Puts tidegate's own blocking under the scheduler: the lock of a `Shared`, its waits for the
//! device, and its progress thread.
//!
//! The lock hands on no order. Otherwise any call would come after every earlier wait of any thread.

use alloc::boxed::Box;
use core::time::Duration;
use tidegate_core::{Error, Scheduler};

use super::blocking::{NO_KEY, deadline_after, publish, rest, wake};
use super::thread::{self, park_key};
use super::world::{self, DeviceWait, NEVER, Need, Rest, Wait};
use crate::Site;
use crate::adapter::{SharedDevice, watch::HostScheduler};
use crate::checker::streams::HostThread;
use crate::device::Point;

pub(super) struct Contexts;

impl Scheduler for Contexts {
    fn claim(&self, lock: usize, waits: bool) -> bool {
        let me = world::me();
        let attempt = || {
            let holders = |world: &mut world::World| {
                (!world.holders.contains_key(&lock))
                    .then(|| _ = world.holders.insert(lock, (me, None)))
            };
            world::with(holders)
        };
        let wait = Wait { need: Need::Lock(lock), site: None };
        wait.until(lock, if waits { NEVER } else { 0 }, attempt).is_some()
    }

    fn release(&self, lock: usize) {
        world::with(|world| world.holders.remove(&lock));
        wake(lock);
    }

    fn thread(&self) -> usize {
        world::me()
    }

    fn spawn(&self, body: Box<dyn FnOnce() + Send>) -> Box<dyn FnOnce() + Send + Sync> {
        let progress = thread::Builder::new().name("tidegate progress".into()).start(body);
        Box::new(move || {
            progress.thread().unpark();
            // A callback on the thread itself may be the one that stops it.
            if progress.thread().id() != thread::current().id() {
                _ = progress.join();
            }
        })
    }

    fn pause(&self, duration: Duration, is_futile: bool) {
        if world::with_me(|me| me.unparked.take()).is_none() {
            let (key, deadline_ns) = (park_key(world::me()), deadline_after(duration));
            let wait = Wait { need: Need::Words("its device, which has failed"), site: None };
            wait.during(|| rest(Rest { key, deadline_ns, is_endless: is_futile, device: None }));
        }
    }
}

impl HostScheduler for Contexts {
    fn add_device(&self, device: &SharedDevice) {
        world::with(|world| world.place_of(device));
    }

    fn with_caller(&self, tell: &mut dyn FnMut(&HostThread<'_>)) {
        let (number, ticks) = (world::me(), publish());
        world::with_me(|me| {
            let (name, last_message) = (&me.name, me.last_message.as_ref());
            tell(&HostThread { number, name, ticks: Some(&ticks), last_message });
        });
    }

    fn note_blocked(&self, why: Option<Error>, gate: Option<Site>, is_endless: bool) {
        let wait = Wait { need: why.map_or(Need::Words("work"), Need::Context), site: gate };
        world::with_me(|me| (me.wait, me.sleeps_endlessly) = (Some(wait), is_endless));
    }

    fn wait_for_device(
        &self,
        device: &SharedDevice,
        points: &[Point],
        wakes_seen: u64,
        timeout_ns: u64,
    ) {
        let device = Some(DeviceWait {
            device: world::with(|it| it.place_of(device)),
            points: points.into(),
            wakes_seen,
        });
        let deadline_ns = deadline_after(Duration::from_nanos(timeout_ns));
        let is_endless = world::with_me(|me| core::mem::take(&mut me.sleeps_endlessly));
        rest(Rest { key: NO_KEY, deadline_ns, is_endless, device });
        world::with_me(|me| me.wait = None);
    }
}
