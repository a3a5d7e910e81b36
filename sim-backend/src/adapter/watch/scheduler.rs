//! What a device needs from the test kit while the kit schedules the program's threads.

use core::cell::Cell;
use tidegate_core::Error;

use crate::adapter::SharedDevice;
use crate::checker::streams::HostThread;
use crate::device::Point;
use crate::finding::Site;

std::thread_local! {
    /// The scheduler of the run on this system thread, if there is one.
    pub(crate) static SCHEDULER: Cell<Option<&'static dyn HostScheduler>> = const { Cell::new(None) };
}

pub(crate) trait HostScheduler {
    /// Puts a device on the run's clock.
    fn add_device(&self, device: &SharedDevice);

    /// Tells which thread is running, at a tick that no other thread has heard of.
    fn with_caller(&self, tell: &mut dyn FnMut(&HostThread<'_>));

    /// Notes that the running thread or task is about to wait in a context, perhaps for a `gate`.
    fn note_blocked(&self, why: Option<Error>, gate: Option<Site>, is_endless: bool);

    /// Waits until one of `points` is reached, the context's wake counter moves, or the time is up.
    fn wait_for_device(
        &self,
        device: &SharedDevice,
        points: &[Point],
        wakes_seen: u64,
        timeout_ns: u64,
    );
}
