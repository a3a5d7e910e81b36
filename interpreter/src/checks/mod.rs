//! The checks on memory accesses inside a kernel. They observe, and never change a result.
//!
//! Only memory that the kernel can write, or that is shared with other dispatches, has a shadow.

mod order;
mod report;
mod shadow;

use alloc::{vec, vec::Vec};
use core::ops::Range;

pub use self::{order::Kind, report::Reporter};
use self::{order::Order, report::Spot, shadow::Shadow};
use super::{
    code::{Address, Class, Code, Home, POISON, Variable},
    launch::{Touch, Touched},
    view::View,
};

/// Sorted, disjoint bytes of a region.
type Ranges = Vec<Range<u64>>;

pub struct Checker<'a> {
    pub order: Order,
    code: &'a Code,
    views: &'a [View],
    shadows: Vec<Shadow>,
    /// For each variable.
    watches: Vec<Watch>,
}

#[derive(Clone, Default)]
struct Watch {
    shadow: Option<usize>,
    /// The part of the region's undefined bytes that the variable covers.
    undefined: Ranges,
}

/// The ranges that overlap `bytes`.
fn overlapping<'r>(ranges: &'r [Range<u64>], bytes: &Range<u64>) -> &'r [Range<u64>] {
    let rest = &ranges[ranges.partition_point(|range| range.end <= bytes.start)..];
    &rest[..rest.partition_point(|range| range.start < bytes.end)]
}

fn widen(range: &Range<usize>) -> Range<u64> {
    range.start as u64..range.end as u64
}

fn subtract(ranges: &mut Ranges, holes: &[Range<u64>]) {
    for mut range in core::mem::take(ranges) {
        for hole in overlapping(holes, &range) {
            ranges.push(range.start..hole.start);
            range.start = hole.end;
        }
        ranges.push(range);
    }
    ranges.retain(|range| !range.is_empty());
}

impl<'a> Checker<'a> {
    pub fn new(code: &'a Code, views: &'a [View], undefined: &[&mut Ranges]) -> Self {
        let watch = |(view, variable): (&View, &Variable)| {
            let undefined = match (undefined.get(view.region), variable.home) {
                (Some(ranges), _) => overlapping(ranges, &widen(&view.range)).to_vec(),
                (None, Home::Shared { zeroed: false, .. }) => [widen(&view.range)].into(),
                (None, _) => vec![],
            };
            Watch { shadow: None, undefined }
        };
        let watches = views.iter().zip(&code.variables).map(watch).collect();
        let order = Order::new(code.lanes(), code.subgroup_size);
        let mut checker = Self { order, code, views, shadows: vec![], watches };
        let mut sorted: Vec<_> =
            (0..views.len()).filter(|&at| !views[at].range.is_empty()).collect();
        sorted.sort_unstable_by_key(|&at| (views[at].region, views[at].range.start));
        let mut rest = sorted.as_slice();
        while let Some(first) = rest.first().map(|&at| &views[at]) {
            let mut end = first.range.end;
            let chained = rest.iter().map(|&at| &views[at]).take_while(|view| {
                let joins = view.region == first.region && view.range.start < end;
                end = if joins { end.max(view.range.end) } else { end };
                joins
            });
            let members;
            (members, rest) = rest.split_at(chained.count());
            checker.add_shadow(members, first.range.start..end);
        }
        checker
    }

    /// Gives variables that overlap one shadow, if they need any.
    fn add_shadow(&mut self, members: &[usize], range: Range<usize>) {
        let (views, variables) = (self.views, &self.code.variables);
        if !members.iter().any(|&at| variables[at].written || views[at].traced) {
            return;
        }
        let mut alignments = 16;
        for &at in members {
            let texel = views[at].image.map(|shape| shape.texel_bytes());
            let narrowest = variables[at].narrowest.filter(|&bytes| bytes != u8::MAX);
            alignments |= texel.unwrap_or(0) | usize::from(narrowest.unwrap_or(0));
            alignments |= views[at].range.start - range.start;
            self.watches[at].shadow = Some(self.shadows.len());
        }
        self.shadows.push(Shadow::new(range, alignments.trailing_zeros()));
    }

    /// Prepares to check one instruction's accesses to a variable.
    pub fn probe<'p>(
        &'p mut self,
        reporter: &'p mut Reporter<'a>,
        variable: usize,
        kind: Kind,
        site: u16,
    ) -> Probe<'p, 'a> {
        let (watch, class) = (&self.watches[variable], self.code.variables[variable].class);
        if watch.shadow.is_some() && class != Class::Shared {
            self.order.leave_trace();
        }
        Probe {
            reporter,
            order: &self.order,
            view: &self.views[variable],
            shadow: watch.shadow.map(|shadow| &mut self.shadows[shadow]),
            undefined: if kind.needs_value() { &watch.undefined } else { &[] },
            class,
            kind,
            site,
        }
    }

    /// The accesses to bindings that other dispatches use too.
    pub fn touched(&self) -> Vec<Touched> {
        let mut touched = Vec::new();
        for (view, watch) in self.views.iter().zip(&self.watches) {
            let (true, Some(shadow)) = (view.traced, watch.shadow) else { continue };
            let bounds = widen(&view.range);
            let cut = |(run, touch): (Range<u64>, _)| {
                let range = run.start.max(bounds.start)..run.end.min(bounds.end);
                (!range.is_empty()).then_some(Touched {
                    region: view.region,
                    range,
                    touch,
                    place: None,
                })
            };
            touched.extend(self.shadows[shadow].touched().into_iter().filter_map(cut));
        }
        touched.sort_unstable_by_key(|run| (run.region, run.range.start, run.range.end));
        touched.dedup();
        touched
    }

    /// Takes what a run wrote out of the undefined bytes; without a checker, all that it could write.
    pub fn define_written(
        checker: Option<&Self>,
        code: &Code,
        views: &[View],
        undefined: &mut [&mut Ranges],
    ) {
        for (at, view) in views.iter().enumerate().filter(|(at, _)| code.variables[*at].written) {
            let Some(ranges) = undefined.get_mut(view.region) else { continue };
            if overlapping(ranges, &widen(&view.range)).is_empty() {
                continue;
            }
            let written: Ranges = match checker
                .and_then(|this| Some(&this.shadows[this.watches[at].shadow?]))
            {
                Some(shadow) => {
                    let runs = shadow.touched().into_iter();
                    runs.filter_map(|(run, touch)| (touch != Touch::Read).then_some(run)).collect()
                }
                None => [widen(&view.range)].into(),
            };
            subtract(ranges, &written);
        }
    }
}

/// Checks the accesses of one instruction, lane by lane.
pub struct Probe<'p, 'a> {
    reporter: &'p mut Reporter<'a>,
    order: &'p Order,
    view: &'p View,
    shadow: Option<&'p mut Shadow>,
    undefined: &'p [Range<u64>],
    class: Class,
    kind: Kind,
    site: u16,
}

impl Probe<'_, '_> {
    /// Checks what each of `lanes` does at its offset.
    pub fn all(&mut self, lanes: &[u16], offsets: &[u32], address: Address) {
        match self.kind {
            Kind::Read => self.each(lanes, offsets, address, Kind::Read),
            Kind::Write => self.each(lanes, offsets, address, Kind::Write),
            kind => self.each(lanes, offsets, address, kind),
        }
    }

    #[inline(always)]
    fn each(&mut self, lanes: &[u16], offsets: &[u32], address: Address, kind: Kind) {
        let (constant, size) = (u64::from(address.offset), u64::from(address.bytes));
        let (len, start) = (self.view.range.len() as u64, self.view.range.start as u64);
        let forbidden = kind.writes() && !self.view.writable;
        // Most accesses are in bounds and need nothing more, or just one cell of a shadow.
        let plain = match &self.shadow {
            Some(shadow) => size == 1 << shadow.shift && !forbidden,
            None => self.undefined.is_empty(),
        };
        for &lane in lanes {
            let dynamic = offsets[usize::from(lane)];
            let offset = u64::from(dynamic) + constant;
            if dynamic == POISON {
                self.reporter.stray_index(self.site, lane, kind);
            } else if !plain || offset + size > len {
                self.one(lane, offset, size);
            } else if let Some(shadow) = &self.shadow {
                let cell = (start + offset - shadow.range.start as u64) >> shadow.shift;
                self.cell(cell, Spot { site: self.site, lane, kind, offset, size });
            }
        }
    }

    /// Checks any access.
    pub fn one(&mut self, lane: u16, offset: u64, size: u64) {
        let spot = Spot { site: self.site, lane, kind: self.kind, offset, size };
        if offset + size > self.view.range.len() as u64 {
            return self.reporter.out_of_bounds(spot, self.view.range.len());
        }
        if self.kind.writes() && !self.view.writable {
            self.reporter.read_only_write(spot);
        }
        let start = self.view.range.start as u64 + offset;
        let Some(shadow) = &self.shadow else {
            return self.expect_defined(start..start + size, spot);
        };
        let [first, last] =
            [start, start + size - 1].map(|at| (at - shadow.range.start as u64) >> shadow.shift);
        (first..last + 1).for_each(|cell| self.cell(cell, spot));
    }

    #[inline(always)]
    fn cell(&mut self, cell: u64, spot: Spot) {
        let Some(shadow) = &mut self.shadow else { return };
        let access = self.order.access(spot.lane, spot.kind, spot.site);
        let verdict = shadow.record(cell as usize, access, spot.kind, self.order, self.class);
        if let Some(earlier) = verdict.race.filter(|_| !self.order.is_exhausted()) {
            self.reporter.race(spot, earlier, self.order, self.class);
        }
        if !verdict.written && !self.undefined.is_empty() {
            let (start, size) =
                (shadow.range.start as u64 + (cell << shadow.shift), 1 << shadow.shift);
            self.expect_defined(start..start + size, spot);
        }
    }

    fn expect_defined(&mut self, bytes: Range<u64>, spot: Spot) {
        if !overlapping(self.undefined, &bytes).is_empty() {
            self.reporter.uninitialized(spot);
        }
    }
}
