//! Objects that are made once and recycled: the batches and fences of each queue, encoded lists,
//! and timing records.

pub(crate) mod clock;
pub(crate) mod flight;
pub(crate) mod queue;
pub(crate) mod recording;
pub(crate) mod timing;
