//! A table of live objects. An [`Id`] of a removed object, or of another device, finds nothing.

use alloc::vec::Vec;

/// Names one object of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    index: usize,
    /// Counts up from a start that differs between live devices.
    serial: u64,
}

/// Room that a table takes at first, which is enough for most short runs.
const FIRST_ROOM: usize = 8;

enum Slot<T> {
    Live(u64, T),
    /// With the slot that was vacated before it.
    Vacant(Option<usize>),
}

pub(crate) struct Table<T> {
    slots: Vec<Slot<T>>,
    last_vacated: Option<usize>,
    len: u64,
    next_serial: u64,
}

impl<T> Table<T> {
    pub fn new(first_serial: u64) -> Self {
        Self { slots: Vec::new(), last_vacated: None, len: 0, next_serial: first_serial }
    }

    #[inline]
    pub fn insert(&mut self, value: T) -> Id {
        let (index, serial) = (self.last_vacated.unwrap_or(self.slots.len()), self.next_serial);
        (self.next_serial, self.len) = (serial.wrapping_add(1), self.len + 1);
        if let Some(&Slot::Vacant(before)) = self.slots.get(index) {
            (self.slots[index], self.last_vacated) = (Slot::Live(serial, value), before);
        } else {
            self.slots.reserve(FIRST_ROOM.saturating_sub(index));
            self.slots.push(Slot::Live(serial, value));
        }
        Id { index, serial }
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        match self.slots.get(id.index)? {
            Slot::Live(serial, value) if *serial == id.serial => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        match self.slots.get_mut(id.index)? {
            Slot::Live(serial, value) if *serial == id.serial => Some(value),
            _ => None,
        }
    }

    /// Drops the object, and says whether there was one.
    pub fn remove(&mut self, id: Id) -> bool {
        let is_live = self.get(id).is_some();
        if is_live {
            self.slots[id.index] = Slot::Vacant(self.last_vacated.replace(id.index));
            self.len -= 1;
        }
        is_live
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.slots.iter().enumerate().filter_map(|(index, slot)| match *slot {
            Slot::Live(serial, _) => Some(Id { index, serial }),
            Slot::Vacant(_) => None,
        })
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().filter_map(|slot| match slot {
            Slot::Live(_, value) => Some(value),
            Slot::Vacant(_) => None,
        })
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
