//! Commands that a thread gathers on its own, with no lock and no context.
//!
//! A dispatch lies in the slots as its bindings, then its push constants, then its header. An array
//! lies as its elements and then their count. A command that does not fit leaves no slot behind.

use super::dispatch::Header;
use super::{Binding, BufferSlice, Dispatch, DispatchRef, Given, Request, Transfer};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::Slot;
use crate::limits::{MAX_BINDINGS, MAX_PUSH_BYTES};

const PUSH_BYTES_PER_SLOT: usize = 64;

/// Room for part of a command in a [`CommandList`].
///
/// A fill or copy takes one slot. A dispatch takes one, one more for each binding, address and
/// element of an array, and one for each 64 bytes of push constants.
#[derive(Clone, Copy, Debug)]
pub struct CommandSlot(Part);

impl CommandSlot {
    /// What to fill new storage with.
    pub const EMPTY: Self = Self(Part::Push { len: 0, bytes: [0; PUSH_BYTES_PER_SLOT] });

    pub(super) fn element(&self) -> Option<Binding> {
        if let Part::Element(element) = self.0 { Some(element) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
enum Part {
    Binding(Slot, Binding),
    Element(Binding),
    Array(Slot, usize),
    Push { len: u8, bytes: [u8; PUSH_BYTES_PER_SLOT] },
    Dispatch(Header<'static>),
    Transfer(Transfer),
}

#[derive(Debug)]
enum Storage<'a> {
    Lent {
        slots: &'a mut [CommandSlot],
        used: usize,
    },
    #[cfg(feature = "alloc")]
    Heap(alloc::vec::Vec<CommandSlot>),
}

/// Commands that are gathered without a context, so that threads can each fill one with no lock.
///
/// It is an [`Operation`](crate::Operation), whose commands are checked as they are recorded. It
/// copies push constants, and keeps the caller's storage borrowed:
///
/// ```
/// # use tidegate_core::*;
/// let mut slots = [CommandSlot::EMPTY; 8];
/// let list = {
///     CommandList::new_in(&mut slots)
/// };
/// ```
/// ```compile_fail,E0597
/// # use tidegate_core::*;
/// let list = {
///     let mut slots = [CommandSlot::EMPTY; 8];
///     CommandList::new_in(&mut slots)
/// };
/// ```
#[derive(Debug)]
pub struct CommandList<'a> {
    storage: Storage<'a>,
    commands: u32,
}

#[cfg(feature = "alloc")]
impl CommandList<'static> {
    /// An empty list that grows on the heap.
    pub const fn new() -> Self {
        Self { storage: Storage::Heap(alloc::vec::Vec::new()), commands: 0 }
    }
}

#[cfg(feature = "alloc")]
impl Default for CommandList<'static> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> CommandList<'a> {
    /// An empty list in the caller's storage.
    pub const fn new_in(slots: &'a mut [CommandSlot]) -> Self {
        Self { storage: Storage::Lent { slots, used: 0 }, commands: 0 }
    }

    /// Adds a dispatch, and returns its index among the list's commands.
    ///
    /// # Errors
    /// `Full` if the storage has no room; `TooLarge` for more bindings or push constants than any
    /// context takes.
    pub fn dispatch<const N: usize>(&mut self, dispatch: &Dispatch<'_, N>) -> Result<u32> {
        let DispatchRef { header, bindings } = dispatch.erased();
        Error::check_limit("bindings", bindings.len() as u64, MAX_BINDINGS as u64)?;
        Error::check_limit("push_bytes", header.push.len() as u64, MAX_PUSH_BYTES as u64)?;
        let push = header.push.chunks(PUSH_BYTES_PER_SLOT).map(|chunk| {
            let mut bytes = [0; PUSH_BYTES_PER_SLOT];
            bytes.iter_mut().zip(chunk).for_each(|(to, from)| *to = *from);
            Part::Push { len: chunk.len() as u8, bytes }
        });
        let parts = |(slot, given): &(Slot, Given<'_>)| match *given {
            Given::One(binding) => (0, Part::Binding(*slot, binding)),
            _ => (given.len(), Part::Array(*slot, given.len())),
        };
        let count = bindings.iter().map(|it| parts(it).0 + 1).sum::<usize>() + push.len() + 1;
        let bindings = bindings.iter().flat_map(|it| {
            let (elements, last) = parts(it);
            it.1.elements().take(elements).map(Part::Element).chain([last])
        });
        self.add(count, bindings.chain(push).chain([Part::Dispatch(header.with_push(&[]))]))
    }

    /// Adds a fill or a copy of any kind, and returns its index.
    ///
    /// # Errors
    /// `Full` if the storage has no room.
    pub fn transfer(&mut self, transfer: Transfer) -> Result<u32> {
        self.add(1, [Part::Transfer(transfer)].into_iter())
    }

    /// Adds [`Transfer::fill`].
    ///
    /// # Errors
    /// As for [`Self::transfer`].
    pub fn fill(&mut self, range: impl Into<BufferSlice>, value: u32) -> Result<u32> {
        self.transfer(Transfer::fill(range, value))
    }

    /// Adds [`Transfer::copy`].
    ///
    /// # Errors
    /// As for [`Self::transfer`].
    pub fn copy(
        &mut self,
        from: impl Into<BufferSlice>,
        to: impl Into<BufferSlice>,
    ) -> Result<u32> {
        self.transfer(Transfer::copy(from, to))
    }

    /// The number of commands.
    pub const fn len(&self) -> u32 {
        self.commands
    }

    /// Whether there are no commands.
    pub const fn is_empty(&self) -> bool {
        self.commands == 0
    }

    /// Forgets the commands, and keeps the storage.
    pub fn clear(&mut self) {
        self.commands = 0;
        match &mut self.storage {
            Storage::Lent { used, .. } => *used = 0,
            #[cfg(feature = "alloc")]
            Storage::Heap(slots) => slots.clear(),
        }
    }

    fn add(&mut self, count: usize, parts: impl Iterator<Item = Part>) -> Result<u32> {
        let parts = parts.map(CommandSlot);
        match &mut self.storage {
            Storage::Lent { slots, used } => {
                let template = "the command list has {allowed} slots, but {asked} are needed";
                let full = Error::new(ErrorKind::Full, template)
                    .with_amounts((*used + count) as u64, slots.len() as u64);
                let free = slots.get_mut(*used..*used + count).ok_or(full)?;
                free.iter_mut().zip(parts).for_each(|(slot, part)| *slot = part);
                *used += count;
            }
            #[cfg(feature = "alloc")]
            Storage::Heap(slots) => slots.extend(parts),
        }
        self.commands += 1;
        Ok(self.commands - 1)
    }

    fn slots(&self) -> &[CommandSlot] {
        match &self.storage {
            Storage::Lent { slots, used } => slots.get(..*used).unwrap_or_default(),
            #[cfg(feature = "alloc")]
            Storage::Heap(slots) => slots,
        }
    }

    /// Hands over the commands in order, up to the first error.
    pub(crate) fn try_for_each(
        &self,
        mut take: impl FnMut(Request<'_>) -> Result<()>,
    ) -> Result<()> {
        // `dispatch` has refused what would not fit in these.
        let mut bindings = heapless::Vec::<_, MAX_BINDINGS>::new();
        let mut push = heapless::Vec::<_, MAX_PUSH_BYTES>::new();
        for (at, CommandSlot(part)) in self.slots().iter().enumerate() {
            match part {
                Part::Binding(slot, binding) => _ = bindings.push((*slot, Given::One(*binding))),
                Part::Element(_) => {}
                Part::Array(slot, len) => {
                    let elements = self.slots().get(at - len..at).unwrap_or_default();
                    _ = bindings.push((*slot, Given::Slots(elements)));
                }
                Part::Push { len, bytes } => {
                    _ = push.extend_from_slice(bytes.get(..(*len).into()).unwrap_or_default());
                }
                Part::Dispatch(header) => {
                    let header = &header.with_push(&push);
                    take(Request::Dispatch(DispatchRef { header, bindings: &bindings }))?;
                    bindings.clear();
                    push.clear();
                }
                Part::Transfer(transfer) => take(Request::Transfer(transfer))?,
            }
        }
        Ok(())
    }
}
