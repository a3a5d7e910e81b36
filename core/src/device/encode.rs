//! Translates log entries into backend commands: new resources set to zero, then waves.

use crate::arena::Id;
use crate::backend::{Backend, Barrier, Bound, Command, Grid, ImageRegion, Origin, Pitched};
use crate::error::Result;
use crate::info::Feature;
use crate::kernel::Access;
use crate::kernel::cache::VariantCache;
use crate::memory::allocator::align_up;
use crate::memory::resource::{Contents, Native, Resource};
use crate::order::log::{Entry, ImagePayload, Log, Op, StridedPayload, Use};
use crate::pool::queue::Ticket;
use crate::schedule::cut::Run;
use crate::schedule::lists::Lists;
use crate::schedule::waves::Planner;
use crate::slab::Slab;

/// One recording of a batch.
#[derive(Clone, Copy)]
pub(super) struct Job {
    /// The commands, of a stream or of a list.
    pub run: Run,
    /// Entries whose new resources the batch sets to zero, and the ticket it will get.
    pub initialize: Option<(Run, Ticket)>,
    /// Whether earlier work on the queue may still be running.
    pub follows_work: bool,
    pub reusable: bool,
    pub reorder: bool,
    /// Whether every command is timed, not only those with a record.
    pub time_all: bool,
}

pub(super) struct Encoder<'a, B: Backend> {
    pub backend: &'a mut B,
    pub batch: &'a mut B::Batch,
    pub log: &'a Log,
    pub lists: &'a Lists,
    pub resources: &'a mut Slab<Resource<B>>,
    pub cache: &'a VariantCache<B::Module, B::Kernel>,
}

impl<B: Backend> Encoder<'_, B> {
    /// Records a batch that is not pending, and gives how many barriers order its commands.
    pub fn encode(&mut self, planner: &mut Planner, job: &Job) -> Result<u32> {
        // SAFETY: the caller's promise.
        unsafe { self.backend.begin_batch(self.batch, job.reusable) }?;
        planner.start();
        let serial = self.has(Feature::SerialCommands);
        for (id, entry) in job.run.entries(self.log).filter(|(_, entry)| Run::records(entry)) {
            if serial {
                planner.add_to_wave(id, 0);
            } else {
                let in_order = !job.reorder || !entry.op.is_command();
                planner.place(id, self.log.uses_of(id, entry), in_order, self.resources);
            }
        }
        if !serial {
            planner.finish(self.resources);
        }
        let timed =
            (job.run.timed || job.time_all) && planner.len() > 0 && self.has(Feature::Timestamps);
        if timed {
            self.record_own(Command::ResetTimestamps { count: 2 * planner.len() });
        }
        // Nothing that is still running can use the memory of a new resource.
        let initialize = job.initialize.filter(|_| !self.backend.memory_types().is_empty());
        let cleared = initialize.is_some_and(|(run, ticket)| self.initialize(&run, ticket));
        let (mut needs_barrier, mut barriers, mut index) = (job.follows_work || cleared, 0, 0);
        for wave in planner.waves() {
            if core::mem::replace(&mut needs_barrier, true) {
                self.record_own(Command::Barrier(Barrier::Device));
                barriers += 1;
            }
            for id in wave {
                if timed && (job.time_all || self.log[id].timing.is_some()) {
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
        // SAFETY: the batch is recording.
        unsafe { self.backend.end_batch(self.batch) }.map(|()| barriers)
    }

    #[inline(always)]
    fn has(&self, feature: Feature) -> bool {
        self.backend.info().features.has(feature)
    }

    #[inline]
    fn record_own(&mut self, command: Command<'_, B::Buffer, B::Image>) {
        // SAFETY: the batch is recording, and these commands name no resource.
        unsafe { self.backend.record(self.batch, command, Origin::default()) };
    }

    /// Claims the run's fresh resources for this batch; true if any had to be set to zero.
    #[inline(never)]
    fn initialize(&mut self, run: &Run, ticket: Ticket) -> bool {
        let (log, mut cleared) = (self.log, false);
        for (id, entry) in run.entries(log).filter(|(_, entry)| entry.touches_new) {
            let overwrites = matches!(entry.op, Op::Fill { .. } | Op::Copy);
            self.lists.for_each_claim(log, id, |resource, used| {
                let resource = &mut self.resources[resource];
                if resource.contents != Contents::Fresh {
                    return;
                }
                resource.contents = Contents::Initializing(ticket);
                let command = match &resource.native {
                    Native::Image(image, _) => Command::InitializeImage(image),
                    _ if overwrites
                        && used.access == Access::Write
                        && used.bytes() == resource.bytes =>
                    {
                        return;
                    }
                    Native::Buffer(buffer) => Command::Fill {
                        buffer,
                        offset: 0,
                        bytes: align_up(resource.bytes, 4),
                        value: 0,
                    },
                };
                // SAFETY: the batch is recording, and a native buffer is a whole number of words.
                unsafe {
                    self.backend.record(self.batch, command, Origin::new(0, "zero a new resource"))
                };
                cleared = true;
            });
        }
        cleared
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
        let (resources, variant, uses) =
            (&*self.resources, &self.cache.variants[variant], self.log.uses_of(id, entry));
        let (grid, uses) = match (groups, uses) {
            (Some(groups), _) => (Grid::Groups(groups), uses),
            (None, [uses @ .., Use { resource: Some(buffer), start, .. }]) => {
                (Grid::Indirect(resources[*buffer].buffer(), *start), uses)
            }
            (None, _) => return,
        };
        let bindings = uses.iter().filter_map(|used| {
            let (access, sampler) = (used.access, used.sampler);
            let Some(resource) = used.resource else { return sampler.map(Bound::Sampler) };
            Some(match &resources[resource].native {
                Native::Buffer(buffer) => {
                    Bound::Buffer { buffer, offset: used.start, bytes: used.bytes(), access }
                }
                Native::Image(image, _) => Bound::Image { image, sampler, access },
            })
        });
        let push = self.log.payload(id, variant.identity.push_bytes.into());
        let origin = Origin::new(entry.sequence, entry.label);
        // SAFETY: the dispatch was checked when it was drafted, and its entry keeps all that it names.
        unsafe { self.backend.dispatch(self.batch, &variant.native, grid, push, bindings, origin) };
    }

    #[inline(never)]
    fn transfer(&mut self, id: Id, entry: &Entry) {
        let (images, strides) = (self.has(Feature::Images), self.has(Feature::StridedCopies));
        let (log, uses) = (self.log, self.log.uses(id));
        let (Some(source), Some(target)) = (uses.first(), uses.last()) else { return };
        let (Some(from), Some(to)) = (source.resource, target.resource) else { return };
        let (from, to, bytes) = (&self.resources[from], &self.resources[to], target.bytes());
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
