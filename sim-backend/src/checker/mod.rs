//! Finds hazards. The checks see only what the device is asked to do, and share no logic with the
//! core.
//!
//! [`Checker`] judges each access by the barriers and waits before it, never by the order in which
//! this seed happens to run the commands. It is told of each queue's synchronization in that
//! queue's order: at submission if commands declare the bytes that they use, and as they run if the
//! bytes that kernels really touch count.

mod barrier;
mod claims;
mod deed;
mod history;
mod host;
mod knowledge;
mod memory;
mod order;
mod report;
mod signals;
pub(crate) mod streams;

use alloc::{format, vec::Vec};
use core::ops::Range;
use smallvec::SmallVec;
use tidegate_core::Access;
use tidegate_interpreter::{Touch, Touched};

use crate::finding::{Finding, FindingKind};
use crate::memory::{Kind, Mapping, Place, Resource};
use crate::position::{At, Clock};
use crate::profile::Profile;
use crate::ranges::rebase;
use crate::recording::Layout;
use crate::scope::Usage;
use crate::table::{Beside, Id};
use claims::Holder;
use deed::Deed;
use memory::MemoryCheck;
use order::{Order, Outlook};
use report::{Clash, Lines, Party};
use signals::Signals;
pub(crate) use signals::Start;

/// What an access does to its bytes, for a report.
pub(crate) fn verb(access: Access) -> &'static str {
    match access {
        Access::Read => "reads",
        Access::Shared => "shares",
        _ => "writes",
    }
}

impl At {
    #[inline]
    fn deed(self, access: Access, usage: Usage) -> Deed {
        Deed::new(self.queue, self.position, access, usage, self.origin)
    }
}

/// The check of each block. Imported memory shares one, since imports may overlap.
#[derive(Default)]
struct Blocks {
    own: Beside<MemoryCheck>,
    imported: MemoryCheck,
}

impl Blocks {
    #[inline]
    fn of(&mut self, place: &Place) -> &mut MemoryCheck {
        if place.is_imported() { &mut self.imported } else { self.own.of(place.block) }
    }
}

pub(crate) struct Checker {
    /// What was found since the device's owner last took it.
    pub found: Vec<Finding>,
    order: Order,
    blocks: Blocks,
    timelines: Beside<Signals>,
    /// What each event that is set passes on.
    events: Beside<Outlook>,
    /// The queue that has set it; none for the host.
    setters: Beside<Option<usize>>,
    /// The family of each queue.
    families: SmallVec<[u32; 4]>,
    /// What every command that is still to be checked comes after.
    settled: Clock,
    /// Whether the program records its own barriers, so that a report can say which to add.
    with_mends: bool,
    lines: Lines,
    /// The hazards that the dispatch at hand has reported. Further bytes of them are no news.
    reported: Vec<(u64, FindingKind, Option<Party>)>,
}

impl Checker {
    pub fn new(profile: &Profile, with_mends: bool) -> Self {
        Self {
            found: Vec::new(),
            order: Order::new(profile.queues.len()),
            blocks: Blocks::default(),
            timelines: Beside::default(),
            events: Beside::default(),
            setters: Beside::default(),
            families: profile.queues.iter().map(|queue| queue.family).collect(),
            settled: Clock::default(),
            with_mends,
            lines: Lines::default(),
            reported: Vec::new(),
        }
    }

    /// Starts the check of a new block afresh, or drops that of a freed one.
    pub fn reset_block(&mut self, block: Id, mapping: Mapping) {
        *self.blocks.own.of(block) = MemoryCheck::new(mapping);
    }

    /// A resource is destroyed. Unless `forgets`, its aliases still answer for its uses.
    pub fn drop_resource(&mut self, resource: &Resource, place: &Place, forgets: bool) {
        let (check, range) = (self.blocks.of(place), place.positions(&(0..resource.bytes)));
        if resource.kind != Kind::Buffer {
            check.claims.drop_image(&range, resource.number);
        }
        check.claims.disown(&range);
        if forgets {
            check.forget(&range);
        }
    }

    #[cold]
    fn report(&mut self, clash: Clash, name: &str, position: u64) {
        self.found.push(clash.on(name, position, self.with_mends, &self.lines));
    }

    /// A command expects `range` of an image to be in `layout`, or if it `initializes`, puts it there.
    pub fn expect_layout(
        &mut self,
        at: At,
        (image, place): (&Resource, &Place),
        range: &Range<u64>,
        layout: Layout,
        initializes: bool,
    ) {
        let (claims, range) = (&mut self.blocks.of(place).claims, place.positions(range));
        if initializes {
            claims.set_layout(&range, holder(image, layout));
        } else if let Some(rule) = claims.check_layout(&range, holder(image, layout)) {
            let rule = format!("{} {rule}", image.name());
            self.found.push(Finding::breach("submit", rule).at(at.origin));
        }
    }

    /// A command uses `range` of a resource.
    #[inline]
    pub fn access(
        &mut self,
        at: At,
        (resource, place): (&Resource, &Place),
        range: &Range<u64>,
        access: Access,
        usage: Usage,
    ) {
        if let Some(clash) =
            self.clash(resource, place, &place.positions(range), at.deed(access, usage))
        {
            self.report(clash, &resource.name(), place.position);
        }
    }

    #[inline]
    fn clash(
        &mut self,
        resource: &Resource,
        place: &Place,
        range: &Range<u64>,
        new: Deed,
    ) -> Option<Clash> {
        let check = self.blocks.of(place);
        let mut unowned = None;
        if resource.exclusive {
            unowned = check.claims.own(range, self.families[new.lane], &new);
            unowned.take_if(|clash| check.may_be_rewritten(&clash.bytes, &self.order.host));
        }
        let mut clash = check.command(range, new, &self.order, &self.settled);
        if resource.kind == Kind::Buffer && check.claims.has_images() {
            clash = clash.or(check.claims.alias(range, &new));
        }
        clash.or(unowned)
    }

    /// Starts on what one dispatch has touched.
    pub fn begin_touches(&mut self) {
        self.reported.clear();
    }

    fn touch_deed(&mut self, at: At, touched: &Touched, read: Usage) -> Deed {
        let mut new = match touched.touch {
            Touch::Read => at.deed(Access::Read, read),
            Touch::Atomic => at.deed(Access::Shared, Usage::StorageWrite),
            Touch::Write => at.deed(Access::Write, Usage::StorageWrite),
        };
        new.by.line = self.lines.number(touched.place.as_ref());
        new
    }

    fn report_once(&mut self, clash: Option<Clash>, resource: &Resource, place: &Place) {
        let Some(clash) = clash else { return };
        let key = (resource.number, clash.kind, clash.earlier);
        if !self.reported.contains(&key) {
            self.reported.push(key);
            self.report(clash, &resource.name(), place.position);
        }
    }

    /// A dispatch has touched bytes that are counted from the position `first`. It loads as `read`.
    pub fn touch(
        &mut self,
        at: At,
        (resource, place): (&Resource, &Place),
        (touched, first): (&Touched, u64),
        read: Usage,
    ) {
        let new = self.touch_deed(at, touched, read);
        let clash = self.clash(resource, place, &rebase(&touched.range, 0, first), new);
        self.report_once(clash, resource, place);
    }

    /// The same through a binding that was declared shared. The dispatch comes after `known`, and
    /// all that are still to run come after `settled`.
    pub fn touch_shared(
        &mut self,
        at: At,
        (resource, place): (&Resource, &Place),
        (touched, first): (&Touched, u64),
        [known, settled]: [&Clock; 2],
    ) {
        let (new, range) =
            (self.touch_deed(at, touched, Usage::StorageRead), rebase(&touched.range, 0, first));
        let clash = self.blocks.of(place).shared_touch(&range, new, known, settled);
        self.report_once(clash.filter(|_| self.reported.is_empty()), resource, place);
    }
}

fn holder(image: &Resource, layout: Layout) -> Holder {
    Holder { image: image.number, layout, opaque: image.kind == Kind::Image }
}
