//! The accelerator itself: a ring of jobs that run one after another, so barriers cost nothing.

use crate::job::Job;

/// Enough for two batches in flight of two commands each, and the fills of their new buffers.
const RING_JOBS: usize = 16;

enum Slot {
    Job(Job),
    /// The end of the submission with this number.
    Fence(u64),
}

/// The state that the backend shares with the timer interrupt.
#[derive(Default)]
pub struct Unit {
    ring: heapless::Deque<Slot, RING_JOBS>,
    /// How many slots at the back are recorded but not submitted.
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
        match self.ring.pop_front() {
            // SAFETY: the job was submitted, and its fence is still behind it in the ring.
            Some(Slot::Job(job)) => unsafe { job.run() },
            Some(Slot::Fence(value)) => self.finished = value,
            None => {}
        }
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

    /// Adds a job to the recording; false if the ring is full.
    pub(crate) fn record(&mut self, job: Job) -> bool {
        let fits = self.ring.push_back(Slot::Job(job)).is_ok();
        self.unsubmitted += usize::from(fits);
        fits
    }

    /// Lets the recording run; false if the ring is full.
    pub(crate) fn submit(&mut self, value: u64) -> bool {
        let fits = self.ring.push_back(Slot::Fence(value)).is_ok();
        if fits {
            self.unsubmitted = 0;
        }
        fits
    }
}
