//! The room that each resource lends to the planner of waves, and to the summary of a list.

use crate::arena::Id;

/// What the planner knows of a resource, kept in the resource so that no lookup is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    /// The ranges that every search visits: the first few, and those longer than a cell.
    pub listed: Option<Id>,
    pub spans: u8,
    /// Hashed ranges are at most `1 << cell_bits` long, and filed under the cell of their start.
    pub cell_bits: Option<u8>,
    /// While a list is being summarized: whether a read and a write are in the summary.
    pub summarized: [bool; 2],
}

impl Mark {
    pub const UNSEEN: Self =
        Self { listed: None, spans: 0, cell_bits: None, summarized: [false; 2] };
}

/// Where the planner finds each resource's mark.
pub(crate) trait Marks {
    fn mark(&mut self, resource: Id) -> &mut Mark;

    /// Whether any command of the batch may write the resource.
    fn may_be_written(&self, resource: Id) -> bool;
}
