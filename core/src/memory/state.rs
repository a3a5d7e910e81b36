//! The life of a buffer or image.
//!
//! It is `Live` until the program frees it, and is released once no pending command uses it. Its
//! memory returns to the allocator only then, so a new resource never races with an old one.

use crate::pool::queue::Ticket;

/// Whether a new resource has been set to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Contents {
    /// Not yet: the first batch that uses it will, unless that overwrites it whole.
    Fresh,
    /// This submit does, so batches on other queues follow it.
    Zeroing(Ticket),
    Ready,
}

/// Who has a resource. Each state carries the contents along, since work that was enqueued before
/// a free still sets them to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BufferState {
    Live(Contents),
    /// Its handles are stale, and pending commands still use it.
    Freed(Contents),
    /// An allocation in stream order took it over while it was `Freed`. It is live again, and its
    /// commands follow the old ones under any policy.
    TakenOver(Contents),
}

impl BufferState {
    #[inline]
    pub fn contents(self) -> Contents {
        let (Self::Live(contents) | Self::Freed(contents) | Self::TakenOver(contents)) = self;
        contents
    }

    #[inline]
    pub fn is_freed(self) -> bool {
        matches!(self, Self::Freed(_))
    }

    #[inline]
    pub fn free(&mut self) {
        debug_assert!(!self.is_freed(), "{self:?}");
        *self = Self::Freed(self.contents());
    }

    pub fn take_over(&mut self) {
        debug_assert!(self.is_freed(), "{self:?}");
        *self = Self::TakenOver(self.contents());
    }

    pub fn start_zeroing(&mut self, ticket: Ticket) {
        debug_assert_eq!(self.contents(), Contents::Fresh);
        self.set_contents(Contents::Zeroing(ticket));
    }

    /// The driver refused the submit that would have set it to zero.
    pub fn cancel_zeroing(&mut self) {
        debug_assert!(matches!(self.contents(), Contents::Zeroing(_)), "{self:?}");
        self.set_contents(Contents::Fresh);
    }

    pub fn finish_zeroing(&mut self) {
        debug_assert!(matches!(self.contents(), Contents::Zeroing(_)), "{self:?}");
        self.set_contents(Contents::Ready);
    }

    fn set_contents(&mut self, new: Contents) {
        let (Self::Live(contents) | Self::Freed(contents) | Self::TakenOver(contents)) = self;
        *contents = new;
    }
}

#[cfg(test)]
mod tests {
    use super::BufferState::{self, *};
    use super::Contents::{self, *};
    use super::Ticket;
    use crate::test_lifecycle::assert_transitions;

    const ZEROING: Contents = Zeroing(Ticket::NONE);
    const OWNERS: [fn(Contents) -> BufferState; 3] = [Live, Freed, TakenOver];

    #[test]
    fn freeing_and_taking_over_keep_the_contents() {
        for contents in [Fresh, ZEROING, Ready] {
            let states @ [live, freed, taken] = OWNERS.map(|owner| owner(contents));
            assert_transitions(&states, BufferState::free, &[(live, freed), (taken, freed)]);
            assert_transitions(&states, BufferState::take_over, &[(freed, taken)]);
        }
    }

    #[test]
    fn zeroing_keeps_the_owner() {
        for owner in OWNERS {
            let states @ [fresh, zeroing, ready] = [Fresh, ZEROING, Ready].map(owner);
            let start = |state: &mut BufferState| state.start_zeroing(Ticket::NONE);
            assert_transitions(&states, start, &[(fresh, zeroing)]);
            assert_transitions(&states, BufferState::cancel_zeroing, &[(zeroing, fresh)]);
            assert_transitions(&states, BufferState::finish_zeroing, &[(zeroing, ready)]);
        }
    }
}
