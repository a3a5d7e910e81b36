//! When a wait spins: at its start, and around the moment at which its work should end.
//!
//! A blocking wait returns 30 to 250 µs later than a spin, but leaves the core free. The end is
//! predicted from the queue's earlier waits, so a wrong guess costs one short spin and no more.

use core::ops::Range;

/// Work that ends within this time would lose more by a blocking wait than the spin costs.
const FIRST_SPIN_NS: u64 = 100_000;
/// The spin on each side of the predicted end. It covers the lateness of the system's timers.
const MARGIN_NS: u64 = 200_000;
/// The longest cycle of waits that is recognized, plus one.
const REMEMBERED: usize = 8;

/// What one queue's waits have shown. All times are on the host's clock.
#[derive(Default)]
pub(crate) struct Pace {
    /// The lengths of the last waits that outlasted their first spin, the newest first.
    recent_ns: [u64; REMEMBERED],
    /// The submission that was last waited for, and since when.
    awaited: (u64, u64),
    /// Whether the end of that wait is predicted, and its length to be remembered.
    is_timed: bool,
}

impl Pace {
    /// The stretches in which to spin for submission `value`, which has `behind` later ones.
    ///
    /// A wait that a wake or a timeout interrupted goes on where it was. The end is predicted only
    /// for the queue's last two submissions: in a backlog, the device has work while the host wakes.
    pub(crate) fn plan(&mut self, value: u64, behind: u64, now_ns: u64) -> [Range<u64>; 2] {
        if self.awaited.0 != value {
            (self.awaited, self.is_timed) = ((value, now_ns), behind <= 1);
        }
        let since_ns = self.awaited.1;
        let around = |end_ns: u64| end_ns.saturating_sub(MARGIN_NS)..end_ns + MARGIN_NS;
        let expected_ns = Some(self.expected_ns()).filter(|&ns| self.is_timed && ns > 0);
        [since_ns..since_ns + FIRST_SPIN_NS, expected_ns.map_or(0..0, |ns| around(since_ns + ns))]
    }

    /// Learns that a wait saw submission `value` end.
    pub(crate) fn finish(&mut self, value: u64, now_ns: u64) {
        let length_ns = now_ns.saturating_sub(self.awaited.1);
        let is_timed = self.awaited.0 == value && core::mem::take(&mut self.is_timed);
        if is_timed && length_ns > FIRST_SPIN_NS {
            self.recent_ns.rotate_right(1);
            self.recent_ns[0] = length_ns;
        }
    }

    /// The length of the wait that followed the last one like the newest, or else the newest's.
    fn expected_ns(&self) -> u64 {
        let newest_ns = self.recent_ns[0];
        let is_alike = |pair: &&[u64]| pair[1] > 0 && pair[1].abs_diff(newest_ns) < MARGIN_NS;
        self.recent_ns.windows(2).find(is_alike).map_or(newest_ns, |pair| pair[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec::Vec;

    const MS: u64 = 1_000_000;

    /// For each wait in turn, whether it is spinning when its work ends, and how long it spins.
    fn waits(lengths_ns: impl IntoIterator<Item = u64>, behind: u64) -> Vec<(bool, u64)> {
        let (mut pace, mut now_ns) = (Pace::default(), 0);
        let wait = |(value, length_ns)| {
            let plan = pace.plan(value, behind, now_ns);
            now_ns += length_ns;
            pace.finish(value, now_ns);
            let spun_ns = plan.iter().map(|it| it.end.min(now_ns).saturating_sub(it.start));
            (plan.iter().any(|it| it.contains(&now_ns)), spun_ns.sum())
        };
        (1..).zip(lengths_ns).map(wait).collect()
    }

    #[test]
    fn work_that_repeats_ends_in_a_spin_of_under_a_tenth_of_4_ms() {
        let seen = waits([4 * MS; 3], 0);
        assert_eq!(seen[0], (false, FIRST_SPIN_NS));
        assert!(seen[1..].iter().all(|&(caught, spun_ns)| caught && spun_ns < 4 * MS / 10));
    }

    #[test]
    fn a_cycle_of_long_and_short_waits_is_learned_in_two_rounds() {
        let cycle = [3 * MS, 15_000, MS, 15_000, 15_000, 9 * MS];
        assert!(waits(cycle.repeat(4), 0)[12..].iter().all(|&(caught, _)| caught));
    }

    #[test]
    fn a_wrong_guess_costs_one_short_spin() {
        let seen = waits((1..50).map(|step| step * MS), 0);
        assert!(seen.iter().all(|&(_, spun_ns)| spun_ns <= FIRST_SPIN_NS + 2 * MARGIN_NS));
    }

    #[test]
    fn a_backlog_gets_only_the_first_spin() {
        assert_eq!(waits([4 * MS; 3], 2), [(false, FIRST_SPIN_NS); 3]);
    }

    #[test]
    fn an_interrupted_wait_does_not_spin_anew() {
        let mut pace = Pace::default();
        assert_eq!(pace.plan(1, 0, MS), pace.plan(1, 0, 2 * MS));
    }
}
