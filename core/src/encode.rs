//! Translates a planned batch into backend commands: new resources set to zero, then the waves.
#![allow(unsafe_code, reason = "it records through the backend")]

use crate::arena::Id;
use crate::backend::{
    Abilities, Backend, Barrier, Bound, Command, Grid, ImageRegion, Origin, Pitched,
};
use crate::info::Feature;
use crate::kernel::Access;
use crate::kernel::store::Kernels;
use crate::memory::resource::Native;
use crate::memory::{Memory, align_up};
use crate::order::log::{Entry, ImagePayload, Log, Op, StridedPayload, Use};
use crate::pool::queue::Ticket;
use crate::schedule::cut::Run;
use crate::schedule::waves::Planner;

/// What one batch holds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Job {
    /// The commands, of a stream or of a list.
    pub run: Run,
    /// Entries whose new resources the batch sets to zero, and the ticket it will get.
    pub zeroes: Option<(Run, Ticket)>,
    /// Whether earlier work on the queue may still be running.
    pub follows_work: bool,
    /// The timing record of the replay that it is part of. Every command is then timed.
    pub timed_replay: Option<Id>,
}

impl Job {
    pub fn is_timed(&self, backend: &impl Backend) -> bool {
        (self.run.timed || self.timed_replay.is_some()) && backend.has(Feature::Timestamps)
    }
}

pub(crate) struct Encoder<'a, B: Backend> {
    pub backend: &'a mut B,
    pub batch: &'a mut B::Batch,
    pub log: &'a Log,
    pub memory: &'a mut Memory<B>,
    pub kernels: &'a Kernels<B>,
}

impl<B: Backend> Encoder<'_, B> {
    /// Fills a batch that is recording, and returns how many barriers order its commands.
    pub fn encode(&mut self, plan: &Planner, job: &Job) -> u32 {
        let timed = job.is_timed(self.backend) && plan.len() > 0;
        if timed {
            self.record_own(Command::ResetTimestamps { count: 2 * plan.len() });
        }
        // Nothing that is still running can use the memory of a new resource.
        let zeroes = job.zeroes.filter(|_| self.backend.has_memory());
        let zeroed = zeroes.is_some_and(|(run, ticket)| self.zero_new_resources(&run, ticket));
        let (mut needs_barrier, mut barriers, mut index) = (job.follows_work || zeroed, 0, 0);
        for wave in plan.waves() {
            if core::mem::replace(&mut needs_barrier, true) {
                self.record_own(Command::Barrier(Barrier::Device));
                barriers += 1;
            }
            for id in wave {
                if timed && (job.timed_replay.is_some() || self.log[id].timing.is_some()) {
                    self.timed_command(id, index);
                } else {
                    self.command(id);
                }
                index += 2;
            }
        }
        if job.run.writes_host {
            self.record_own(Command::Barrier(Barrier::Host));
        }
        barriers
    }

    #[inline]
    fn record_own(&mut self, command: Command<'_, B::Buffer, B::Image>) {
        // SAFETY: the batch is recording, and these commands name no resource.
        unsafe { self.backend.record(self.batch, command, Origin::default()) };
    }

    /// Makes this batch the one that sets the run's fresh resources to zero. Returns whether any
    /// needed a command for that.
    #[inline(never)]
    fn zero_new_resources(&mut self, run: &Run, ticket: Ticket) -> bool {
        let (log, mut zeroed) = (self.log, false);
        for (id, entry) in run.entries(log).filter(|(_, entry)| entry.touches_new) {
            let overwrites = matches!(entry.op, Op::Fill { .. } | Op::Copy);
            zeroed |= log.visit_claims(id, |resource, used| {
                if !self.memory.is_fresh(resource) {
                    return false;
                }
                self.memory.start_zeroing(resource, ticket);
                let bytes = self.memory[resource].bytes;
                let command = match &self.memory[resource].native {
                    Native::Image(image, _) => Command::InitializeImage(image),
                    _ if overwrites && used.access == Access::Write && used.bytes() == bytes => {
                        return false;
                    }
                    Native::Buffer(buffer) => {
                        Command::Fill { buffer, offset: 0, bytes: align_up(bytes, 4), value: 0 }
                    }
                };
                let origin = Origin::new(0, "zero a new resource");
                // SAFETY: the batch is recording, and a native buffer is a whole number of words.
                unsafe { self.backend.record(self.batch, command, origin) };
                true
            });
        }
        zeroed
    }

    #[inline(never)]
    fn timed_command(&mut self, id: Id, index: u32) {
        // A marker's two times are both the moment that earlier work ended.
        self.record_own(Command::Timestamp { index, end: !self.log[id].op.is_command() });
        self.command(id);
        self.record_own(Command::Timestamp { index: index + 1, end: true });
    }

    #[inline(always)]
    fn command(&mut self, id: Id) {
        let entry = &self.log[id];
        let Op::Dispatch { variant, groups } = entry.op else { return self.transfer(id, entry) };
        let (memory, variant, uses) =
            (&*self.memory, self.kernels.variant(variant), self.log.uses_of(id, entry));
        let (grid, uses) = match (groups, uses) {
            (Some(groups), _) => (Grid::Groups(groups), uses),
            (None, [uses @ .., Use { resource: Some(buffer), start, .. }]) => {
                (Grid::Indirect(memory[*buffer].buffer(), *start), uses)
            }
            (None, _) => return,
        };
        let has_texels = self.backend.has(Feature::TexelBuffers);
        let bindings = uses.iter().map(move |used| {
            let (&Use { start: offset, access, sampler, .. }, bytes) = (used, used.bytes());
            let Some(resource) = used.resource else {
                return sampler.map_or(Bound::Array { len: offset as u32 }, Bound::Sampler);
            };
            match (&memory[resource].native, used.format.filter(|_| has_texels)) {
                (Native::Buffer(buffer), None) => Bound::Buffer { buffer, offset, bytes, access },
                (Native::Buffer(buffer), Some(format)) => {
                    Bound::Texels { buffer, offset, bytes, format, access }
                }
                (Native::Image(image, _), _) => Bound::Image { image, sampler, access },
            }
        });
        let push = self.log.payload(id, variant.identity.push_bytes.into());
        let origin = Origin::new(entry.sequence, entry.label);
        // SAFETY: the dispatch was checked when it was drafted, and its entry keeps all that it names.
        unsafe { self.backend.dispatch(self.batch, &variant.native, grid, push, bindings, origin) };
    }

    #[inline(never)]
    fn transfer(&mut self, id: Id, entry: &Entry) {
        let (images, strides) =
            (self.backend.has(Feature::Images), self.backend.has(Feature::StridedCopies));
        let (log, uses) = (self.log, self.log.uses(id));
        let (Some(source), Some(target)) = (uses.first(), uses.last()) else { return };
        let (Some(from), Some(to)) = (source.resource, target.resource) else { return };
        let (from, to, bytes) = (&self.memory[from], &self.memory[to], target.bytes());
        let regions = || {
            let [origin, extent, to_origin]: ImagePayload = log.typed_payload(id);
            (ImageRegion { origin, extent }, to_origin)
        };
        let command = match entry.op {
            Op::Fill { value } => {
                Command::Fill { buffer: to.buffer(), offset: target.start, bytes, value }
            }
            Op::Copy => Command::Copy {
                from: from.buffer(),
                from_offset: source.start,
                to: to.buffer(),
                to_offset: target.start,
                bytes,
            },
            Op::CopyStrided if strides => {
                let [from_row, from_slice, to_row, to_slice, extent @ ..]: StridedPayload =
                    log.typed_payload(id);
                let from_rows =
                    Pitched { offset: source.start, row_pitch: from_row, slice_pitch: from_slice };
                let to_rows =
                    Pitched { offset: target.start, row_pitch: to_row, slice_pitch: to_slice };
                Command::CopyStrided {
                    from: from.buffer(),
                    from_rows,
                    to: to.buffer(),
                    to_rows,
                    extent,
                }
            }
            Op::CopyToImage if images => Command::CopyToImage {
                from: from.buffer(),
                offset: source.start,
                to: to.image().0,
                region: regions().0,
            },
            Op::CopyFromImage if images => Command::CopyFromImage {
                from: from.image().0,
                region: regions().0,
                to: to.buffer(),
                offset: target.start,
            },
            Op::CopyImage if images => {
                let (region, to_origin) = regions();
                Command::CopyImage { from: from.image().0, region, to: to.image().0, to_origin }
            }
            _ => return,
        };
        // SAFETY: the transfer was checked when it was drafted, and its entry keeps all that it names.
        unsafe {
            self.backend.record(self.batch, command, Origin::new(entry.sequence, entry.label))
        };
    }
}
