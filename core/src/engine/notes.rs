//! Tells an observing backend, and the `log` crate, what the program asked for.

use super::{Call, Engine};
use crate::arena::Id;
use crate::backend::{Backend, Note, Touch};
use crate::handle::Key;
use crate::kernel::Access;
use crate::memory::resource::{Native, Resource};
use crate::obstacle::Obstacle;
use crate::order::cancel::Cancellation;
use crate::order::event::Point;
use crate::order::log::{Entry, ImagePayload, Log, Op, StridedPayload, Use};
use core::panic::Location;

/// Logs a call that no observer needs to hear of.
#[inline(always)]
pub(crate) fn log_call(_call: core::fmt::Arguments<'_>) {
    #[cfg(feature = "log")]
    log::trace!(target: "tidegate", "{_call}");
}

fn tell<B: Backend>(backend: &mut B, note: &Note<'_>) {
    #[cfg(feature = "log")]
    log::trace!(target: "tidegate", "{note:?}");
    if backend.is_observing() {
        backend.observe(note);
    }
}

/// The bytes that one side of a command really uses, which can be fewer than it is ordered for.
struct Rows {
    offset: u64,
    pitches: [u64; 2],
    extent: [u64; 3],
}

impl Rows {
    fn of<B: Backend>(
        log: &Log,
        id: Id,
        used: &Use,
        resource: &Resource<B>,
        is_source: bool,
    ) -> Self {
        match (log[id].op, &resource.native) {
            (Op::CopyStrided, _) => {
                let [from_row, from_slice, to_row, to_slice, extent @ ..]: StridedPayload =
                    log.typed_payload(id);
                let pitches = if is_source { [from_row, from_slice] } else { [to_row, to_slice] };
                Self { offset: used.start, pitches, extent }
            }
            (
                op @ (Op::CopyToImage | Op::CopyFromImage | Op::CopyImage),
                Native::Image(_, desc),
            ) => {
                let [origin, extent, to_origin]: ImagePayload = log.typed_payload(id);
                let origin =
                    if matches!(op, Op::CopyImage) && !is_source { to_origin } else { origin };
                let ([x, y, z], [width, rows, slices]) =
                    (origin.map(u64::from), extent.map(u64::from));
                let (texel, [columns, height, _]) =
                    (u64::from(desc.format().texel_bytes()), desc.extent().map(u64::from));
                let pitches = [texel * columns, texel * columns * height];
                Self {
                    offset: x * texel + y * pitches[0] + z * pitches[1],
                    pitches,
                    extent: [width * texel, rows, slices],
                }
            }
            _ => Self { offset: used.start, pitches: [0; 2], extent: [used.bytes(), 1, 1] },
        }
    }

    /// Joins rows, and then slices, that have no gap between them.
    fn joined(mut self) -> Self {
        let [bytes, rows, slices] = &mut self.extent;
        if self.pitches[0] == *bytes {
            *bytes *= core::mem::replace(rows, 1);
        }
        if *rows == 1 && self.pitches[1] == *bytes {
            *bytes *= core::mem::replace(slices, 1);
        }
        self
    }
}

impl<B: Backend> Engine<B> {
    #[inline]
    pub(super) fn is_noting(&self) -> bool {
        #[cfg(feature = "log")]
        if log::log_enabled!(target: "tidegate", log::Level::Trace) {
            return true;
        }
        self.backend.is_observing()
    }

    #[inline]
    pub(crate) fn note<'a>(&mut self, note: impl FnOnce() -> Note<'a>) {
        if self.is_noting() {
            tell(&mut self.backend, &note());
        }
    }

    #[inline(never)]
    pub(super) fn note_enqueue(&mut self, point: Point, call: &Call) {
        let (log, backend) = (self.order.log(), &mut self.backend);
        let entry = &log[point.slot];
        tell(
            backend,
            &Note::Enqueued { at: point.moment(), label: entry.label, location: call.location },
        );
        if let Op::Wait(target) = entry.op {
            tell(backend, &Note::Waits(target.moment()));
        }
        self.note_ranges(point.slot, |touch, _| Some(Note::Touched(touch)));
    }

    /// Tells what an entry that has run wrote where the host can map it.
    #[inline(never)]
    pub(super) fn note_writes(&mut self, entry: Id) {
        let Entry { op, sequence, writes_host, cancellation, .. } = self.order.log()[entry];
        if (writes_host || matches!(op, Op::Replay(_))) && cancellation != Cancellation::Done {
            self.note_ranges(entry, |touch, resource| {
                let is_news = touch.access != Access::Read && resource.is_host_visible();
                is_news.then_some(Note::Wrote { touch, sequence, by_host: false })
            });
        }
    }

    /// Tells of a mapping. What it writes may be the data of any event that a gate still holds.
    #[inline]
    pub(super) fn note_mapping(&mut self, touch: Touch, location: &Location<'static>) {
        self.note(|| Note::Mapped { touch, location });
        if self.is_noting() && touch.access != Access::Read {
            let closed = self.order.gates().iter().map(|(_, gate)| gate.sequence).min();
            let sequence = closed.unwrap_or(self.order.log().last_sequence() + 1);
            self.note(|| Note::Wrote { touch, sequence, by_host: true });
        }
    }

    /// Tells which line made a buffer or image.
    #[inline]
    pub(crate) fn note_maker(&mut self, Key { id, .. }: Key, location: &Location<'static>) {
        if self.is_noting() {
            let number = self.memory[id].born;
            self.note(|| Note::Located { number, location });
        }
    }

    /// Tells that a thread is about to sleep at `obstacle`.
    #[inline]
    pub(crate) fn note_sleep(&mut self, obstacle: Option<Obstacle>, is_endless: bool) {
        if self.is_noting() {
            let why = obstacle.map(|obstacle| self.order.explain(obstacle));
            self.note(|| Note::Blocked { why, is_endless, waker: None });
        }
    }

    /// Gives the `note` of each range of the program's own resources that an entry uses.
    #[inline]
    fn note_ranges(
        &mut self,
        entry: Id,
        note: impl Fn(Touch, &Resource<B>) -> Option<Note<'static>>,
    ) {
        let (log, backend) = (self.order.log(), &mut self.backend);
        for id in log.commands_of(entry) {
            for (position, used) in log.uses(id).iter().enumerate() {
                let resource = used.resource.map(|id| &self.memory[id]);
                let Some(resource) = resource.filter(|resource| !resource.is_staging()) else {
                    continue;
                };
                let Rows { offset, pitches, extent: [bytes, rows, slices] } =
                    Rows::of(log, id, used, resource, position == 0).joined();
                for (slice, row) in
                    (0..slices).flat_map(|slice| (0..rows).map(move |row| (slice, row)))
                {
                    let offset = offset + row * pitches[0] + slice * pitches[1];
                    let touch =
                        Touch { resource: resource.born, offset, bytes, access: used.access };
                    note(touch, resource).inspect(|note| tell(backend, note));
                }
            }
        }
    }
}
