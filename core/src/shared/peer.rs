//! Copies between shared contexts, which a notification on the source finishes.

use super::{Lock, Locked, Owned, Shared};
use crate::backend::Backend;
use crate::command::BufferSlice;
use crate::context::{On, Passage};
use crate::error::Result;
use crate::handle::Stream;
use crate::order::event::Event;
use alloc::sync::Arc;
use core::ops::Deref;

impl<B: Backend, L: Lock> On<'_, B, Locked<'_, B, L>> {
    /// Like [`Self::copy_to_peer`], to a stream of the shared context behind an `Arc` or a static
    /// reference. Gives that context's event for the end of the copy.
    ///
    /// A notification on this stream finishes the copy, so this context needs a progress thread or a
    /// wait. If this context is dropped first, the destination stream fails.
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
        let upload = Arc::new(Owned::new(peer.clone(), passage.upload));
        let kept = (Arc::clone(&upload), Owned::new(peer.clone(), passage.gate));
        let peer_of_callback = peer.clone();
        self.notify_with(move |source, status| {
            // An error fails the gate, and so reaches the destination's event.
            _ = passage.cross(source, &mut peer_of_callback.context(), status);
            drop(kept);
        })
        .inspect_err(|_| _ = self.free(passage.readback))?;
        passage.enqueue_arrival(&mut destination.on(stream), to)
    }
}
