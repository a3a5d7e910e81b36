//! Puts the device's timestamps on the host's clock.
//!
//! A device that cannot read both clocks at once gets a guess: a batch starts at its submit, unless
//! earlier batches show that it started later. However late the host notices, that keeps the
//! batches' distances, which taking their ends to be "now" would not.

use crate::backend::Calibration;
use crate::info::DeviceInfo;
use core::ops::Range;

/// The clocks are read together again after this long.
const CALIBRATION_LIFE_NS: u64 = 100_000_000;
/// They are taken to drift apart by no more than one part in 2^14, about 60 ppm.
const DRIFT_SHIFT: u32 = 14;

/// A stretch of the device's time, on the host's clock.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub started_ns: u64,
    pub ended_ns: u64,
    pub error_ns: u64,
    /// The timestamp of the end, if the calibration is a guess.
    pub ended_ticks: Option<u64>,
}

#[derive(Default)]
pub(super) struct Clock {
    calibration: Option<Calibration>,
    is_guess: bool,
}

impl Clock {
    /// Asks the device with `calibrate` unless its last answer is recent. False if it has none.
    pub fn refresh(
        &mut self,
        now_ns: u64,
        calibrate: impl FnOnce() -> Option<Calibration>,
    ) -> bool {
        let is_fresh = |known: &Calibration| {
            !self.is_guess && now_ns.saturating_sub(known.host_ns) < CALIBRATION_LIFE_NS
        };
        let known = self.calibration.filter(is_fresh).or_else(calibrate);
        (self.calibration, self.is_guess) = (known.or(self.calibration), known.is_none());
        known.is_some()
    }

    /// Guesses from a batch's first and last timestamps, which were written `within` these times.
    pub fn guess(&mut self, info: &DeviceInfo, ticks: (u64, u64), within: Range<u64>) {
        let started_ns = self.place(info, ticks, within.clone()).started_ns;
        let latest_ns = within.end.saturating_sub(execution_ns(info, ticks));
        let error_ns = (started_ns - within.start).max(latest_ns.saturating_sub(started_ns));
        self.calibration = Some(Calibration::new(started_ns, ticks.0, error_ns));
    }

    /// The stretch between two timestamps that were written `within` these times.
    pub fn place(&self, info: &DeviceInfo, ticks: (u64, u64), within: Range<u64>) -> Stretch {
        let at_submit =
            Calibration::new(within.start, ticks.0, within.end.saturating_sub(within.start));
        let (calibration, execution_ns) =
            (self.calibration.unwrap_or(at_submit), execution_ns(info, ticks));
        let latest_ns = within.end.saturating_sub(execution_ns);
        let started_ns = host_time(info, &calibration, ticks.0).min(latest_ns).max(within.start);
        Stretch {
            started_ns,
            ended_ns: started_ns.saturating_add(execution_ns),
            error_ns: calibration.error_ns + drift_ns(started_ns, calibration.host_ns),
            ended_ticks: self.is_guess.then_some(ticks.1),
        }
    }
}

/// When `to` ended, as seen from the end of `from`. A guess may have moved between the two, so their
/// ticks decide, unless the counter has wrapped too often to agree with the host.
pub(super) fn end_seen_from(info: &DeviceInfo, from: &Stretch, to: &Stretch) -> u64 {
    let by_ticks = from.ended_ticks.zip(to.ended_ticks).map(|(from_ticks, to_ticks)| {
        host_time(info, &Calibration::new(from.ended_ns, from_ticks, 0), to_ticks)
    });
    let half_wrap_ns = ticks_between(info, 1, 0) / 2;
    by_ticks.filter(|ns| ns.abs_diff(to.ended_ns) < half_wrap_ns).unwrap_or(to.ended_ns)
}

fn drift_ns(one_ns: u64, other_ns: u64) -> u64 {
    one_ns.abs_diff(other_ns) >> DRIFT_SHIFT
}

/// An end that reads as just before its start is no time at all, not a whole wrap.
fn execution_ns(info: &DeviceInfo, (start, end): (u64, u64)) -> u64 {
    Some(ticks_between(info, start, end))
        .filter(|&ns| ns <= ticks_between(info, end, start))
        .unwrap_or(0)
}

/// Nanoseconds from one timestamp to a later one, across at most one wrap of the counter.
fn ticks_between(info: &DeviceInfo, from: u64, to: u64) -> u64 {
    let mask = u64::MAX.checked_shr(64_u32.saturating_sub(info.timestamp_bits)).unwrap_or(0);
    let femtoseconds =
        u128::from(to.wrapping_sub(from) & mask) * u128::from(info.timestamp_period_fs);
    u64::try_from(femtoseconds / 1_000_000).unwrap_or(u64::MAX)
}

/// The host time of a timestamp taken within half a wrap of the calibration.
fn host_time(info: &DeviceInfo, calibration: &Calibration, ticks: u64) -> u64 {
    let after = ticks_between(info, calibration.ticks, ticks);
    let before = ticks_between(info, ticks, calibration.ticks);
    if after <= before {
        calibration.host_ns.saturating_add(after)
    } else {
        calibration.host_ns.saturating_sub(before)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PHONE: DeviceInfo =
        DeviceInfo { timestamp_bits: 36, timestamp_period_fs: 52_083_300, ..DeviceInfo::MINIMUM };

    #[test]
    fn a_36_bit_timestamp_that_wraps_gives_15_ticks() {
        assert_eq!(ticks_between(&PHONE, (1 << 36) - 10, 5), 781);
    }

    #[test]
    fn host_times_lie_on_either_side_of_the_calibration_across_a_wrap() {
        let calibration = Calibration::new(10_000, 5, 0);
        assert_eq!(host_time(&PHONE, &calibration, (1 << 36) - 10), 10_000 - 781);
        assert_eq!(host_time(&PHONE, &calibration, 20), 10_000 + 781);
    }

    const NANOSECONDS: DeviceInfo =
        DeviceInfo { timestamp_bits: 16, timestamp_period_fs: 1_000_000, ..DeviceInfo::MINIMUM };

    /// Batches of a device without calibration, each with its timestamps, submit and retirement.
    fn guessed<const N: usize>(batches: [((u64, u64), Range<u64>); N]) -> [Stretch; N] {
        let mut clock = Clock::default();
        batches.map(|(ticks, within)| {
            assert!(!clock.refresh(within.end, || None));
            clock.guess(&NANOSECONDS, ticks, within.clone());
            clock.place(&NANOSECONDS, ticks, within)
        })
    }

    #[test]
    fn batches_that_are_noticed_together_keep_their_distance() {
        let [first, second] = guessed([((500, 510), 100..9000), ((800, 830), 120..9000)]);
        assert_eq!([first.started_ns, second.started_ns, second.ended_ns], [100, 400, 430]);
    }

    #[test]
    fn a_guess_that_moves_or_a_counter_that_wraps_changes_no_time_between_two_ends() {
        // The first batch was 5,000 ns late, and the third comes two wraps on.
        let [first, second, third] = guessed([
            ((5000, 5010), 0..6000),
            ((7000, 7010), 7000..7100),
            ((140_000 % 65_536, 140_010 % 65_536), 140_000..140_010),
        ]);
        let between = |from, to| end_seen_from(&NANOSECONDS, from, to) - from.ended_ns;
        assert_eq!([between(&first, &second), between(&second, &third)], [2000, 133_000]);
    }
}
