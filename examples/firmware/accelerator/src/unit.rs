//! The accelerator itself: a ring of jobs that run one after another, so barriers cost nothing.

use crate::job::{Action, Job};

/// Enough for two batches in flight of two commands each, and the fills of their new buffers.
const RING_JOBS: usize = 16;

/// The state that the backend shares with the timer interrupt.
#[derive(Default)]
pub struct Unit {
    ring: heapless::Deque<Job, RING_JOBS>,
    /// How many jobs at the back are recorded but not submitted.
    unsubmitted: usize,
    finished: u64,
    pub(crate) wakes: u64,
}

impl Unit {
    /// An idle unit.
    pub const fn new() -> Self {
        Self { ring: heapless::Deque::new(), unsubmitted: 0, finished: 0, wakes: 0 }
    }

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
        self.ring.len() == self.unsubmitted
    }

    pub(crate) fn has_finished(&self, value: u64) -> bool {
        self.finished >= value
    }

    /// Starts counting submissions anew, for a new context.
    pub(crate) fn reset(&mut self) {
        (self.finished, self.wakes) = (0, 0);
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
