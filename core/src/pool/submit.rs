//! The life of a submit, from the cut of a stream's work until the host has seen it finish.
//!
//! Nothing outside the pool changes before `InFlight`. So a submit that the driver refuses simply
//! stays where it stopped, and the next one starts over in its slot.

use super::queue::Ticket;
use crate::arena::Id;
use crate::profile::TimedBatch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SubmitState {
    Vacant,
    /// The slot is chosen for a stream's next batch.
    Cut,
    /// Its commands are in the slot's own batch, or else in the batch that a list keeps.
    Encoded {
        kept: Option<Id>,
    },
    InFlight {
        ticket: Ticket,
        stream: Id,
        timed: Option<TimedBatch>,
    },
}

impl SubmitState {
    pub fn start(&mut self) {
        debug_assert!(!matches!(self, Self::InFlight { .. }), "{self:?}");
        *self = Self::Cut;
    }

    pub fn mark_encoded(&mut self, kept: Option<Id>) {
        debug_assert_eq!(*self, Self::Cut);
        *self = Self::Encoded { kept };
    }

    pub fn mark_submitted(&mut self, ticket: Ticket, stream: Id) {
        debug_assert!(matches!(self, Self::Encoded { .. }), "{self:?}");
        *self = Self::InFlight { ticket, stream, timed: None };
    }

    /// Records which timestamps to read when it has finished.
    pub fn mark_timed(&mut self, batch: TimedBatch) {
        debug_assert!(matches!(self, Self::InFlight { timed: None, .. }), "{self:?}");
        if let Self::InFlight { timed, .. } = self {
            *timed = Some(batch);
        }
    }

    pub fn mark_finished(&mut self) {
        debug_assert!(matches!(self, Self::InFlight { .. }), "{self:?}");
        *self = Self::Vacant;
    }
}

#[cfg(test)]
mod tests {
    use super::SubmitState::*;
    use super::*;
    use crate::test_lifecycle::assert_transitions;

    #[test]
    fn each_transition_takes_only_its_source_states() {
        let (ticket, stream, batch) = (Ticket::new(Id::FIRST, 7), Id::at(2), TimedBatch::default());
        let [flying, timed] = [None, Some(batch)].map(|timed| InFlight { ticket, stream, timed });
        let encoded = Encoded { kept: Some(Id::at(3)) };
        let states = [Vacant, Cut, encoded, flying, timed];
        assert_transitions(
            &states,
            SubmitState::start,
            &[(Vacant, Cut), (Cut, Cut), (encoded, Cut)],
        );
        assert_transitions(&states, |state| state.mark_encoded(Some(Id::at(3))), &[(Cut, encoded)]);
        let submit = |state: &mut SubmitState| state.mark_submitted(ticket, stream);
        assert_transitions(&states, submit, &[(encoded, flying)]);
        assert_transitions(&states, |state| state.mark_timed(batch), &[(flying, timed)]);
        let ends = [(flying, Vacant), (timed, Vacant)];
        assert_transitions(&states, SubmitState::mark_finished, &ends);
    }
}
