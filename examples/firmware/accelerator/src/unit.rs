//! The accelerator itself: a ring of jobs that run one after another, so barriers cost nothing.

use crate::job::{Action, Job};
use heapless::deque::{Deque, DequeView};

/// The state that the backend shares with the timer interrupt. A [`SizedUnit`] coerces to it.
pub struct Unit<Ring: ?Sized = DequeView<Job>> {
    /// How many jobs at the back are recorded but not submitted.
    unsubmitted: usize,
    finished: u64,
    pub(crate) wakes: u64,
    ring: Ring,
}

/// A unit with room for `JOBS`: one for each command in flight, each new buffer and each batch.
pub type SizedUnit<const JOBS: usize> = Unit<Deque<Job, JOBS>>;

impl<const JOBS: usize> SizedUnit<JOBS> {
    /// An idle unit.
    pub const IDLE: Self = Self { unsubmitted: 0, finished: 0, wakes: 0, ring: Deque::new() };
}

impl Unit {
    /// Runs the next job, if there is one. The timer interrupt calls this.
    pub fn tick(&mut self) {
        if self.is_idle() {
            return;
        }
        match self.ring.front() {
            Some(Job { action: Action::Fence(value), .. }) => self.finished = *value,
            // SAFETY: the job was submitted, and its fence is still behind it in the ring.
            Some(job) => unsafe { job.run() },
            None => {}
        }
        self.ring.pop_front();
    }

    /// Whether everything that was submitted has run.
    pub fn is_idle(&self) -> bool {
        self.ring.storage_len() == self.unsubmitted
    }

    pub(crate) fn has_finished(&self, value: u64) -> bool {
        self.finished >= value
    }

    /// Starts counting submissions anew, for a new context.
    pub(crate) fn reset(&mut self) {
        self.ring.clear();
        (self.unsubmitted, self.finished, self.wakes) = (0, 0, 0);
    }

    /// Drops a recording that was never submitted.
    pub(crate) fn rewind(&mut self) {
        for _ in 0..core::mem::take(&mut self.unsubmitted) {
            self.ring.pop_back();
        }
    }

    /// Adds a blank job to the recording, to be filled in where it lies; `None` if the ring is full.
    pub(crate) fn record(&mut self) -> Option<&mut Job> {
        self.ring.push_back(Job::BLANK).ok()?;
        self.unsubmitted += 1;
        self.ring.back_mut()
    }

    /// Lets the recording run; false if the ring is full.
    pub(crate) fn submit(&mut self, value: u64) -> bool {
        let fits = self.record().map(|job| job.action = Action::Fence(value)).is_some();
        if fits {
            self.unsubmitted = 0;
        }
        fits
    }
}
