//! Batches that hold part of a list and are submitted at each replay: `Free`, or `Encoded`.
//!
//! One is freed only when its version of the list has no pending run.

use crate::arena::{Carver, Id, Table, table_bytes};
use crate::config::Budget;
use crate::limits::Limits;

/// What a recording holds.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    /// The budget that it was cut by.
    pub budget: Budget,
    /// The list entry that comes after it.
    pub rest: Option<Id>,
    pub barriers: u32,
}

pub(crate) struct Recording<Batch> {
    pub batch: Batch,
    pub family: u32,
    /// `None` while it is free.
    pub segment: Option<Segment>,
}

pub(crate) struct Recordings<Batch> {
    pub list: Table<Recording<Batch>>,
    pub encoded: u32,
}

impl<Batch> Recordings<Batch> {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        table_bytes::<Recording<Batch>>(limits.list_batches as u64)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        Self { list: carver.table(limits.list_batches), encoded: 0 }
    }

    pub fn find_free(&self, family: u32) -> Option<Id> {
        self.list
            .iter()
            .position(|free| free.segment.is_none() && free.family == family)
            .map(Id::at)
    }

    pub fn fill(&mut self, id: Id, segment: Segment) {
        self.list[id].segment = Some(segment);
        self.encoded += 1;
    }

    pub fn free(&mut self, id: Id) {
        self.list[id].segment = None;
        self.encoded -= 1;
    }
}
