//! Tells a lost device from a driver whose waits return early.
//!
//! On a lost device a wait for a semaphore may succeed while no counter moves, and a counter need
//! never report the loss. MoltenVK's waits do the same on a working device: the listener of a wait
//! that timed out stays registered, and ends a later one. Those stop, and a lost device's go on.

/// The device is lost once this many waits in a row have returned early, over at least this time.
const LOST_AFTER: (u32, u64) = (1000, 1_000_000_000);

/// The unbroken run of waits that succeeded with no semaphore at its value.
#[derive(Default)]
pub(super) struct EarlyReturns {
    count: u32,
    since_ns: u64,
}

impl EarlyReturns {
    /// Counts one more, and returns whether the device must be lost.
    pub(super) fn add(&mut self, now_ns: u64) -> bool {
        if self.count == 0 {
            self.since_ns = now_ns;
        }
        self.count = self.count.saturating_add(1);
        self.count >= LOST_AFTER.0 && now_ns.saturating_sub(self.since_ns) >= LOST_AFTER.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_quick_burst_nor_a_few_across_a_long_pause_mean_loss() {
        let first_loss = |step_ns: u64| {
            let mut early = EarlyReturns::default();
            (0..100_000).find(|turn| early.add(turn * step_ns))
        };
        assert_eq!(
            [1000, 100_000, 60_000_000_000].map(first_loss),
            [None, Some(10_000), Some(999)]
        );
    }
}
