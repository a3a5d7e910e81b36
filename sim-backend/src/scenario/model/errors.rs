//! Decides which results a valid step may have. Every error needs a reason in the program.

use alloc::{format, string::String};
use tidegate_core::{Error, ErrorKind, Feature, Format};

use super::Record;
use super::objects::Objects;
use super::order::{Waits, reads_at_once};
use crate::FindingKind;
use crate::scenario::kernels::Builtin;
use crate::scenario::outcome::Outcome;
use crate::scenario::step::{FaultKind, Op, Step, TexelFormat};

/// The kind of problem, and its message.
type Complaint = Option<(FindingKind, String)>;

/// The reasons for errors that the steps so far have given.
pub(super) struct Excuses<'a> {
    record: &'a Record<'a>,
    injecting: bool,
    may_be_lost: bool,
    /// Whether any step of the run may lose the device, which fails earlier events too.
    risks_loss: bool,
    pub hung: bool,
    /// How many blocks the program may have needed: one for each thing made, and two for staging.
    blocks: u32,
}

/// Whether the call returns only once the work that it names has ended.
fn blocks(op: &Op) -> bool {
    reads_at_once(op) || matches!(op, Op::Sync { .. } | Op::Await { .. } | Op::Take { .. })
}

fn may_lose_device(op: &Op) -> bool {
    use FaultKind::*;
    matches!(op, Op::Fault { kind: DeviceLoss | SlowKernel | HungKernel, .. })
}

impl<'a> Excuses<'a> {
    pub fn new(record: &'a Record<'a>) -> Self {
        let risks_loss = record.steps.iter().any(|step| may_lose_device(&step.op));
        Self { record, injecting: false, may_be_lost: false, risks_loss, hung: false, blocks: 2 }
    }

    pub fn note(&mut self, op: &Op) {
        match op {
            Op::Fault { kind, .. } if may_lose_device(op) => {
                self.may_be_lost = true;
                self.hung |= *kind == FaultKind::HungKernel;
            }
            Op::Fault { .. } => self.injecting = true,
            Op::StopFaults {} => self.injecting = false,
            Op::Allocate { .. } | Op::Upload(_) | Op::CreateImage { .. } | Op::ReadImage { .. } => {
                self.blocks += 1;
            }
            _ => {}
        }
    }

    pub fn reject(
        &self,
        step: &Step,
        error: Error,
        waits: &Waits,
        objects: &Objects<'_>,
    ) -> Complaint {
        let (op, config) = (&step.op, &self.record.settings.config);
        let reports_work = blocks(op) || matches!(op, Op::Query { .. });
        let allowed = match error.kind() {
            ErrorKind::Stalled => self.may_stall(step, waits),
            ErrorKind::Failed => reports_work && waits.may_fail,
            ErrorKind::Expired => reports_work && (waits.any_failed || self.may_be_lost),
            ErrorKind::DeviceLost => self.may_be_lost,
            ErrorKind::OutOfMemory => self.injecting || config.reserve_bytes.is_some(),
            ErrorKind::Compile => self.injecting,
            ErrorKind::Busy => {
                config.busy_timeout_ns.is_some() || matches!(op, Op::CreateStream { .. })
            }
            ErrorKind::Timeout => {
                matches!(
                    op,
                    Op::Sync { timeout_ns: Some(_), .. } | Op::Await { timeout_ns: Some(_), .. }
                )
            }
            ErrorKind::Full => {
                in_use(error.name(), objects).is_none_or(|used| used as u64 >= error.allowed())
            }
            ErrorKind::TooLarge => error.asked() > error.allowed(),
            ErrorKind::Unsupported => self.is_unsupported(op),
            // The finding itself is judged.
            ErrorKind::Finding => true,
            _ => false,
        };
        let kind = if error.kind() == ErrorKind::Stalled {
            FindingKind::Stall
        } else {
            FindingKind::WrongOutcome
        };
        (!allowed).then(|| (kind, format!("nothing in the program explains its error, {error:?}")))
    }

    /// Whether the device lacks something that this very step needs.
    fn is_unsupported(&self, op: &Op) -> bool {
        let Record { info, formats, kernel_form, .. } = self.record;
        let lacks = |feature| !info.features.has(feature);
        let support =
            |format| formats.iter().find(|it| it.0 == format).map(|it| it.1).unwrap_or_default();
        match op {
            Op::Profile { enabled } => *enabled && lacks(Feature::Timestamps),
            Op::CopyStrided(_) => lacks(Feature::StridedCopies),
            &Op::CreateImage { format: TexelFormat(format), .. } => {
                lacks(Feature::Images) || !(support(format).storage || support(format).sampled)
            }
            Op::Dispatch(launch) => {
                let paints = Builtin::named(&launch.kernel) == Some(Builtin::Paint);
                lacks(if launch.addresses.is_some() {
                    Feature::DeviceAddresses
                } else {
                    *kernel_form
                }) || (launch.indirect.is_some() && lacks(Feature::IndirectDispatch))
                    || (paints && !support(Format::R32Uint).storage)
            }
            _ => false,
        }
    }

    /// Held work may take any room but the reserves, with which a free stream moves its data.
    fn may_stall(&self, step: &Step, waits: &Waits) -> bool {
        let (config, limits) = (&self.record.settings.config, &self.record.settings.limits);
        let has_reserve = match &step.op {
            Op::Sync { .. } | Op::Await { .. } | Op::Take { .. } | Op::Recover {} => true,
            // A full table of callbacks waits for a poll.
            Op::Notify {} | Op::HostStep { .. } => return true,
            // The reserves are room in the tables. Memory can still run out.
            _ if step.place.into.is_some()
                || self.injecting
                || limits.blocks.is_some()
                || self.blocks >= limits.limits().blocks
                || config.reserve_bytes.is_some() =>
            {
                false
            }
            Op::Fill { .. } | Op::Copy { .. } | Op::Read { ticket: None, mapped: false, .. } => {
                true
            }
            Op::Write(data) => !data.mapped && config.busy_timeout_ns != Some(0),
            _ => false,
        };
        if has_reserve { waits.may_be_held } else { waits.any_closed }
    }

    /// Judges how a step's event ended.
    pub fn reject_end(&self, outcome: &Outcome, waits: &Waits) -> Complaint {
        let message = match outcome.ended? {
            Ok(()) if waits.must_fail => {
                "its event completed, although work that it follows failed".into()
            }
            Err(error) if error.kind() == ErrorKind::Failed && !waits.may_fail => {
                format!("it depends on no failed gate, but its event ended with {error:?}")
            }
            Err(error)
                if error.kind() == ErrorKind::Expired && !waits.any_failed && !self.risks_loss =>
            {
                "its event expired, although nothing failed".into()
            }
            _ => return None,
        };
        Some((FindingKind::WrongOutcome, message))
    }
}

/// How much of a limit the program itself holds, where the model counts that.
fn in_use(limit: &str, objects: &Objects<'_>) -> Option<usize> {
    Some(match limit {
        "buffers" => objects.resources.iter().filter(|it| !it.freed).count(),
        "streams" => objects.streams.iter().filter(|it| !it.destroyed).count(),
        "lists" => objects.lists.values().filter(|it| !it.destroyed).count(),
        "gates" => objects.gates.values().filter(|it| !it.used).count(),
        _ => return None,
    })
}

/// Judges a step that succeeded. `closed` if every callback has had its time.
pub(super) fn reject_success(
    step: &Step,
    outcome: &Outcome,
    waits: &Waits,
    closed: bool,
) -> Complaint {
    let calls_back = matches!(step.op, Op::Notify {} | Op::HostStep { .. });
    if !calls_back && outcome.callbacks.is_empty() && !waits.must_be_held && !waits.must_fail {
        return None;
    }
    let (due, came) = (usize::from(calls_back), outcome.callbacks.len());
    let failed =
        |result: &Result<(), Error>| result.is_err_and(|it| it.kind() == ErrorKind::Failed);
    let message = match outcome.callbacks.first() {
        _ if blocks(&step.op) && waits.must_be_held => {
            "it returned while a gate held its work".into()
        }
        _ if blocks(&step.op) && waits.must_fail => "it succeeded, although its work failed".into(),
        _ if came > due || (closed && came < due) => format!("its callback came {came} times"),
        Some(Ok(())) if waits.must_fail => "its callback saw success after failed work".into(),
        Some(status) if failed(status) && outcome.ended == Some(Ok(())) => {
            "its callback saw a failure, but its event completed".into()
        }
        _ => return None,
    };
    Some((FindingKind::WrongOutcome, message))
}
