//! Three views of the streams, which let a call find those that concern it without visiting the rest.
//!
//! - *Busy* streams have entries in the log. They are listed by their last entry, newest first.
//! - *Changed* streams may be able to move on. They wait in a queue to be settled.
//! - *Ready* streams have wanted work that no gate holds. They are a heap, most urgent first.

use crate::arena::{Carver, Id, Table, table_bytes};
use crate::config::StreamDesc;
use crate::limits::Limits;

/// A stream's priority, then the sequence number of its next entry. Less is more urgent.
pub(crate) type Rank = u64;

pub(super) fn rank(priority: i8, sequence: u64) -> Rank {
    ((i32::from(priority) - StreamDesc::PRIORITIES.start()) as u64) << 59 | sequence
}

/// Where a stream's slot is in each view.
#[derive(Clone, Copy, Default)]
struct Places {
    newer: Option<Id>,
    older: Option<Id>,
    next_changed: Option<Id>,
    in_heap: Option<Id>,
}

pub(super) struct Agenda {
    places: Table<Places>,
    newest: Option<Id>,
    oldest: Option<Id>,
    first_changed: Option<Id>,
    last_changed: Option<Id>,
    heap: Table<(Rank, Id)>,
}

impl Agenda {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        let streams = limits.streams as u64;
        table_bytes::<Places>(streams) + table_bytes::<(Rank, Id)>(streams)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let (places, heap) = (carver.table(limits.streams), carver.table(limits.streams));
        Self { places, newest: None, oldest: None, first_changed: None, last_changed: None, heap }
    }

    /// Makes room for a stream slot that may be new.
    pub fn cover(&mut self, stream: Id) {
        self.places.cover(stream, Places::default());
    }

    pub fn newest(&self) -> Option<Id> {
        self.newest
    }

    pub fn older(&self, stream: Id) -> Option<Id> {
        self.places[stream].older
    }

    /// The busy streams, newest first.
    pub fn busy(&self) -> impl Iterator<Item = Id> {
        core::iter::successors(self.newest, |&stream| self.older(stream))
    }

    #[inline]
    pub fn is_any_other_busy(&self, stream: Id) -> bool {
        self.newest != self.oldest || self.newest.is_some_and(|only| only != stream)
    }

    /// Puts a stream that got an entry at the front of the busy ones.
    #[inline]
    pub fn mark_busy(&mut self, stream: Id) {
        if self.newest != Some(stream) {
            self.mark_idle(stream);
            let older = self.newest.replace(stream);
            self.places[stream].older = older;
            *older.map_or(&mut self.oldest, |older| &mut self.places[older].newer) = Some(stream);
        }
    }

    /// Takes a stream off the busy list, if it is on it.
    #[inline]
    pub fn mark_idle(&mut self, stream: Id) {
        let places = &mut self.places[stream];
        let (newer, older) = (places.newer.take(), places.older.take());
        if newer.is_some() || self.newest == Some(stream) {
            *newer.map_or(&mut self.newest, |newer| &mut self.places[newer].older) = older;
            *older.map_or(&mut self.oldest, |older| &mut self.places[older].newer) = newer;
        }
    }

    #[inline]
    pub fn mark_changed(&mut self, stream: Id) {
        if self.places[stream].next_changed.is_none() && self.last_changed != Some(stream) {
            let last = self.last_changed.replace(stream);
            *last.map_or(&mut self.first_changed, |last| &mut self.places[last].next_changed) =
                Some(stream);
        }
    }

    #[inline]
    pub fn has_changed(&self) -> bool {
        self.first_changed.is_some()
    }

    #[inline]
    pub fn take_changed(&mut self) -> Option<Id> {
        let stream = self.first_changed?;
        self.first_changed = self.places[stream].next_changed.take();
        self.last_changed = self.first_changed.and(self.last_changed);
        Some(stream)
    }

    /// The ready streams. The `n`th most urgent is among the first `2^n - 1`.
    #[inline]
    pub fn ready(&self) -> &[(Rank, Id)] {
        &self.heap
    }

    /// Makes a stream ready with this rank, or not ready.
    #[inline]
    pub fn set_rank(&mut self, stream: Id, rank: Option<Rank>) {
        let (at, item) = match (self.places[stream].in_heap.take(), rank) {
            (Some(at), Some(rank)) => (at, (rank, stream)),
            (None, Some(rank)) => (self.heap.push((rank, stream)), (rank, stream)),
            (Some(at), None) => match self.heap.pop() {
                Some(last) if last.1 != stream => (at, last),
                _ => return,
            },
            (None, None) => return,
        };
        self.sift(at.index(), item);
    }

    /// Moves the hole at `at` up or down the heap until `item` fits into it.
    fn sift(&mut self, mut at: usize, item: (Rank, Id)) {
        loop {
            let rank = |at: usize| self.heap.get(at).map_or(Rank::MAX, |item| item.0);
            let child = 2 * at + 1 + usize::from(rank(2 * at + 2) < rank(2 * at + 1));
            let next = match at.checked_sub(1).map(|at| at / 2) {
                Some(parent) if item.0 < rank(parent) => parent,
                _ if rank(child) < item.0 => child,
                _ => at,
            };
            let moved = if next == at { item } else { self.heap[Id::at(next)] };
            self.heap[Id::at(at)] = moved;
            self.places[moved.1].in_heap = Some(Id::at(at));
            if core::mem::replace(&mut at, next) == next {
                return;
            }
        }
    }
}
