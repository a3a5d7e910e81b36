//! Positions along the queues. Each queue numbers its commands from 1, so one number for each queue
//! says how far the work has come, or until when an object is in use.

use tidegate_core::backend::Origin;

use crate::choice::HOST;

/// A position for each queue, and then for the host.
pub(crate) type Clock = [u64; HOST + 1];

/// Where a command stands.
#[derive(Clone, Copy)]
pub(crate) struct At {
    pub queue: usize,
    /// Counts the queue's commands, from 1.
    pub position: u64,
    pub origin: Origin,
}

/// The last submitted uses of an object. The device keeps those of its own objects; its owner keeps
/// one for each of the rest, such as command buffers and descriptor sets.
#[derive(Clone, Copy, Debug, Default)]
pub struct LastUse {
    positions: Clock,
    by: Origin,
}

impl LastUse {
    #[inline]
    pub(crate) fn set(&mut self, at: At) {
        let position = &mut self.positions[at.queue];
        (*position, self.by) = (at.position.max(*position), at.origin);
    }

    pub(crate) fn positions(&self) -> &Clock {
        &self.positions
    }

    /// The command that used it last.
    pub fn by(&self) -> Origin {
        self.by
    }
}
