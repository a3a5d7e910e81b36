//! Handles that release their object when they are dropped. Releasing never blocks or fails.

use super::{Lock, Shared};
use crate::backend::Backend;
use crate::context::{Context, Reach};
use crate::engine::ReadEvent;
use crate::error::Result;
use crate::handle::{Buffer, Image, Kernel, List, Stream};
use crate::order::gate::Gate;
use core::ops::Deref;

/// What can be [`Owned`]: a buffer, image, kernel, list, stream, read event or gate.
pub trait Handle: sealed::Handle {}

/// A pointer to a [`Shared`], such as a reference or an `Arc`.
pub trait Owner: sealed::Owner {}

pub(super) mod sealed {
    use super::{Backend, Context, Reach, Result};

    pub trait Handle: Copy {
        fn release<B: Backend>(self, context: &mut Context<B, impl Reach<B>>) -> Result<()>;
    }

    pub trait Owner {
        fn release(&self, handle: impl Handle);
    }
}

macro_rules! handles {
    ($($handle:ty: $release:ident($($argument:expr)?);)*) => {$(
        impl Handle for $handle {}

        impl sealed::Handle for $handle {
            fn release<B: Backend>(self, context: &mut Context<B, impl Reach<B>>) -> Result<()> {
                context.$release(self, $($argument)?)
            }
        }
    )*};
}

handles! {
    Buffer: free();
    Image: free_image();
    Kernel: destroy_kernel();
    List: destroy_list();
    Stream: destroy_stream();
    ReadEvent: discard();
    Gate: fail_gate(Gate::ABANDONED);
}

impl<B: Backend, L: Lock, P: Deref<Target = Shared<B, L>>> Owner for P {}

impl<B: Backend, L: Lock, P: Deref<Target = Shared<B, L>>> sealed::Owner for P {
    fn release(&self, handle: impl sealed::Handle) {
        // The only error is for an object that the program has released already.
        _ = handle.release(&mut self.context());
    }
}

/// A handle that frees, destroys or discards its object when it is dropped; `*owned` is the handle.
///
/// Work that uses the object still completes. A gate that is still closed is failed with
/// [`Gate::ABANDONED`], so that nothing waits for it for ever.
///
/// With a reference as its owner it cannot outlive the context:
///
/// ```
/// # use tidegate_core::*;
/// fn outlive<B: Backend>(shared: Shared<B>, buffer: Buffer) {
///     let owned = Owned::new(&shared, buffer);
///     drop(owned);
///     drop(shared);
/// }
/// ```
/// ```compile_fail,E0505
/// # use tidegate_core::*;
/// fn outlive<B: Backend>(shared: Shared<B>, buffer: Buffer) {
///     let owned = Owned::new(&shared, buffer);
///     drop(shared);
/// }
/// ```
#[derive(Debug)]
#[must_use = "the object is released when this is dropped"]
pub struct Owned<T: Handle, P: Owner> {
    handle: T,
    owner: Option<P>,
}

impl<T: Handle, P: Owner> Owned<T, P> {
    /// Takes charge of a handle of the context that `owner` points to.
    pub fn new(owner: P, handle: T) -> Self {
        Self { handle, owner: Some(owner) }
    }

    /// Gives the handle back without releasing its object.
    pub fn into_inner(mut self) -> T {
        self.owner = None;
        self.handle
    }
}

impl<T: Handle, P: Owner> Deref for Owned<T, P> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.handle
    }
}

impl<T: Handle, P: Owner> Drop for Owned<T, P> {
    fn drop(&mut self) {
        if let Some(owner) = &self.owner {
            owner.release(self.handle);
        }
    }
}
