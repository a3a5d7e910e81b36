//! Maps the same pages twice. The program's view can be closed, and the driver's never is.

use std::ops::Range;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::gpu::hold;

/// Each closed range splits the mapping, and a process may have only so many.
const MAX_CLOSED: usize = 1024;
const OPEN: i32 = libc::PROT_READ | libc::PROT_WRITE;

pub fn page_bytes() -> usize {
    // SAFETY: it only reads a constant.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

struct View(NonNull<u8>, usize);

// SAFETY: a view is an address range that this type only protects and unmaps.
unsafe impl Send for View {}
// SAFETY: as above.
unsafe impl Sync for View {}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: it was mapped with this size, and its block is freed.
        unsafe { libc::munmap(self.0.as_ptr().cast(), self.1) };
    }
}

/// Offsets of whole pages.
#[derive(Default)]
struct Protection {
    /// Ascending and apart.
    closed: Vec<Range<usize>>,
    /// What system calls use now.
    pinned: Vec<Range<usize>>,
}

pub struct Pages {
    program: View,
    driver: View,
    protection: Mutex<Protection>,
    is_abandoned: AtomicBool,
}

/// The parts of `ranges` outside `holes`. Both ascend by their starts.
fn without(ranges: &[Range<usize>], mut holes: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut rest = Vec::new();
    for mut range in ranges.iter().cloned() {
        holes = &holes[holes.iter().take_while(|hole| hole.end <= range.start).count()..];
        for hole in holes.iter().take_while(|hole| hole.start < range.end) {
            rest.push(range.start..hole.start);
            range.start = range.start.max(hole.end);
        }
        rest.push(range);
    }
    rest.retain(|range| !range.is_empty());
    rest
}

impl Pages {
    /// Zeroed pages; `None` if the system refuses.
    pub fn new(bytes: u64) -> Option<Self> {
        use std::os::fd::{AsRawFd, FromRawFd};
        let bytes = usize::try_from(bytes).ok()?.checked_next_multiple_of(page_bytes())?;
        // SAFETY: the name ends with a zero byte.
        let descriptor = unsafe { libc::memfd_create(c"tidegate".as_ptr(), libc::MFD_CLOEXEC) };
        // SAFETY: a new descriptor has no other owner.
        let file = (descriptor >= 0).then(|| unsafe { std::fs::File::from_raw_fd(descriptor) })?;
        file.set_len(bytes as u64).ok()?;
        let view = || {
            // SAFETY: the system picks the address, so no other mapping changes.
            let start = unsafe {
                libc::mmap(null_mut(), bytes, OPEN, libc::MAP_SHARED, file.as_raw_fd(), 0)
            };
            NonNull::new(start.cast())
                .filter(|_| start != libc::MAP_FAILED)
                .map(|start| View(start, bytes))
        };
        let (protection, is_abandoned) = Default::default();
        Some(Self { program: view()?, driver: view()?, protection, is_abandoned })
    }

    pub fn program(&self) -> NonNull<u8> {
        self.program.0
    }

    pub fn driver(&self) -> NonNull<u8> {
        self.driver.0
    }

    fn len(&self) -> usize {
        self.program.1
    }

    pub fn watches(&self, offset: usize) -> bool {
        offset < self.len() && !self.is_abandoned.load(Relaxed)
    }

    /// Opens all pages for good, and takes no lock.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
        self.protect(&(0..self.len()), OPEN);
    }

    fn around(&self, range: &Range<usize>) -> Range<usize> {
        let page = page_bytes();
        range.start / page * page..range.end.min(self.len()).next_multiple_of(page)
    }

    fn protect(&self, pages: &Range<usize>, protection: i32) -> bool {
        let start = self.program().as_ptr().wrapping_add(pages.start);
        // SAFETY: the pages are this mapping's, and a fault on them is handled.
        unsafe { libc::mprotect(start.cast(), pages.len(), protection) == 0 }
    }

    fn change(&self, protection: &mut Protection, closed: Vec<Range<usize>>) {
        let opened = without(&protection.closed, &closed).iter().all(|it| self.protect(it, OPEN));
        let is_done = opened
            && without(&closed, &protection.closed)
                .iter()
                .all(|it| self.protect(it, libc::PROT_NONE));
        protection.closed = closed;
        if !is_done {
            // Opening everything splits nothing, so it cannot fail too.
            self.protect(&(0..self.len()), OPEN);
            protection.closed.clear();
        }
    }

    /// Closes the pages of `ranges`, which ascend, and opens the others. False if some are pinned.
    pub fn close_only(&self, ranges: impl Iterator<Item = Range<u64>>) -> bool {
        if self.is_abandoned.load(Relaxed) {
            return true;
        }
        let mut wanted: Vec<Range<usize>> = Vec::new();
        for range in ranges.take(MAX_CLOSED) {
            let pages = self.around(&(range.start as usize..range.end as usize));
            match wanted.last_mut().filter(|last| pages.start <= last.end) {
                Some(last) => last.end = pages.end,
                None => wanted.push(pages),
            }
        }
        let protection = &mut *hold(&self.protection);
        protection.pinned.sort_by_key(|pinned| pinned.start);
        let closed = without(&wanted, &protection.pinned);
        let is_whole = closed == wanted;
        self.change(protection, closed);
        is_whole
    }

    /// Opens the pages of `range` until [`Self::unpin`]. Returns whether any was closed.
    pub fn pin(&self, range: &Range<usize>) -> bool {
        let (protection, pages) = (&mut *hold(&self.protection), self.around(range));
        let closed = without(&protection.closed, std::slice::from_ref(&pages));
        let was_closed = closed != protection.closed;
        self.change(protection, closed);
        protection.pinned.push(pages);
        was_closed
    }

    /// They stay open until they are next closed.
    pub fn unpin(&self, range: &Range<usize>) {
        let (pinned, pages) = (&mut hold(&self.protection).pinned, self.around(range));
        if let Some(at) = pinned.iter().position(|pinned| *pinned == pages) {
            pinned.swap_remove(at);
        }
    }
}
