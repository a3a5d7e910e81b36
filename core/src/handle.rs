//! The `Copy` values that name a context's objects. A stale or foreign one is always an error.

use crate::arena::Id;
use crate::error::{Error, ErrorKind, Result};
use crate::slab::Slab;
use core::fmt;
use core::sync::atomic::{AtomicU32, Ordering};

/// Identifies one context among those of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(pub(crate) u32);

impl ContextId {
    /// Marks the values that every context accepts.
    pub(crate) const ANY: Self = Self(0);

    /// An id that no context has had. An arena's address would not do: it is used again.
    pub(crate) fn unique() -> Result<Self> {
        static LAST: AtomicU32 = AtomicU32::new(0);
        Self::after(&LAST).ok_or(Error::new(ErrorKind::Full, "every context id has been used"))
    }

    /// Ids never wrap: only they keep another context's buffer from naming an image or staging here.
    fn after(last: &AtomicU32) -> Option<Self> {
        let next = |last: u32| last.checked_add(1);
        #[cfg(target_has_atomic = "32")]
        return next(last.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next).ok()?).map(Self);
        #[cfg(not(target_has_atomic = "32"))]
        {
            let take = || {
                next(last.load(Ordering::Relaxed)).inspect(|&id| last.store(id, Ordering::Relaxed))
            };
            #[cfg(feature = "critical-section")]
            let take = || critical_section::with(|_| take());
            take().map(Self)
        }
    }

    #[inline]
    pub(crate) fn key<T>(self, slab: &Slab<T>, id: Id) -> Key {
        Key { id, generation: slab.generation(id), context: self }
    }

    /// The value that `key` names; `what` is its kind, for the error.
    #[inline]
    pub(crate) fn resolve<'a, T>(
        self,
        slab: &'a Slab<T>,
        key: Key,
        what: &'static str,
    ) -> Result<&'a T> {
        self.find(slab, key).ok_or_else(|| self.refusal(key.context, what))
    }

    #[inline]
    pub(crate) fn find<T>(self, slab: &Slab<T>, key: Key) -> Option<&T> {
        if key.context == self { slab.find_current(key.id, key.generation) } else { None }
    }

    #[cold]
    pub(crate) fn refusal(self, owner: Self, what: &'static str) -> Error {
        let template = if owner == self {
            "this {name} no longer exists"
        } else {
            "this {name} belongs to another context"
        };
        Error::new(ErrorKind::StaleHandle, template).with_name(what)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub id: Id,
    pub generation: u32,
    pub context: ContextId,
}

/// Leaves the context out, so that a seeded run prints the same every time.
impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}v{}", self.id.index(), self.generation)
    }
}

/// A buffer in device, upload or readback memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Buffer(pub(crate) Key);

/// A 1-D, 2-D or 3-D image, which may have layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Image(pub(crate) Key);

/// A compiled kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Kernel(pub(crate) Key);

/// A recorded list of commands that can be replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct List(pub(crate) Key);

/// A sequence of work whose results equal running it in the order it was enqueued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Stream(pub(crate) Key);

impl Stream {
    /// The stream that every context has. Work on it waits for earlier work on blocking streams,
    /// and they wait for it.
    pub const DEFAULT: Self = Self(Key { id: Id::FIRST, generation: 0, context: ContextId::ANY });

    /// A small number that no other live stream of the context has; 0 for the default stream.
    pub const fn number(self) -> u32 {
        self.0.id.index() as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_ids_run_out_and_never_repeat() {
        let last = AtomicU32::new(u32::MAX - 1);
        let ids = [(); 3].map(|()| ContextId::after(&last));
        assert_eq!(ids, [Some(ContextId(u32::MAX)), None, None]);
    }
}
