//! The checks on memory accesses inside a kernel. They observe, and never change a result.
//!
//! Only memory that the kernel can write, or that is shared with other dispatches, has a shadow.

mod order;
mod report;
mod shadow;

use alloc::{vec, vec::Vec};
use core::ops::Range;
use tidegate_core::Access;

pub use self::{order::Kind, report::Reporter};
use self::{order::Order, report::Spot, shadow::Shadow};
use super::{
    code::{Class, Code, Home, Variable},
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
        if !members.iter().any(|&at| variables[at].written || views[at].claim == Access::Shared) {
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

    pub fn start_workgroup(&mut self) {
        self.order.start_workgroup();
        for (variable, watch) in self.code.variables.iter().zip(&self.watches) {
            if let (Class::Shared, Some(shadow)) = (variable.class, watch.shadow) {
                self.shadows[shadow].clear();
            }
        }
    }

    /// Prepares to check one instruction's accesses to a variable.
    pub fn probe<'p>(
        &'p mut self,
        reporter: &'p mut Reporter<'a>,
        variable: usize,
        kind: Kind,
        site: u16,
    ) -> Probe<'p, 'a> {
        let watch = &self.watches[variable];
        Probe {
            reporter,
            order: &self.order,
            view: &self.views[variable],
            shadow: watch.shadow.map(|shadow| &mut self.shadows[shadow]),
            undefined: if kind.needs_value() { &watch.undefined } else { &[] },
            class: self.code.variables[variable].class,
            kind,
            site,
        }
    }

    /// The accesses to bindings that other dispatches use too.
    pub fn touched(&self) -> Vec<Touched> {
        let mut touched = Vec::new();
        for (view, watch) in self.views.iter().zip(&self.watches) {
            let (Access::Shared, Some(shadow)) = (view.claim, watch.shadow) else { continue };
            let bounds = widen(&view.range);
            let cut = |(run, touch): (Range<u64>, _)| {
                let range = run.start.max(bounds.start)..run.end.min(bounds.end);
                (!range.is_empty()).then_some(Touched { region: view.region, range, touch })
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
    pub fn stray_index(&mut self, lane: u16) {
        self.reporter.stray_index(self.site, lane, self.kind);
    }

    #[inline]
    pub fn access(&mut self, lane: u16, offset: u64, size: u64) {
        let (site, kind, view) = (self.site, self.kind, self.view);
        let spot = || Spot { site, lane, kind, bytes: offset..offset + size };
        if offset + size > view.range.len() as u64 {
            return self.reporter.out_of_bounds(spot(), view.range.len());
        }
        if kind.writes() && view.claim == Access::Read {
            self.reporter.read_only_write(spot());
        }
        let start = view.range.start as u64 + offset;
        let is_undefined = |bytes| !overlapping(self.undefined, &bytes).is_empty();
        let Some(shadow) = &mut self.shadow else {
            if is_undefined(start..start + size) {
                self.reporter.uninitialized(spot());
            }
            return;
        };
        let (base, shift) = (shadow.range.start as u64, shadow.shift);
        let access = self.order.access(lane, kind, site);
        for cell in (start - base) >> shift..((start + size - 1 - base) >> shift) + 1 {
            let verdict = shadow.record(cell as usize, access, self.order, self.class);
            if let Some(earlier) = verdict.race {
                self.reporter.race(spot(), earlier, access.group, self.class);
            }
            if !verdict.written
                && is_undefined(base + (cell << shift)..base + ((cell + 1) << shift))
            {
                self.reporter.uninitialized(spot());
            }
        }
    }
}
