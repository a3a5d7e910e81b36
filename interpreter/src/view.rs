//! One launch as the kernel sees it: the bytes behind each variable, and the order of workgroups.
//! Every view lies inside its region.

use alloc::vec::Vec;
use core::ops::Range;

use super::{
    code::{Code, Home, coordinates},
    launch::{Launch, Region, Slot},
    texel::{Image, Sampler},
};

/// The bytes behind one variable.
#[derive(Clone, Debug)]
pub struct View {
    /// One of the launch's regions or, one past them, the run's own: push constants, then shared memory.
    pub region: usize,
    pub range: Range<usize>,
    pub writable: bool,
    pub traced: bool,
    /// Present only if the bytes hold the whole image.
    pub image: Option<Image>,
    pub sampler: Option<Sampler>,
}

impl View {
    /// The bytes that a write may reach. The host may be reading a read-only binding, even one whose
    /// region another binding makes writable.
    pub fn writable(&self) -> Range<usize> {
        if !self.writable { 0..0 } else { self.range.clone() }
    }
}

/// A view for each variable, and the size of the run's own region.
pub fn resolve(code: &Code, launch: &Launch<'_>, regions: &[Region<'_>]) -> (Vec<View>, usize) {
    let own = |range| View {
        region: regions.len(),
        range,
        writable: true,
        traced: false,
        image: None,
        sampler: None,
    };
    let mut own_bytes = launch.push.len();
    let views = code.variables.iter().map(|variable| match variable.home {
        _ if variable.narrowest.is_none() => own(0..0),
        Home::Push => own(0..launch.push.len()),
        Home::Shared { bytes, .. } => {
            own_bytes += bytes as usize;
            own(own_bytes - bytes as usize..own_bytes)
        }
        Home::Bound { set, binding } => {
            // An image and its sampler may come as two entries with one number.
            let entries = launch
                .bindings
                .iter()
                .filter(|b| b.slot == Slot::Descriptor { set, binding, element: 0 });
            let sampler = entries.clone().find_map(|entry| entry.sampler);
            let mut filled = entries.filter(|entry| !entry.range.is_empty());
            let Some((entry, region)) = filled.find_map(|b| Some((b, regions.get(b.region)?)))
            else {
                return View { sampler, ..own(0..0) };
            };
            let [start, end] =
                [entry.range.start, entry.range.end].map(|at| at.min(region.bytes.len() as u64));
            let range = start as usize..end as usize;
            let image = entry.image.filter(|desc| desc.fits(range.len()));
            View {
                region: entry.region,
                range,
                writable: entry.writable,
                traced: entry.traced,
                image,
                sampler,
            }
        }
    });
    (views.collect(), own_bytes)
}

/// The order in which workgroups run: from a seeded start, up or down, round the grid.
#[derive(Clone, Copy, Debug)]
pub struct Tour {
    grid: [u32; 3],
    start: u128,
    backwards: bool,
}

impl Tour {
    /// `grid` is not empty.
    pub fn new(grid: [u32; 3], choice: u64) -> Self {
        let tour = Self { grid, start: 0, backwards: choice & 1 == 1 };
        Self { start: u128::from(choice >> 1) % tour.workgroups(), ..tour }
    }

    pub fn workgroups(&self) -> u128 {
        self.grid.iter().copied().map(u128::from).product()
    }

    /// The id of the workgroup that runs after `earlier` others.
    pub fn workgroup(&self, earlier: u128) -> [u32; 3] {
        let distance = if self.backwards { self.workgroups() - earlier } else { earlier };
        coordinates((self.start + distance) % self.workgroups(), self.grid)
    }
}
