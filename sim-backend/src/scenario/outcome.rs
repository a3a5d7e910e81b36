//! The result of one step, which the runner records and the model judges.

use alloc::vec::Vec;
use tidegate_core::{Event, Result};

/// What one step gave.
#[derive(Default)]
pub(super) struct Outcome {
    /// `None` if it was left out, because something that it names was never made.
    pub result: Option<Result<()>>,
    pub event: Option<Event>,
    /// How its event ended, as asked after the last step.
    pub ended: Option<Result<()>>,
    /// What it read.
    pub data: Vec<u8>,
    /// The status of each callback that came for it.
    pub callbacks: Vec<Result<()>>,
    /// For mapped access: the earlier steps that had not gone to the device; `None` if unknown.
    pub overtaken: Option<Vec<usize>>,
    /// How many calls it cancelled.
    pub cancelled: u32,
    /// The last sequence number that the simulator had heard of by its end.
    pub heard: Option<u64>,
}

impl Outcome {
    pub fn is_accepted(&self) -> bool {
        matches!(self.result, Some(Ok(())))
    }
}
