//! Runs the host's waits and polls, and ends a program whose wait can never end.

use std::sync::PoisonError;
use std::time::{Duration, Instant};
use tidegate_core::Result;
use tidegate_sim::device::{Awaited, Device, Point, Waited};

use super::{Gpu, State, hold, process, report, traps};

/// How long an endless wait gives other threads that make no call.
const PATIENCE: Duration = Duration::from_secs(10);
/// Threads that use this much CPU time meanwhile are at work, and may yet end the wait.
const BUSY: Duration = Duration::from_millis(500);
/// A timeout of a day or more stands for none.
const ENDLESS_NS: u64 = 86_400_000_000_000;

/// The calls that show no progress, by the starts of their names.
const IDLE_CALLS: [&str; 7] = [
    "vkWait",
    "vkQueueWaitIdle",
    "vkDeviceWaitIdle",
    "vkGetFenceStatus",
    "vkGetEventStatus",
    "vkGetSemaphoreCounterValue",
    QUERY_CALL,
];
const QUERY_CALL: &str = "vkGetQueryPoolResults";

impl Gpu {
    /// The program makes a call, and so may yet end another thread's wait.
    pub fn note_call(&self, name: &str) {
        if !IDLE_CALLS.iter().any(|idle| name.starts_with(idle)) {
            *hold(&self.active) = Instant::now();
        }
    }

    /// Waits in `call` for `all` of some points or else for any, and says whether that happened
    /// in time. `points` gives `None` for a fence that is not submitted or a query that is not written,
    /// and is asked again whenever that may have changed.
    ///
    /// The timeout passes in virtual time while the device works, and in real time while only another
    /// thread could help. If none does, a wait without a timeout ends the program.
    pub fn wait(
        &self,
        call: &str,
        timeout_ns: u64,
        all: bool,
        mut points: impl FnMut(&Device) -> Vec<Option<Point>>,
    ) -> Result<bool> {
        let (mut state, _inside) = (hold(&self.state), traps::Inside::enter());
        let began = Instant::now();
        loop {
            let points = points(&state.device);
            let waited = wait_once(&mut state.device, &points, all, timeout_ns);
            self.settle(&mut state);
            state.device.alive()?;
            if waited != Waited::Stuck || timeout_ns == 0 {
                return Ok(waited == Waited::Done);
            }
            if timeout_ns >= ENDLESS_NS && state.device.run_next() {
                continue;
            }
            let idle = began.max(*hold(&self.active)).elapsed();
            let left = match timeout_ns {
                ..ENDLESS_NS => Duration::from_nanos(timeout_ns).checked_sub(began.elapsed()),
                _ => PATIENCE.checked_sub(idle).filter(|_| !process::has_one_thread()),
            };
            let Some(left) = left else {
                if timeout_ns < ENDLESS_NS {
                    return Ok(false);
                }
                self.stall(&mut state, call, &points);
                *hold(&self.active) = Instant::now();
                continue;
            };
            state.waiters += 1;
            // A thread that only polls wakes this one each time, so its CPU time never adds up.
            let cpu_time = process::cpu_time();
            state =
                self.changed.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0;
            state.waiters -= 1;
            if process::cpu_time() > cpu_time + BUSY {
                *hold(&self.active) = Instant::now();
            }
        }
    }

    /// Reports a stall and ends the program, unless the stall is allowed and other threads exist.
    fn stall(&self, state: &mut State, call: &str, points: &[Option<Point>]) {
        let name = |object: Awaited| match (state.names.get(&object), object) {
            (Some(name), _) => name.clone(),
            (None, Awaited::Timeline(_)) => "a semaphore".into(),
            (None, Awaited::Event(_)) => "an event".into(),
        };
        let awaited: Vec<_> = points.iter().flatten().copied().collect();
        let mut finding = state.device.stall(&format!("`{call}`"), &awaited, name);
        if points.contains(&None) {
            finding.message += match call {
                QUERY_CALL => "; it waits for a query that no submitted command writes",
                _ => "; it waits for a fence that was never submitted, or was reset since",
            };
        }
        let goes_on = report::allows(&finding) && !process::has_one_thread();
        state.device.report(finding);
        self.settle(state);
        if goes_on {
            return;
        }
        if !report::finish() {
            report::say(&format!("`{call}` can never return, so the program is ended"));
        }
        process::fail()
    }
}

/// Lets the device work. The host learns of each point that is reached, if the wait succeeds.
fn wait_once(device: &mut Device, points: &[Option<Point>], all: bool, timeout_ns: u64) -> Waited {
    let known: Vec<_> = points.iter().flatten().copied().collect();
    let waited = if timeout_ns == 0 {
        device.poll();
        let is_reached = |point| device.is_reached(point);
        let is_done = if all { known.iter().all(is_reached) } else { known.iter().any(is_reached) };
        if is_done { Waited::Done } else { Waited::TimedOut }
    } else {
        device.wait(&known, all, timeout_ns)
    };
    if device.alive().is_err() {
        // For the lifetimes of objects, Vulkan counts a wait that finds the device lost as a success.
        device.see(&device.last_point(0));
    }
    if all && known.len() < points.len() && waited == Waited::Done {
        return Waited::Stuck;
    }
    if waited == Waited::Done || device.alive().is_err() {
        known.iter().for_each(|point| device.see(point));
    }
    waited
}
