//! One allocation of device memory.
//!
//! A non-coherent block has two copies, the device's and the host's, and bytes cross only by a flush
//! or an invalidation. Ranges are positions.

use core::ops::Range;
use core::ptr::NonNull;
use tidegate_core::Access;

use super::bytes::{Start, Storage};
use crate::choice::Rng;
use crate::position::LastUse;
use crate::ranges::{Parts, Ranges, overlap, rebase};

/// Garbage goes into this many bytes of each binding or read: a huge buffer must stay cheap.
const GARBAGE_BYTES: u64 = 16 << 20;
/// A longer fill with zeros skips the bytes that were never touched.
const SPARSE_FILL_BYTES: u64 = 1 << 16;
static ZEROS: [u8; 4096] = [0; 4096];

/// How the host reaches a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mapping {
    None,
    #[default]
    Coherent,
    NonCoherent,
}

/// What bytes stand for that are still zero and cost no memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Untouched {
    Zero,
    /// They get garbage before anything can see them.
    Unwritten,
}

pub(crate) struct Block {
    pub bytes: u64,
    /// The position of its first byte.
    pub position: u64,
    /// `None` if it is imported.
    pub heap: Option<u32>,
    pub mapping: Mapping,
    /// Buffers and images that are bound to it.
    pub bound: u64,
    pub last_use: LastUse,
    /// Its first byte as the device sees it.
    pub start: Start,
    /// Its first byte as the host sees it, if the host has a copy of its own.
    host_view: Option<Start>,
    /// What it owns of the two.
    storage: [Option<Storage>; 2],
    untouched: Ranges<Untouched>,
}

impl Block {
    /// `None` if the host has no such memory.
    pub fn new(heap: u32, position: u64, bytes: u64, mapping: Mapping) -> Option<Self> {
        let device_view = Storage::new(bytes)?;
        let mut block = Self::imported(device_view.start().0, position, bytes);
        if mapping == Mapping::NonCoherent {
            block.host_view = Some(block.storage[1].insert(Storage::new(bytes)?).start());
        }
        block.untouched.set(position..position + bytes, Untouched::Unwritten);
        block.storage[0] = Some(device_view);
        Some(Self { heap: Some(heap), mapping, ..block })
    }

    pub fn imported(start: NonNull<u8>, position: u64, bytes: u64) -> Self {
        Self {
            bytes,
            position,
            heap: None,
            mapping: Mapping::Coherent,
            bound: 0,
            last_use: LastUse::default(),
            start: Start(start),
            storage: [None, None],
            host_view: None,
            untouched: Ranges::default(),
        }
    }

    /// Its first byte as the host sees it.
    pub fn mapped(&self) -> Option<NonNull<u8>> {
        let start = self.host_view.unwrap_or(self.start);
        (self.mapping != Mapping::None).then_some(start.0)
    }

    /// Gives the host a copy of the device's bytes, in `view` or else in new storage.
    ///
    /// # Safety
    /// `view` is all zero, is as large as the block, and outlives it.
    pub unsafe fn mirror(&mut self, view: Option<NonNull<u8>>) -> Option<NonNull<u8>> {
        let own = if view.is_none() { Some(Storage::new(self.bytes)?) } else { None };
        (self.host_view, self.storage[1]) =
            (view.map(Start).or(own.as_ref().map(Storage::start)), own);
        let all = self.position..self.position + self.bytes;
        self.untouched.gaps(&all).iter().for_each(|part| self.carry(part, false));
        self.touch(&all);
        self.mapped()
    }

    /// The parts of `range` that hold neither a value nor garbage.
    pub fn unwritten(&self, range: &Range<u64>) -> Parts {
        self.untouched.parts(range, |it| *it == Untouched::Unwritten)
    }

    /// The first bytes of `range` in which the two views differ. Up to `gap` equal ones do not end them.
    pub fn first_change(&self, range: &Range<u64>, gap: u64) -> Option<Range<u64>> {
        let (host, device) = (self.read(self.host_view?, range), self.read(self.start, range));
        let mut pages = host.chunks(ZEROS.len()).zip(device.chunks(ZEROS.len()));
        let page = pages.position(|(host, device)| host != device)? * ZEROS.len();
        let first = (page..host.len()).find(|&at| host[at] != device[at])?;
        let (mut end, gap) = (first + 1, gap as usize);
        // The farthest change in reach is tried first, so a long write takes few steps.
        while let Some(last) =
            (end..host.len().min(end + gap + 1)).rfind(|&at| host[at] != device[at])
        {
            end = last + 1;
        }
        Some(range.start + first as u64..range.start + end as u64)
    }

    /// The bytes of `range` that the block holds, in the view that begins at `start`.
    fn part(&self, start: Start, range: &Range<u64>) -> *mut [u8] {
        let inside = overlap(range, &(self.position..self.position + self.bytes));
        start.slice(&if inside.is_empty() { 0..0 } else { rebase(&inside, self.position, 0) })
    }

    /// Those bytes, to be read. The host may be reading them too.
    fn read(&self, start: Start, range: &Range<u64>) -> &[u8] {
        // SAFETY: each view is initialized, has the block's size and lives as long. The device runs one
        // command at a time, and a host that keeps Vulkan's rules does not write these bytes meanwhile.
        unsafe { &*self.part(start, range) }
    }

    /// Those bytes, to be written.
    fn view(&mut self, start: Start, range: &Range<u64>) -> &mut [u8] {
        // SAFETY: as in `read`, and such a host does not read them either.
        unsafe { &mut *self.part(start, range) }
    }

    /// The device's bytes of `range`, which are about to be written.
    fn written(&mut self, range: &Range<u64>) -> &mut [u8] {
        self.touch(range);
        self.view(self.start, range)
    }

    /// Whether every byte of `range` has been touched. It then stays so.
    pub fn is_touched(&self, range: &Range<u64>) -> bool {
        !self.untouched.meets(range)
    }

    /// Something may write `range` from now on.
    #[inline]
    pub fn touch(&mut self, range: &Range<u64>) {
        self.untouched.remove_roughly(range);
    }

    /// The host uses `range`, so no byte of it may get garbage later.
    pub fn hand_to_host(&mut self, range: &Range<u64>, access: Access) {
        if access != Access::Read || range.end - range.start > GARBAGE_BYTES {
            self.touch(range);
        }
    }

    /// Puts garbage in the bytes near the start of `range` that nothing has written.
    #[inline]
    pub fn expose(&mut self, range: &Range<u64>, noise: &mut Rng) {
        self.scramble(&(range.start..range.end.min(range.start + GARBAGE_BYTES)), noise);
    }

    /// Puts garbage in all the bytes of `range` that nothing has written.
    #[inline]
    pub fn scramble(&mut self, range: &Range<u64>, noise: &mut Rng) {
        for part in self.untouched.remove_if(range, |it| *it == Untouched::Unwritten) {
            let first = noise.next();
            for start in [self.start].into_iter().chain(self.host_view) {
                write_garbage(self.view(start, &part), first);
            }
        }
    }

    /// `range` holds no value any more.
    pub fn discard(&mut self, range: &Range<u64>) {
        self.relabel(range, Untouched::Unwritten);
    }

    fn relabel(&mut self, range: &Range<u64>, label: Untouched) {
        for part in self.untouched.parts(range, |it| *it != label) {
            self.untouched.set(part, label);
        }
    }

    /// Repeats `pattern`, which is not empty, over `range`.
    pub fn fill(&mut self, range: &Range<u64>, pattern: &[u8]) {
        if range.end - range.start > SPARSE_FILL_BYTES && pattern.iter().all(|&byte| byte == 0) {
            self.relabel(range, Untouched::Zero);
            for part in self.untouched.gaps(range) {
                // A page that was bound for writing and never written costs nothing while only read.
                let pages = self.view(self.start, &part).chunks_mut(ZEROS.len());
                pages.filter(|page| **page != ZEROS[..page.len()]).for_each(|page| page.fill(0));
            }
            return;
        }
        let bytes = self.written(range);
        let mut filled = pattern.len().min(bytes.len());
        bytes[..filled].copy_from_slice(&pattern[..filled]);
        while filled < bytes.len() {
            let more = filled.min(bytes.len() - filled);
            bytes.copy_within(..more, filled);
            filled += more;
        }
    }

    /// Copies `part` from one view to the other.
    pub fn carry(&mut self, part: &Range<u64>, to_device: bool) {
        let Some(host) = self.host_view else { return };
        let (from, to) = if to_device { (host, self.start) } else { (self.start, host) };
        let from: *const [u8] = self.read(from, part);
        // SAFETY: the views are separate allocations, so the first slice is still valid.
        self.view(to, part).copy_from_slice(unsafe { &*from });
        self.touch(part);
    }
}

/// No byte is zero, and neighbouring words differ.
fn write_garbage(bytes: &mut [u8], mut state: u64) {
    let mut garbage = || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (state | 0x0101_0101_0101_0101).to_le_bytes()
    };
    let (words, rest) = bytes.as_chunks_mut();
    words.iter_mut().for_each(|word| *word = garbage());
    rest.iter_mut().zip(garbage()).for_each(|(byte, new)| *byte = new);
}
