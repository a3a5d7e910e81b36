//! The life of a batch: a command buffer with its own command, descriptor and query pools.
//!
//! Its pools are reset when recording begins, which is allowed only while the device has no use
//! for it. A recording that failed, or was never submitted, is reset like any other.

use crate::arena::Id;
use crate::config::Budget;

/// The part of a list that a batch holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Segment {
    /// The budget that it was cut by.
    pub budget: Budget,
    /// The list's command that comes after it.
    pub rest: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BatchState {
    Idle,
    Recording,
    Recorded,
    InFlight,
    /// It is submitted at each replay, and forgotten only when its list has no pending run.
    Kept(Segment),
}

impl BatchState {
    pub fn is_in_use(self) -> bool {
        matches!(self, Self::InFlight | Self::Kept(_))
    }

    pub fn begin(&mut self) {
        debug_assert!(!self.is_in_use(), "{self:?}");
        *self = Self::Recording;
    }

    pub fn end(&mut self) {
        debug_assert_eq!(*self, Self::Recording);
        *self = Self::Recorded;
    }

    pub fn mark_submitted(&mut self) {
        debug_assert_eq!(*self, Self::Recorded);
        *self = Self::InFlight;
    }

    pub fn mark_finished(&mut self) {
        debug_assert_eq!(*self, Self::InFlight);
        *self = Self::Idle;
    }

    pub fn keep(&mut self, segment: Segment) {
        debug_assert_eq!(*self, Self::Recorded);
        *self = Self::Kept(segment);
    }

    pub fn forget(&mut self) {
        debug_assert!(matches!(self, Self::Kept(_)), "{self:?}");
        *self = Self::Idle;
    }
}

#[cfg(test)]
mod tests {
    use super::BatchState::*;
    use super::*;
    use crate::test_lifecycle::assert_transitions;

    #[test]
    fn each_transition_takes_only_its_source_states() {
        let segment = Segment { budget: Budget::DEFAULT, rest: None };
        let states = [Idle, Recording, Recorded, InFlight, Kept(segment)];
        let resets = [Idle, Recording, Recorded].map(|from| (from, Recording));
        assert_transitions(&states, BatchState::begin, &resets);
        assert_transitions(&states, BatchState::end, &[(Recording, Recorded)]);
        assert_transitions(&states, BatchState::mark_submitted, &[(Recorded, InFlight)]);
        assert_transitions(&states, BatchState::mark_finished, &[(InFlight, Idle)]);
        assert_transitions(&states, |state| state.keep(segment), &[(Recorded, Kept(segment))]);
        assert_transitions(&states, BatchState::forget, &[(Kept(segment), Idle)]);
    }
}
