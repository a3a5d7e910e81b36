//! Copies between shared contexts, which a notification on the source finishes.

use super::owned::sealed;
use super::{Lock, Locked, Owned, Owner, Shared};
use crate::backend::Backend;
use crate::command::BufferSlice;
use crate::context::{On, Passage};
use crate::error::Result;
use crate::handle::Stream;
use crate::order::event::Event;
use alloc::sync::{Arc, Weak};
use core::any::Any;
use core::ops::Deref;

/// The way to a destination. It does not keep one behind an `Arc` alive, or two contexts that send to
/// each other would own each other.
enum Link<D: Deref> {
    /// `D` is `Arc<D::Target>`.
    Weak(Weak<D::Target>),
    Other(D),
}

#[allow(unsafe_code)]
// SAFETY: a `Weak` is `Send` and `Sync` exactly when its `Arc` is, and that is `D`.
unsafe impl<D: Deref + Send> Send for Link<D> {}
#[allow(unsafe_code)]
// SAFETY: as above.
unsafe impl<D: Deref + Sync> Sync for Link<D> {}

impl<D: Deref + Clone + 'static> Link<D> {
    fn to(peer: &D) -> Self {
        let arc = (peer as &dyn Any).downcast_ref::<Arc<D::Target>>();
        arc.map_or_else(|| Self::Other(peer.clone()), |arc| Self::Weak(Arc::downgrade(arc)))
    }

    /// `None` once the destination is dropped.
    fn peer(&self) -> Option<D> {
        match self {
            Self::Weak(weak) => (&weak.upgrade()? as &dyn Any).downcast_ref().cloned(),
            Self::Other(peer) => Some(peer.clone()),
        }
    }
}

impl<D: Owner + Deref + Clone + 'static> Owner for Link<D> {}

impl<D: Owner + Deref + Clone + 'static> sealed::Owner for Link<D> {
    fn release(&self, handle: impl sealed::Handle) {
        self.peer().inspect(|peer| peer.release(handle));
    }
}

impl<B: Backend, L: Lock> On<'_, B, Locked<'_, B, L>> {
    /// Like [`Self::copy_to_peer`], to a stream of the shared context behind an `Arc` or a static
    /// reference. Returns that context's event for the end of the copy.
    ///
    /// A notification on this stream finishes the copy, so this context needs a progress thread or a
    /// wait. If this context is dropped first, the destination stream fails. The copy does not keep
    /// a destination behind an `Arc` alive.
    ///
    /// # Errors
    /// As for [`Self::copy_to_peer`] and [`Self::notify`].
    #[track_caller]
    pub fn send_to_peer<P: Backend, M: Lock>(
        &mut self,
        from: impl Into<BufferSlice>,
        peer: impl Deref<Target = Shared<P, M>> + Clone + Send + Sync + 'static,
        stream: Stream,
        to: impl Into<BufferSlice>,
    ) -> Result<Event> {
        let (to, destination) = (to.into(), &mut peer.context());
        let passage = Passage::open(self, from.into(), destination, to)?;
        // The notification may run before or after the destination's side is enqueued.
        let upload = Arc::new(Owned::new(Link::to(&peer), passage.upload));
        let kept = (Arc::clone(&upload), Owned::new(Link::to(&peer), passage.gate));
        let link = Link::to(&peer);
        self.notify_with(move |source, status| {
            // An error fails the gate, and so reaches the destination's event.
            _ = match link.peer() {
                Some(peer) => passage.cross(source, &mut peer.context(), status),
                None => source.free(passage.readback),
            };
            drop(kept);
        })
        .inspect_err(|_| _ = self.free(passage.readback))?;
        passage.enqueue_arrival(&mut destination.on(stream), to)
    }
}
