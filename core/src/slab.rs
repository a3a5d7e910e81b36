//! Tables whose slots are used again: [`Slab`] with generations, and [`Rows`] of run-time width.

use crate::arena::{Carver, Id, Table, broken_invariant, table_bytes};
use core::ops::{Index, IndexMut};

/// A slot that reaches this generation is never used again, so no old handle can match it.
const LAST_GENERATION: u32 = u32::MAX;

// A plain tag is cheaper to test than one that hides in a field, but takes more room.
#[cfg_attr(target_pointer_width = "64", repr(u8))]
enum State<T> {
    Live(T),
    Vacant { next: Option<Id> },
}

struct Cell<T> {
    generation: u32,
    state: State<T>,
}

/// Values addressed by [`Id`], where a generation tells each use of a slot from the last.
pub(crate) struct Slab<T> {
    cells: Table<Cell<T>>,
    vacant: Option<Id>,
    live: u32,
    /// How many values were ever removed. It wraps.
    removed: u32,
}

impl<T> Slab<T> {
    #[inline(always)]
    pub const fn arena_bytes(capacity: u32) -> u64 {
        table_bytes::<Cell<T>>(capacity as u64)
    }

    pub fn new(carver: &mut Carver, capacity: u32) -> Self {
        Self { cells: carver.table(capacity), vacant: None, live: 0, removed: 0 }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.vacant.is_none() && self.cells.is_full()
    }

    pub fn live(&self) -> u32 {
        self.live
    }

    pub fn capacity(&self) -> u32 {
        self.cells.capacity()
    }

    /// A wrapping count of removals.
    #[inline]
    pub fn removals(&self) -> u32 {
        self.removed
    }

    /// A wrapping count of insertions and removals.
    #[inline]
    pub fn turnover(&self) -> u32 {
        self.removed.wrapping_mul(2).wrapping_add(self.live)
    }

    /// How many values are live, and the most that ever were at once.
    pub fn live_and_peak(&self) -> (u32, u32) {
        (self.live, self.cells.len() as u32)
    }

    /// Stores a value in a slab that is not full.
    #[inline]
    pub fn insert(&mut self, value: T) -> Id {
        self.live += 1;
        let Some(id) = self.vacant else {
            return self.cells.push(Cell { generation: 0, state: State::Live(value) });
        };
        let cell = &mut self.cells[id];
        let State::Vacant { next } = cell.state else { broken_invariant() };
        self.vacant = next;
        cell.state = State::Live(value);
        id
    }

    #[inline]
    pub fn remove(&mut self, id: Id) -> T {
        self.expire(id);
        let cell = &mut self.cells[id];
        let vacant = State::Vacant { next: self.vacant };
        let State::Live(value) = core::mem::replace(&mut cell.state, vacant) else {
            broken_invariant()
        };
        if cell.generation != LAST_GENERATION {
            self.vacant = Some(id);
        }
        (self.live, self.removed) = (self.live - 1, self.removed.wrapping_add(1));
        value
    }

    /// Makes every handle to a value stale, and keeps the value.
    #[inline]
    pub fn expire(&mut self, id: Id) {
        let generation = &mut self.cells[id].generation;
        *generation = generation.saturating_add(1);
    }

    /// Whether a new handle to an expired value could later be made stale in turn.
    pub fn can_reissue(&self, id: Id) -> bool {
        self.generation(id) != LAST_GENERATION
    }

    #[inline]
    pub fn generation(&self, id: Id) -> u32 {
        self.cells[id].generation
    }

    #[inline]
    pub fn find(&self, id: Id) -> Option<&T> {
        match &self.cells.find(id)?.state {
            State::Live(value) => Some(value),
            State::Vacant { .. } => None,
        }
    }

    /// The value at `id`, if it is still in that generation.
    #[inline]
    pub fn find_current(&self, id: Id, generation: u32) -> Option<&T> {
        match self.cells.find(id)? {
            Cell { state: State::Live(value), generation: current } if *current == generation => {
                Some(value)
            }
            _ => None,
        }
    }

    /// Every slot that was ever used, live or not.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<T> {
        self.cells.ids()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        self.ids().filter_map(|id| Some((id, self.find(id)?)))
    }

    /// Takes out the value in the highest live slot, for teardown.
    pub fn pop(&mut self) -> Option<T> {
        self.vacant = None;
        loop {
            if let State::Live(value) = self.cells.pop()?.state {
                self.live -= 1;
                return Some(value);
            }
        }
    }
}

impl<T> Index<Id> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Id) -> &T {
        self.find(id).unwrap_or_else(|| broken_invariant())
    }
}

impl<T> IndexMut<Id> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut T {
        match &mut self.cells[id].state {
            State::Live(value) => value,
            State::Vacant { .. } => broken_invariant(),
        }
    }
}

/// One row of `width` values for each slot of another table.
pub(crate) struct Rows<T> {
    values: Table<T>,
    width: u32,
}

impl<T: Copy> Rows<T> {
    #[inline(always)]
    pub const fn arena_bytes(rows: u32, width: u32) -> u64 {
        table_bytes::<T>(rows as u64 * width as u64)
    }

    pub fn new(carver: &mut Carver, rows: u32, width: u32) -> Self {
        Self { values: carver.table(rows.saturating_mul(width)), width }
    }

    pub fn width(&self) -> usize {
        self.width as usize
    }

    /// Makes the row of `id` exist. Rows come into use in order.
    pub fn cover(&mut self, id: Id, blank: T) {
        if self.values.len() == id.index() * self.width() {
            self.values.extend_with(self.width, blank);
        }
    }

    /// The first `len` values of a row.
    #[inline]
    pub fn row(&self, id: Id, len: usize) -> &[T] {
        let start = id.index() * self.width();
        self.values.get(start..start + len).unwrap_or_else(|| broken_invariant())
    }

    #[inline]
    pub fn row_mut(&mut self, id: Id, len: usize) -> &mut [T] {
        let start = id.index() * self.width();
        self.values.get_mut(start..start + len).unwrap_or_else(|| broken_invariant())
    }

    /// Overwrites the front of a row.
    #[inline]
    pub fn set(&mut self, id: Id, values: &[T]) {
        self.row_mut(id, values.len()).iter_mut().zip(values).for_each(|(to, from)| *to = *from);
    }

    pub fn copy_row(&mut self, from: Id, to: Id) {
        let (from, to) = (from.index() * self.width(), to.index() * self.width());
        for column in 0..self.width() {
            self.values[Id::at(to + column)] = self.values[Id::at(from + column)];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arena::settle_for_test;

    #[test]
    fn a_reused_slot_does_not_answer_to_its_old_generation() {
        let mut slab = settle_for_test(Slab::<u8>::arena_bytes(1), |carver| Slab::new(carver, 1));
        let id = slab.insert(1);
        let old = slab.generation(id);
        assert_eq!(slab.remove(id), 1);
        assert_eq!(slab.insert(2), id);
        assert_eq!(slab.find_current(id, old), None);
        assert_eq!(slab.find_current(id, slab.generation(id)), Some(&2));
    }

    #[test]
    fn a_slot_whose_generation_would_wrap_is_retired() {
        let mut slab = settle_for_test(Slab::<u8>::arena_bytes(1), |carver| Slab::new(carver, 1));
        let id = slab.insert(1);
        slab.cells[id].generation = LAST_GENERATION - 1;
        slab.expire(id);
        assert!(!slab.can_reissue(id));
        slab.remove(id);
        assert!(slab.is_full());
        assert_eq!(slab.live(), 0);
    }
}
