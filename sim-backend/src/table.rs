//! A table holds a device's live objects. The [`Id`] of a removed object, or of another device's,
//! finds nothing.

use alloc::vec::Vec;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use slab::Slab;

/// Names one object of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    index: usize,
    /// Counts up from a start that differs between devices.
    serial: u64,
}

/// Where a new device's serials start. They also differ from those of a device that is gone, whose
/// recordings hold ranges that were checked against other resources.
pub(crate) fn new_first_serial() -> u64 {
    static DEVICES: AtomicUsize = AtomicUsize::new(0);
    (DEVICES.fetch_add(1, Relaxed) as u64).rotate_left(36)
}

/// Each object is kept with its serial, since a slab gives out an index again.
pub(crate) struct Table<T> {
    slots: Slab<(u64, T)>,
    next_serial: u64,
}

impl<T> Table<T> {
    pub fn new(first_serial: u64) -> Self {
        Self { slots: Slab::new(), next_serial: first_serial }
    }

    #[inline]
    pub fn insert(&mut self, value: T) -> Id {
        let serial = self.next_serial;
        self.next_serial = serial.wrapping_add(1);
        Id { index: self.slots.insert((serial, value)), serial }
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        self.slots.get(id.index).filter(|slot| slot.0 == id.serial).map(|slot| &slot.1)
    }

    #[inline]
    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        self.slots.get_mut(id.index).filter(|slot| slot.0 == id.serial).map(|slot| &mut slot.1)
    }

    /// Drops the object, and says whether there was one.
    pub fn remove(&mut self, id: Id) -> bool {
        self.get(id).is_some() && self.slots.try_remove(id.index).is_some()
    }

    pub fn len(&self) -> u64 {
        self.slots.len() as u64
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.slots.iter().map(|(index, &(serial, _))| Id { index, serial })
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().map(|(_, (_, value))| value)
    }
}

/// A value for each place of a table, for a part that keeps its own state of that table's objects.
/// The value outlasts its object, so the part resets it for the next.
#[derive(Default)]
pub(crate) struct Beside<T>(Vec<T>);

impl<T: Default> Beside<T> {
    #[inline]
    pub fn of(&mut self, id: Id) -> &mut T {
        if id.index >= self.0.len() {
            self.0.resize_with(id.index + 1, T::default);
        }
        &mut self.0[id.index]
    }
}
