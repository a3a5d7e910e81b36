//! One launch as the kernel sees it: the bytes behind each variable, descriptor and address.
//!
//! Views that overlap share one area, so that checks see them as the same memory. Every view lies
//! inside its area, and areas are disjoint.

use alloc::{vec, vec::Vec};
use core::ops::Range;

use crate::code::{Code, Home, NOWHERE, NULL, Usage};
use crate::launch::{Binding, Launch, Region, Slot};
use crate::texel::{Image, Sampler};

/// Elements past this one in an array of descriptors count as not bound.
const MAX_ELEMENTS: u32 = 1 << 20;

#[derive(Clone, Debug)]
pub struct View {
    pub area: usize,
    /// Bytes of the area.
    pub range: Range<usize>,
    /// The variable that names it; `NULL` if it is reached by address.
    pub variable: u32,
    pub bound: bool,
    pub writable: bool,
    /// It is memory of the caller that the kernel may write.
    pub is_written: bool,
    pub traced: bool,
    /// Present only if the bytes hold the whole image.
    pub image: Option<Image>,
    pub sampler: Option<Sampler>,
}

/// Where an area's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Push,
    Region(usize),
    /// Each workgroup has its own, named by a variable.
    Shared(u32),
}

#[derive(Clone, Debug)]
pub struct Area {
    pub source: Source,
    /// Bytes of the source.
    pub range: Range<usize>,
    pub usage: Usage,
    pub traced: bool,
    pub zeroed: bool,
}

impl Area {
    /// All accesses start and end at multiples of two to this power.
    pub fn shift(&self) -> u32 {
        (self.usage.sizes | 16).trailing_zeros()
    }
}

/// A view that pointers reach.
pub struct Addressed {
    pub address: u64,
    pub view: u32,
    /// The highest end of this one and all that start below it.
    pub reach: u64,
}

pub struct Views {
    /// One for each variable, then those of arrays' elements and of addresses.
    pub views: Vec<View>,
    /// In order of source and offset. The first is empty.
    pub areas: Vec<Area>,
    /// By variable: the views of its elements.
    pub elements: Vec<Range<u32>>,
    /// In order of address.
    pub addressed: Vec<Addressed>,
}

/// A view whose range still counts from its source.
struct Draft {
    view: View,
    source: Source,
    usage: Usage,
}

impl Draft {
    fn new(variable: u32, source: Source, len: usize, usage: Usage) -> Self {
        let writable = matches!(source, Source::Shared(_));
        let view = View {
            area: 0,
            range: 0..len,
            variable,
            bound: len > 0,
            writable,
            is_written: false,
            traced: false,
            image: None,
            sampler: None,
        };
        Self { view, source, usage }
    }

    /// An image and its sampler may come as two bindings with one slot.
    fn bind(&mut self, binding: &Binding, regions: &[Region<'_>]) {
        self.view.bound = true;
        self.view.sampler = self.view.sampler.or(binding.sampler);
        let Some(region) = regions.get(binding.region).filter(|_| self.view.range.is_empty())
        else {
            return;
        };
        let [start, end] = [binding.range.start, binding.range.end]
            .map(|at| at.min(region.bytes.len() as u64) as usize);
        let image = binding.image.filter(|image| image.fits(end.saturating_sub(start)));
        self.view = View {
            range: start..end.max(start),
            writable: binding.writable,
            is_written: binding.writable && self.usage.written,
            traced: binding.traced,
            image,
            ..self.view
        };
        self.source = Source::Region(binding.region);
        self.usage.sizes |= image.map_or(0, |image| image.texel_bytes() as u8);
    }
}

impl Views {
    pub fn new(code: &Code, launch: &Launch<'_>, regions: &[Region<'_>]) -> Self {
        let mut drafts: Vec<_> = (0..)
            .zip(&code.variables)
            .map(|(index, variable)| match variable.home {
                _ if !variable.usage.mentioned => {
                    Draft::new(index, Source::Push, 0, variable.usage)
                }
                Home::Push => Draft::new(index, Source::Push, launch.push.len(), variable.usage),
                Home::Shared { bytes, block, .. } => Draft::new(
                    index,
                    Source::Shared(if block { NOWHERE } else { index }),
                    bytes as usize,
                    variable.usage,
                ),
                Home::Bound { .. } | Home::Absent => {
                    Draft::new(index, Source::Push, 0, variable.usage)
                }
            })
            .collect();
        let mut sorted: Vec<_> = launch.bindings.iter().collect();
        sorted.sort_by_key(|binding| binding.slot);
        let mut elements = vec![0..0; code.variables.len()];
        for (index, variable) in
            code.variables.iter().enumerate().filter(|(_, variable)| variable.usage.mentioned)
        {
            let Home::Bound { set, binding, array } = variable.home else { continue };
            let from = |element| {
                sorted.partition_point(|it| it.slot < Slot::Descriptor { set, binding, element })
            };
            let first = drafts.len();
            for bound in &sorted[from(0)..from(if array { MAX_ELEMENTS } else { 1 })] {
                let at = match bound.slot {
                    Slot::Descriptor { element, .. } if array => first + element as usize,
                    _ => index,
                };
                drafts.resize_with(drafts.len().max(at + 1), || {
                    Draft::new(index as u32, Source::Push, 0, variable.usage)
                });
                drafts[at].bind(bound, regions);
            }
            elements[index] = first as u32..drafts.len() as u32;
        }
        let (mut addressed, mut reach) = (Vec::new(), 0);
        for binding in sorted.iter().filter(|_| code.addressed.mentioned) {
            let Slot::Address(address) = binding.slot else { continue };
            let mut draft = Draft::new(NULL, Source::Push, 0, code.addressed);
            draft.bind(binding, regions);
            reach = address.saturating_add(draft.view.range.len() as u64).max(reach);
            addressed.push(Addressed { address, view: drafts.len() as u32, reach });
            drafts.push(draft);
        }
        let areas = gather(code, &mut drafts);
        Self {
            views: drafts.into_iter().map(|draft| draft.view).collect(),
            areas,
            elements,
            addressed,
        }
    }

    /// The slot behind a view that a kernel chooses at run time: an array's element, or an address.
    pub fn chosen_slot(&self, code: &Code, view: u32) -> Option<Slot> {
        if let Some(addressed) = self.addressed.iter().find(|it| it.view == view) {
            return Some(Slot::Address(addressed.address));
        }
        let variable = self.views.get(view as usize)?.variable as usize;
        let Home::Bound { set, binding, .. } = code.variables[variable].home else { return None };
        let elements = &self.elements[variable];
        elements.contains(&view).then(|| Slot::Descriptor {
            set,
            binding,
            element: view - elements.start,
        })
    }

    /// The view that serves an access best, and the offset in it: one that holds all the bytes and
    /// allows the access or, failing that, one that holds the first.
    pub fn resolve(&self, address: u64, bytes: u32, write: bool) -> Option<(u32, u32)> {
        let below = &self.addressed[..self.addressed.partition_point(|it| it.address <= address)];
        let candidates = below.iter().rev().take_while(|it| it.reach > address).filter_map(|it| {
            let (view, offset) =
                (&self.views[it.view as usize], u32::try_from(address - it.address).ok()?);
            let room = view.range.len().checked_sub(offset as usize).filter(|&room| room > 0)?;
            Some(((room >= bytes as usize, view.writable || !write), (it.view, offset)))
        });
        candidates.max_by_key(|&(merit, _)| merit).map(|(_, found)| found)
    }
}

/// Puts views that overlap in one area, and makes their ranges count from it.
fn gather(code: &Code, drafts: &mut [Draft]) -> Vec<Area> {
    let mut areas = vec![Area {
        source: Source::Push,
        range: 0..0,
        usage: Usage::default(),
        traced: false,
        zeroed: false,
    }];
    let mut sorted: Vec<_> = drafts.iter_mut().collect();
    sorted.sort_by_key(|draft| (draft.source, draft.view.range.start));
    for Draft { view, source, usage } in sorted {
        if view.range.is_empty() {
            view.range = 0..0;
            continue;
        }
        if areas
            .last()
            .is_some_and(|last| last.source != *source || last.range.end <= view.range.start)
        {
            areas.push(Area { source: *source, range: view.range.clone(), ..areas[0] });
        }
        view.area = areas.len() - 1;
        let area = &mut areas[view.area];
        area.range.end = area.range.end.max(view.range.end);
        view.range = view.range.start - area.range.start..view.range.end - area.range.start;
        area.usage.add(Usage {
            written: usage.written && view.writable,
            sizes: usage.sizes | view.range.start as u8,
            ..*usage
        });
        area.traced |= view.traced;
        area.zeroed |= matches!(
            code.variables[view.variable as usize].home,
            Home::Shared { zeroed: true, .. }
        );
    }
    areas
}
