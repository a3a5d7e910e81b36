//! Catches the host's early reads of mapped memory. A page is *closed* with `mprotect` while it holds
//! device writes that the host may not read yet, so an access to it faults and can be checked.
//!
//! A fault opens the page until the program's next Vulkan call. A system call would fail on a closed
//! page, so the C library's calls open theirs first.

mod library;
mod pages;
mod signal;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, PoisonError, RwLock, Weak};
use tidegate_core::Access;
use tidegate_sim::device::{Device, Id};

use super::{Gpu, hold, report};
use pages::Pages;

struct Mapping {
    pages: Pages,
    gpu: Weak<Gpu>,
    block: Id,
}

/// Every mapping of the process, by the program's address of its first byte.
static MAPPINGS: RwLock<BTreeMap<usize, Arc<Mapping>>> = RwLock::new(BTreeMap::new());
/// Most processes that have the driver loaded never map anything.
static ANY_MAPPED: AtomicBool = AtomicBool::new(false);

static ENABLED: LazyLock<bool> = LazyLock::new(|| {
    let enabled = match std::env::var("TIDEGATE_HOST_TRAPS").as_deref() {
        Ok("0") => return false,
        Ok("1") => true,
        _ => library::is_interposed(),
    };
    if !enabled {
        report::say(
            "the host's reads of mapped memory are not checked, since the driver is not in LD_PRELOAD",
        );
    }
    // SAFETY: opening a device has pinned the driver in the process, so `abandon` stays loaded.
    enabled && signal::install() && unsafe { libc::pthread_atfork(None, None, Some(abandon)) } == 0
});

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    /// A signal's handler may call `write` while its thread holds [`MAPPINGS`].
    static HOLDS_MAPPINGS: Cell<bool> = const { Cell::new(false) };
}

fn change_mappings(change: impl FnOnce(&mut BTreeMap<usize, Arc<Mapping>>)) {
    HOLDS_MAPPINGS.set(true);
    change(&mut MAPPINGS.write().unwrap_or_else(PoisonError::into_inner));
    HOLDS_MAPPINGS.set(false);
}

/// In a forked child, threads that no longer exist may hold the locks that judging needs.
extern "C" fn abandon() {
    ANY_MAPPED.store(false, Relaxed);
    signal::claim();
    if let Ok(mappings) = MAPPINGS.try_read() {
        mappings.values().for_each(|mapping| mapping.pages.abandon());
    }
}

/// Marks a thread that holds a device's lock, and so cannot take it to judge an access.
pub struct Inside(bool);

impl Inside {
    pub fn enter() -> Self {
        Self(IS_INSIDE.replace(true))
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(self.0);
    }
}

/// The mappings of one device.
#[derive(Default)]
pub struct Traps {
    mappings: BTreeMap<Id, Arc<Mapping>>,
    /// The device's count of changes to its hidden bytes, when the traps were last set.
    changes: (u64, u64),
    /// Whether a page was opened that should be closed again.
    is_ajar: bool,
}

impl Traps {
    /// `None` if the block gets no traps.
    pub fn map(&mut self, device: &mut Device, block: Id, gpu: &Weak<Gpu>) -> Option<NonNull<u8>> {
        if let Some(mapping) = self.mappings.get(&block) {
            return Some(mapping.pages.program());
        }
        let pages = Pages::new(device.unmirrored_bytes(block).filter(|_| *ENABLED)?)?;
        // SAFETY: the pages are new, as large as the block, and kept until it is freed.
        unsafe { device.map(block, Some(pages.driver())) }?;
        let (start, mapping) =
            (pages.program(), Arc::new(Mapping { pages, gpu: gpu.clone(), block }));
        change_mappings(|all| _ = all.insert(start.addr().get(), mapping.clone()));
        ANY_MAPPED.store(true, Relaxed);
        self.mappings.insert(block, mapping);
        self.is_ajar = true;
        Some(start)
    }

    pub fn unmap(&mut self, block: Id) {
        if let Some(mapping) = self.mappings.remove(&block) {
            let start = mapping.pages.program().addr().get();
            change_mappings(|all| _ = all.remove(&start));
        }
    }

    /// Closes the pages that hold hidden bytes, and opens the rest.
    pub fn set(&mut self, device: &Device) {
        let has_changed =
            std::mem::replace(&mut self.changes, device.hidden_changes()) != self.changes;
        if std::mem::take(&mut self.is_ajar) || has_changed {
            for (&block, mapping) in &self.mappings {
                self.is_ajar |= !mapping.pages.close_only(device.hidden(block));
            }
        }
    }
}

impl Drop for Traps {
    fn drop(&mut self) {
        while let Some(&block) = self.mappings.keys().next() {
            self.unmap(block);
        }
    }
}

/// The mapping that holds `address`, and the offset in it.
fn find(address: usize) -> Option<(Arc<Mapping>, usize)> {
    if !ANY_MAPPED.load(Relaxed) || HOLDS_MAPPINGS.replace(true) {
        return None;
    }
    let mappings = MAPPINGS.read().unwrap_or_else(PoisonError::into_inner);
    let nearest = mappings.range(..=address).next_back();
    let found = nearest.filter(|(start, mapping)| mapping.pages.watches(address - *start));
    let found = found.map(|(start, mapping)| (mapping.clone(), address - start));
    drop(mappings);
    HOLDS_MAPPINGS.set(false);
    found
}

/// Whether `address` lies in a mapping whose pages may be closed.
pub fn is_trapped(address: usize) -> bool {
    find(address).is_some()
}

/// Keeps pages open while a system call uses them.
struct Opened(Arc<Mapping>, Range<usize>);

impl Opened {
    /// Opens the pages of `range`, and judges the host's `access` to it if there is one.
    fn new(mapping: Arc<Mapping>, range: Range<usize>, access: Option<Access>) -> Self {
        let was_closed = mapping.pages.pin(&range);
        let opened = Self(mapping, range);
        let Self(mapping, range) = &opened;
        let Some(gpu) = mapping.gpu.upgrade().filter(|_| was_closed && !IS_INSIDE.get()) else {
            return opened;
        };
        let (mut state, _inside) = (hold(&gpu.state), Inside::enter());
        let (range, page) = (range.start as u64..range.end as u64, pages::page_bytes() as u64);
        if state.device.trap(mapping.block, &range, access, page) {
            gpu.settle(&mut state);
        }
        state.traps.is_ajar = true;
        drop(state);
        opened
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        // The system call has set `errno` for the program, and waiting for a lock can change it.
        signal::keeping_errno(|| self.0.pages.unpin(&self.1));
    }
}
