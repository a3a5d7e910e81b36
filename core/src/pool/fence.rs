//! The life of a fence. It is submitted again only when it has signalled and no thread sleeps on it.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FenceState {
    Free,
    /// Submitted, and not yet seen signalled.
    InFlight {
        sleepers: u32,
    },
    /// Seen signalled, while threads are still inside the driver's wait for it.
    Signalled {
        sleepers: u32,
    },
}

impl FenceState {
    pub fn mark_submitted(&mut self) {
        debug_assert_eq!(*self, Self::Free);
        *self = Self::InFlight { sleepers: 0 };
    }

    pub fn mark_signalled(&mut self) {
        debug_assert!(matches!(self, Self::InFlight { .. }), "{self:?}");
        *self = Self::after_signal(self.sleepers());
    }

    pub fn add_sleeper(&mut self) {
        debug_assert!(matches!(self, Self::InFlight { .. }), "{self:?}");
        *self = Self::InFlight { sleepers: self.sleepers() + 1 };
    }

    pub fn remove_sleeper(&mut self) {
        debug_assert!(self.sleepers() > 0, "{self:?}");
        *self = match *self {
            Self::InFlight { sleepers } => Self::InFlight { sleepers: sleepers - 1 },
            _ => Self::after_signal(self.sleepers() - 1),
        };
    }

    pub fn sleepers(self) -> u32 {
        match self {
            Self::Free => 0,
            Self::InFlight { sleepers } | Self::Signalled { sleepers } => sleepers,
        }
    }

    fn after_signal(sleepers: u32) -> Self {
        if sleepers == 0 { Self::Free } else { Self::Signalled { sleepers } }
    }
}

#[cfg(test)]
mod tests {
    use super::FenceState::{self, *};
    use crate::test_lifecycle::assert_transitions;

    #[test]
    fn each_transition_takes_only_its_source_states() {
        let in_flight = |sleepers| InFlight { sleepers };
        let signalled = |sleepers| Signalled { sleepers };
        let states = [Free, in_flight(0), in_flight(1), signalled(1), signalled(2)];
        assert_transitions(&states, FenceState::mark_submitted, &[(Free, in_flight(0))]);
        let signals = [(in_flight(0), Free), (in_flight(1), signalled(1))];
        assert_transitions(&states, FenceState::mark_signalled, &signals);
        let sleeps = [(in_flight(0), in_flight(1)), (in_flight(1), in_flight(2))];
        assert_transitions(&states, FenceState::add_sleeper, &sleeps);
        let wakes =
            [(in_flight(1), in_flight(0)), (signalled(1), Free), (signalled(2), signalled(1))];
        assert_transitions(&states, FenceState::remove_sleeper, &wakes);
    }
}
