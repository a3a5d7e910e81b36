//! Handles as plain integers, for bindings to other languages.

use crate::arena::Id;
use crate::handle::{Buffer, ContextId, Image, Kernel, Key, List, Stream};
use crate::order::event::{Event, Point};
use crate::order::gate::Gate;

/// A handle that is `N` integers. `Stream::DEFAULT` and `Event::COMPLETE` are zeros, which as any
/// other handle are stale.
pub trait Words<const N: usize>: Copy {
    /// The integers.
    fn to_words(self) -> [u32; N];

    /// The handle again. A call may panic on one whose words `to_words` never gave.
    fn from_words(words: [u32; N]) -> Self;
}

macro_rules! keys {
    ($($handle:ident),*) => {$(
        impl Words<3> for $handle {
            #[inline]
            fn to_words(self) -> [u32; 3] {
                [self.0.id.index() as u32, self.0.generation, self.0.context.0]
            }

            #[inline]
            fn from_words([index, generation, context]: [u32; 3]) -> Self {
                Self(Key { id: Id::at(index as usize), generation, context: ContextId(context) })
            }
        }
    )*};
}

keys!(Buffer, Image, Kernel, List, Stream);

impl Words<7> for Event {
    #[inline]
    fn to_words(self) -> [u32; 7] {
        let Self { point: Point { sequence, slot, stream }, stream_generation, context, timing } =
            self;
        let word = |id: Option<Id>| id.map_or(0, |id| id.index() as u32 + 1);
        let (low, high, slot) = (sequence as u32, (sequence >> 32) as u32, slot.index() as u32);
        [low, high, slot, word(stream), stream_generation, context.0, word(timing)]
    }

    #[inline]
    fn from_words([low, high, slot, stream, stream_generation, context, timing]: [u32; 7]) -> Self {
        let id = |word: u32| word.checked_sub(1).map(|index| Id::at(index as usize));
        let sequence = u64::from(high) << 32 | u64::from(low);
        let point = Point { sequence, slot: Id::at(slot as usize), stream: id(stream) };
        Self { point, stream_generation, context: ContextId(context), timing: id(timing) }
    }
}

impl Words<7> for Gate {
    #[inline]
    fn to_words(self) -> [u32; 7] {
        self.0.to_words()
    }

    #[inline]
    fn from_words(words: [u32; 7]) -> Self {
        Self(Event::from_words(words))
    }
}
