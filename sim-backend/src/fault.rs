//! Plans the faults that a test injects, and counts calls to decide when each one strikes.

use alloc::vec::Vec;
use core::time::Duration;
use tidegate_core::{Error, ErrorKind};

use crate::choice::Chooser;
use crate::time::nanoseconds;

/// Something that goes wrong in a real driver or device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// A call that creates, binds or records something gets `OutOfMemory` with code -1.
    OutOfHostMemory,
    /// An allocation of device memory gets `OutOfMemory` with code -2.
    OutOfDeviceMemory,
    /// A submission is refused with `OutOfMemory`, and nothing of it runs.
    FailedSubmit,
    /// A kernel's compilation gets `Compile`.
    FailedCompile,
    /// A dispatch takes this much longer.
    SlowKernel(Duration),
    /// A dispatch never ends, so the profile's watchdog loses the device. Without a watchdog the
    /// device is lost after ten virtual minutes, with a `stall` finding.
    HungKernel,
    /// A submission loses the device.
    DeviceLoss,
}

/// Picks the calls that a [`Fault`] strikes, among those that it applies to. They count from its
/// injection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum When {
    /// It strikes only the call of this number. The next call is number 0.
    Nth(u64),
    /// It strikes one call in this many, as the seed picks. With 1 it strikes every call, and with
    /// 0 none.
    OneIn(u32),
}

/// The classes of call that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// Allocating or importing memory.
    Allocate,
    /// Creating, binding and recording.
    Create,
    /// Compiling a kernel.
    Compile,
    /// Submitting.
    Submit,
    /// Polls, waits, reads of timestamps, flushes and invalidations.
    Query,
}

impl Call {
    fn usual_fault(self) -> Fault {
        match self {
            Self::Allocate => Fault::OutOfDeviceMemory,
            Self::Create | Self::Query => Fault::OutOfHostMemory,
            Self::Compile => Fault::FailedCompile,
            Self::Submit => Fault::FailedSubmit,
        }
    }

    fn can_suffer(self, fault: Fault) -> bool {
        match fault {
            Fault::OutOfHostMemory => matches!(self, Self::Allocate | Self::Create),
            Fault::DeviceLoss => self == Self::Submit,
            _ => fault == self.usual_fault(),
        }
    }
}

impl Fault {
    /// What the call returns, with the code that Vulkan would give.
    pub(crate) fn error(self) -> Error {
        let (kind, code, text) = match self {
            Self::OutOfHostMemory => (ErrorKind::OutOfMemory, -1, "out of host memory (injected)"),
            Self::OutOfDeviceMemory => {
                (ErrorKind::OutOfMemory, -2, "out of device memory (injected)")
            }
            Self::FailedSubmit => (ErrorKind::OutOfMemory, -2, "the submit failed (injected)"),
            Self::FailedCompile => {
                (ErrorKind::Compile, -13, "kernel `{name}` failed to compile: {code} (injected)")
            }
            Self::SlowKernel(_) | Self::HungKernel | Self::DeviceLoss => {
                (ErrorKind::DeviceLost, -4, "the device was lost (injected)")
            }
        };
        Error::new(kind, text).with_code(code)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Faults {
    /// Each fault, when it strikes from now, and its place in `injected`.
    planned: Vec<(Fault, When, usize)>,
    /// Each distinct fault that was ever planned, and whether it has struck.
    pub injected: Vec<((Fault, When), bool)>,
    /// When a sweep loses the device: `2 * n` in submit `n`, and `2 * n + 1` right after it.
    pub loss: Option<u64>,
    /// The value of `calls` at which a call of any class fails.
    pub failing_call: Option<u64>,
    pub calls: u64,
    pub struck: u64,
}

impl Faults {
    pub fn plan(&mut self, fault: Fault, when: When) {
        let known = self.injected.iter().position(|&(it, _)| it == (fault, when));
        self.planned.push((fault, when, known.unwrap_or(self.injected.len())));
        self.injected.extend(known.is_none().then_some(((fault, when), false)));
    }

    /// Drops the faults that have yet to strike.
    pub fn stop(&mut self) {
        self.planned.clear();
        self.failing_call = None;
    }

    /// Gives the faults that have yet to strike to the device that replaces this one.
    pub fn hand_over(&mut self) -> Self {
        let rest = Self { struck: 0, loss: None, ..self.clone() };
        self.stop();
        rest
    }

    /// Counts a fallible call, and says how it fails.
    #[inline]
    pub fn at_call(&mut self, call: Call, chooser: &mut Chooser) -> Option<Fault> {
        let swept = self.failing_call == Some(self.calls);
        self.calls += 1;
        if !swept && self.planned.is_empty() {
            return None;
        }
        let planned = self.strike(|fault| call.can_suffer(fault), chooser);
        let fault = planned.or(swept.then(|| call.usual_fault()));
        self.struck += u64::from(fault.is_some());
        fault
    }

    /// Counts a dispatch, and says how much longer it takes; `u64::MAX` is for ever.
    pub fn dispatch_delay_ns(&mut self, chooser: &mut Chooser) -> u64 {
        let delays = |fault| matches!(fault, Fault::SlowKernel(_) | Fault::HungKernel);
        let Some(fault) = self.strike(delays, chooser) else { return 0 };
        self.struck += 1;
        if let Fault::SlowKernel(delay) = fault { nanoseconds(delay) } else { u64::MAX }
    }

    #[inline(never)]
    fn strike(&mut self, applies: impl Fn(Fault) -> bool, chooser: &mut Chooser) -> Option<Fault> {
        let mut struck = None;
        self.planned.retain_mut(|(fault, when, place)| {
            let (strikes, stays) = match when {
                _ if !applies(*fault) => (false, true),
                When::Nth(0) => (true, false),
                When::Nth(left) => {
                    *left -= 1;
                    (false, true)
                }
                When::OneIn(times) => (chooser.one_in(*times), true),
            };
            if strikes && struck.is_none() {
                (struck, self.injected[*place].1) = (Some(*fault), true);
            }
            stays
        });
        struck
    }
}
