//! Tracks the buffers, images, closed gates and untaken reads that a program holds, each with the
//! line that created it.

use alloc::{collections::BTreeMap, format, vec::Vec};
use tidegate_core::backend::{Moment, Note};

use crate::checker::streams::Streams;
use crate::{Finding, FindingKind, Site};

/// A line whose count rose in fewer frames than this may only be filling a ring.
const MIN_RISES: u64 = 5;

/// A line that creates buffers or images.
struct Maker {
    site: Site,
    held: u64,
    most: u64,
    /// In how many frames `most` rose, and the last of them.
    rises: u64,
    last_rise: u64,
}

#[derive(Default)]
pub(crate) struct Holdings {
    /// The label of each buffer and image that is not freed, and its place among the makers.
    unfreed: BTreeMap<u64, (&'static str, Option<usize>)>,
    makers: Vec<Maker>,
    gates: BTreeMap<u64, Site>,
    reads: BTreeMap<u64, Option<Site>>,
    /// A frame ends when the host first sees work finish after an enqueue.
    frames: u64,
    has_enqueued: bool,
}

impl Holdings {
    pub(super) fn hear(&mut self, note: &Note<'_>, streams: &Streams) {
        match *note {
            Note::Allocated { resource } => _ = self.unfreed.insert(resource, ("", None)),
            Note::Labelled { resource, label } => {
                self.unfreed.entry(resource).and_modify(|(old, _)| *old = label);
            }
            Note::Located { number, location } => {
                self.locate(number, Site::of_host("create", location));
            }
            Note::Freed { resource } => {
                if let Some((_, Some(maker))) = self.unfreed.remove(&resource) {
                    self.makers[maker].held -= 1;
                }
            }
            Note::GateResolved(Moment { sequence, .. }) => _ = self.gates.remove(&sequence),
            Note::ReadHeld { sequence } => {
                _ = self.reads.insert(sequence, streams.site_of(sequence))
            }
            Note::ReadReleased { sequence } => _ = self.reads.remove(&sequence),
            Note::Enqueued { .. } => self.has_enqueued = true,
            Note::Seen(_) | Note::SeenAll { .. } => {
                self.frames += u64::from(core::mem::take(&mut self.has_enqueued));
            }
            _ => {}
        }
    }

    fn locate(&mut self, number: u64, site: Site) {
        let Some((_, place)) = self.unfreed.get_mut(&number) else {
            self.gates.insert(number, site);
            return;
        };
        let known = self.makers.iter().position(|maker| maker.site == site);
        let at = *place.insert(known.unwrap_or(self.makers.len()));
        if known.is_none() {
            self.makers.push(Maker { site, held: 0, most: 0, rises: 0, last_rise: u64::MAX });
        }
        let maker = &mut self.makers[at];
        maker.held += 1;
        if maker.held > maker.most {
            maker.rises += u64::from(maker.last_rise != self.frames);
            (maker.most, maker.last_rise) = (maker.held, self.frames);
        }
    }

    /// The call that created a gate which is still closed.
    pub(super) fn gate(&self, number: u64) -> Option<&Site> {
        self.gates.get(&number)
    }

    /// The label of each buffer and image that is not freed, and the call that made it.
    pub fn unfreed(&self) -> impl Iterator<Item = (&'static str, Option<Site>)> {
        let site = |maker: usize| self.makers[maker].site.clone();
        self.unfreed.values().map(move |&(label, maker)| (label, maker.map(site)))
    }

    /// A warning for each line whose count was still rising in the last quarter of the frames.
    pub fn growth(&self) -> impl Iterator<Item = Finding> {
        let is_growing =
            |it: &&Maker| it.rises >= MIN_RISES && 4 * (it.last_rise + 1) > 3 * self.frames;
        self.makers.iter().filter(is_growing).map(|Maker { site, most, rises, .. }| {
            let message = format!(
                "one line came to hold {most} buffers or images, and more in each of {rises} frames \
                 up to the end. Free each when its frame is done, or use it again"
            );
            Finding { sites: [site.clone()].into(), ..Finding::new(FindingKind::Growth, message) }
        })
    }

    /// A warning for each read that is left.
    pub fn untaken_reads(&self) -> impl Iterator<Item = Finding> {
        let message = "the data of a read was never taken, so nothing has checked it. Call `take`, or \
                       else `discard`";
        let warning = move |site: &Option<Site>| Finding {
            sites: site.iter().cloned().collect(),
            ..Finding::new(FindingKind::UntakenRead, message)
        };
        self.reads.values().map(warning)
    }
}
