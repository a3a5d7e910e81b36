//! How a [`Context`](super::Context) reaches its state, so that each call is written once.

use crate::arena::Settled;
use crate::backend::Backend;
use crate::device::Engine;

/// A way to reach the state of a context. Write `Context<B, impl Reach<B>>` to accept any.
pub trait Reach<B: Backend>: sealed::Reach<B> {}

impl<B: Backend, R: sealed::Reach<B>> Reach<B> for R {}

pub(crate) mod sealed {
    use super::{Backend, Engine};

    pub trait Reach<B: Backend> {
        /// Takes one step, which never blocks.
        fn with<T>(&mut self, step: impl FnOnce(&mut Engine<B>) -> T) -> T;

        fn peek<T>(&self, look: impl FnOnce(&Engine<B>) -> T) -> T;
    }
}

/// The state of a context that has one owner.
pub struct Exclusive<B: Backend>(pub(crate) Settled<Engine<B>>);

impl<B: Backend> sealed::Reach<B> for Exclusive<B> {
    #[inline(always)]
    fn with<T>(&mut self, step: impl FnOnce(&mut Engine<B>) -> T) -> T {
        step(&mut self.0)
    }

    #[inline(always)]
    fn peek<T>(&self, look: impl FnOnce(&Engine<B>) -> T) -> T {
        look(&self.0)
    }
}
