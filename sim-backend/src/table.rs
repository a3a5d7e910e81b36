//! A table of live objects. An [`Id`] of a removed object, or of another device, finds nothing.

use alloc::vec::Vec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Id {
    index: usize,
    /// Counts up from a start that differs between live devices.
    serial: u64,
}

pub(crate) struct Table<T> {
    slots: Vec<Option<(u64, T)>>,
    vacant: Vec<usize>,
    next_serial: u64,
}

impl<T> Table<T> {
    pub fn new(first_serial: u64) -> Self {
        Self { slots: Vec::new(), vacant: Vec::new(), next_serial: first_serial }
    }

    pub fn insert(&mut self, value: T) -> Id {
        let serial = self.next_serial;
        self.next_serial = serial.wrapping_add(1);
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[index] = Some((serial, value));
        Id { index, serial }
    }

    pub fn get(&self, id: Id) -> Option<&T> {
        let (serial, value) = self.slots.get(id.index)?.as_ref()?;
        (*serial == id.serial).then_some(value)
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        let (serial, value) = self.slots.get_mut(id.index)?.as_mut()?;
        (*serial == id.serial).then_some(value)
    }

    pub fn remove(&mut self, id: Id) -> Option<T> {
        let (_, value) = self.slots.get_mut(id.index)?.take_if(|slot| slot.0 == id.serial)?;
        self.vacant.push(id.index);
        Some(value)
    }

    pub fn len(&self) -> u64 {
        (self.slots.len() - self.vacant.len()) as u64
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().flatten().map(|(_, value)| value)
    }
}
