//! Keeps the labels and callbacks of a context without a heap, in the front of its arena. Both tables
//! are used only under the caller's lock.

use crate::host::Callback;
use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// Distinct texts, each ended by a zero. None is ever changed or removed.
pub(super) struct Labels {
    room: NonNull<[u8]>,
    used: Cell<usize>,
}

impl Labels {
    /// # Safety
    /// `room` outlives all that can show a label.
    pub unsafe fn new(room: &mut [MaybeUninit<u8>]) -> Self {
        let room = NonNull::slice_from_raw_parts(NonNull::from(&mut *room).cast(), room.len());
        Self { room, used: Cell::new(0) }
    }

    /// `text` has no zero.
    pub fn keep(&self, text: &str) -> Option<&'static str> {
        let (start, used) = (self.room.cast::<u8>(), self.used.get());
        // SAFETY: these bytes have been written, and stay as they are.
        let kept = |end| unsafe { core::slice::from_raw_parts(start.as_ptr(), end) };
        let copy = match kept(used).split(|&byte| byte == 0).find(|it| *it == text.as_bytes()) {
            Some(copy) => copy,
            None if text.len() >= self.room.len() - used => return None,
            None => {
                // SAFETY: there is room for the text and its zero, and nothing refers to it yet.
                unsafe {
                    start
                        .add(used)
                        .copy_from_nonoverlapping(NonNull::from(text).cast(), text.len());
                    start.add(used + text.len()).write(0);
                }
                self.used.set(used + text.len() + 1);
                kept(used + text.len()).get(used..)?
            }
        };
        // SAFETY: it is a copy of a `str`.
        Some(unsafe { core::str::from_utf8_unchecked(copy) })
    }
}

type Slot = Cell<Option<Callback>>;

/// The functions of pending callbacks. The core knows each by its index here.
pub(super) struct Callbacks(NonNull<[Slot]>);

impl Callbacks {
    /// Room for `limit` of them, and one whose call waits for the core to have room.
    pub const fn bytes(limit: u32) -> usize {
        (limit as usize)
            .saturating_add(1)
            .saturating_mul(size_of::<Slot>())
            .saturating_add(align_of::<Slot>())
    }

    /// # Safety
    /// `room` outlives this.
    pub unsafe fn new(room: &mut [MaybeUninit<u8>]) -> Self {
        // SAFETY: any bytes are an uninitialized slot, and each slot is written before it is used.
        let (_, slots, _) = room.align_to_mut::<MaybeUninit<Slot>>();
        slots.iter_mut().for_each(|slot| _ = slot.write(Cell::new(None)));
        Self(NonNull::from(slots.assume_init_mut()))
    }

    fn slots(&self) -> &[Slot] {
        // SAFETY: `new` filled them in, and they outlive this.
        unsafe { self.0.as_ref() }
    }

    pub fn add(&self, callback: Callback) -> Option<u64> {
        let (index, slot) = self.slots().iter().enumerate().find(|(_, it)| it.get().is_none())?;
        slot.set(Some(callback));
        Some(index as u64)
    }

    pub fn take(&self, index: u64) -> Option<Callback> {
        self.slots().get(index as usize)?.take()
    }
}
