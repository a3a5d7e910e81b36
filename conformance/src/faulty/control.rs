//! The plan of faults and the record of calls, which a test shares with its wrapped backend.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tidegate_core::backend::Barrier;
use tidegate_core::{Error, ErrorKind, Result};

/// A call of the backend or its port that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is named after its method")]
pub enum Call {
    Allocate,
    Flush,
    Invalidate,
    CreateBuffer,
    BindBuffer,
    ImportHost,
    CreateImage,
    BindImage,
    CreateModule,
    Compile,
    CreateBatch,
    BeginBatch,
    EndBatch,
    CreateFence,
    Submit,
    IsSignalled,
    IsReached,
    Timestamp,
    Wait,
}

/// The objects that exist on a device. The default value is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is named after what it counts")]
pub struct Live {
    pub blocks: i64,
    pub buffers: i64,
    pub images: i64,
    pub modules: i64,
    pub kernels: i64,
    pub batches: i64,
    pub fences: i64,
}

/// A command that reached the backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recorded {
    /// A barrier.
    Barrier(Barrier),
    /// A dispatch, with its label.
    Dispatch(&'static str),
    /// A fill, with its offset and length.
    Fill(u64, u64),
    /// A plain copy, with its length.
    Copy(u64),
    /// Any other command.
    Other,
}

/// A batch that the backend accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Submitted {
    /// Its queue.
    pub queue: u32,
    /// Its commands, in the order they were recorded.
    pub commands: Vec<Recorded>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    calls: HashMap<Call, u64>,
    /// The kind of call to fail, or any, and how many of them pass first.
    planned: Option<(Option<Call>, u64)>,
    refused: Option<Call>,
    faults: u64,
    lost: bool,
    pub paused: bool,
    pub uncalibrated: bool,
    /// The time that waits would have slept while paused.
    pub skipped_ns: u64,
    pub live: Live,
    pub submitted: Option<Vec<Submitted>>,
}

/// Steers and reads a [`Faulty`](super::Faulty) backend, from any thread, also after it is dropped.
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<Mutex<State>>);

impl Control {
    /// The code of every injected error.
    pub const CODE: i32 = -77;

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts a call, and fails it if that is the plan.
    pub(super) fn attempt(&self, call: Call) -> Result<()> {
        let mut state = self.state();
        *state.calls.entry(call).or_default() += 1;
        let mut strikes = state.refused == Some(call);
        if let Some((kind, left)) =
            state.planned.take_if(|(kind, _)| kind.is_none_or(|k| k == call))
        {
            state.planned = left.checked_sub(1).map(|left| (kind, left));
            strikes |= left == 0;
        }
        state.faults += u64::from(strikes);
        let kind = match call {
            _ if state.lost => ErrorKind::DeviceLost,
            _ if !strikes => return Ok(()),
            Call::Compile => ErrorKind::Compile,
            _ => ErrorKind::OutOfMemory,
        };
        Err(Error::new(kind, "an injected fault (code {code})").with_code(Self::CODE))
    }

    /// Fails the `nth` call from now that can fail; 0 is the next. It replaces any earlier plan.
    ///
    /// A compile gives `Compile`, and any other call `OutOfMemory`.
    pub fn fail_nth(&self, nth: u64) {
        self.state().planned = Some((None, nth));
    }

    /// Like [`Self::fail_nth`], counting only one kind of call.
    pub fn fail(&self, call: Call, nth: u64) {
        self.state().planned = Some((Some(call), nth));
    }

    /// Fails every call of one kind, until [`Self::stop_faults`].
    pub fn refuse(&self, call: Call) {
        self.state().refused = Some(call);
    }

    /// Drops the faults that have not struck. A lost device stays lost.
    pub fn stop_faults(&self) {
        let mut state = self.state();
        (state.planned, state.refused) = (None, None);
    }

    /// Makes every call that can fail give `DeviceLost`, from now on.
    pub fn lose_device(&self) {
        self.state().lost = true;
    }

    /// Makes the device look as slow as a test needs: no fence signals until [`Self::resume`].
    ///
    /// A wait with a timeout then returns at once and moves the clock on. A wait without one gives
    /// a `Driver` error instead of hanging, so a call that succeeds has not blocked.
    pub fn pause(&self) {
        self.state().paused = true;
    }

    /// Lets fences signal again.
    pub fn resume(&self) {
        self.state().paused = false;
    }

    /// Makes the device one that cannot read its clock together with the host's.
    pub fn hide_calibration(&self) {
        self.state().uncalibrated = true;
    }

    /// How many planned faults have struck.
    pub fn faults(&self) -> u64 {
        self.state().faults
    }

    /// How often a call was made, whether or not it failed.
    pub fn calls(&self, call: Call) -> u64 {
        self.state().calls.get(&call).copied().unwrap_or(0)
    }

    /// The objects that exist now.
    pub fn live(&self) -> Live {
        self.state().live
    }

    /// Gives the batches submitted since the last call. The first call starts the record.
    pub fn take_submitted(&self) -> Vec<Submitted> {
        self.state().submitted.replace(Vec::new()).unwrap_or_default()
    }
}
