//! Buffers and images, and the device memory behind them.
//!
//! [`Memory`] owns every resource, and counts the pending commands that use it. It never looks at
//! fences: when it finds no room it says so, and the engine decides whether to retire work.

mod allocator;
mod blocks;
mod bulk;
mod create;
mod host;
pub(crate) mod mapping;
pub(crate) mod mark;
pub(crate) mod resource;
mod selection;
pub(crate) mod staging;
mod state;
mod usage;

pub(crate) use allocator::align_up;
pub use blocks::MemoryUse;
pub(crate) use create::Unbound;

use crate::arena::{Carver, Id};
use crate::backend::{Abilities, Backend};
use crate::command::BufferSlice;
use crate::error::{Error, Result};
use crate::handle::{ContextId, Key};
use crate::kernel::Access;
use crate::limits::Limits;
use crate::order::log::{Log, Use};
use crate::pool::queue::Ticket;
use crate::slab::Slab;
use blocks::Blocks;
use mark::{Mark, Marks};
use resource::{Resource, Role};
use staging::Staging;
use state::{BufferState, Contents};

/// How many freed buffers are remembered, for an allocation in stream order to take over.
const RECENTLY_FREED: usize = 8;

pub(crate) struct Memory<B: Backend> {
    context: ContextId,
    resources: Slab<Resource<B>>,
    blocks: Blocks<B>,
    staging: Staging,
    /// The program's buffers and images, freed or not, and the most that there were.
    count: u32,
    peak_count: u32,
    /// How many of them are freed and still in use, and the last of those.
    freed: u32,
    recently_freed: [Option<Id>; RECENTLY_FREED],
}

impl<B: Backend> Memory<B> {
    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        Slab::<Resource<B>>::arena_bytes(limits.resources()) + Blocks::<B>::arena_bytes(limits)
    }

    pub fn new(carver: &mut Carver, limits: &Limits, context: ContextId) -> Self {
        Self {
            context,
            resources: Slab::new(carver, limits.resources()),
            blocks: Blocks::new(carver, limits),
            staging: Staging::default(),
            count: 0,
            peak_count: 0,
            freed: 0,
            recently_freed: [None; _],
        }
    }

    /// The resource that a handle names; `what` is its kind, for the error.
    #[inline]
    pub fn get(&self, key: Key, what: &'static str) -> Result<&Resource<B>> {
        self.context.resolve(&self.resources, key, what)
    }

    #[inline]
    pub fn find(&self, key: Key) -> Option<&Resource<B>> {
        self.context.find(&self.resources, key)
    }

    /// The error for a handle that [`Self::find`] does not find.
    pub fn refusal(&self, key: Key, what: &'static str) -> Error {
        self.context.refusal(key.context, what)
    }

    #[inline]
    pub fn key(&self, id: Id) -> Key {
        self.context.key(&self.resources, id)
    }

    /// Whether the resource at `id` is live, and already was at `sequence`.
    pub fn is_same_since(&self, id: Id, sequence: u64) -> bool {
        let resource = self.resources.find(id);
        resource.is_some_and(|resource| !resource.state.is_freed() && resource.born <= sequence)
    }

    #[inline]
    pub fn check_slice(&self, slice: BufferSlice, access: Access) -> Result<Use> {
        let resource = self.get(slice.buffer.0, "buffer")?;
        if access != Access::Read && !resource.is_writable() {
            return Err(Error::invalid("the buffer is read-only"));
        }
        Ok(Use::new(slice.buffer.0.id, slice.within(resource.bytes)?, access))
    }

    /// Whether another stream may use a resource in conflict with `access`, and must be followed.
    #[inline]
    pub fn is_contested(&self, id: Id, stream: Id, access: Access, orders_all: bool) -> bool {
        let Resource { state, usage, .. } = &self.resources[id];
        (orders_all || matches!(state, BufferState::TakenOver(_)))
            && usage.is_contested(stream, access)
    }

    /// Counts the claims of an entry that is enqueued. Returns whether any of its resources has
    /// yet to be set to zero.
    #[cfg_attr(target_pointer_width = "64", inline(always))]
    pub fn add_claims(&mut self, log: &Log, stream: Id, entry: Id) -> bool {
        let resources = &mut self.resources;
        log.visit_claims(entry, move |id, used| {
            let resource = &mut resources[id];
            resource.usage.add(stream, used.access);
            !matches!(resource.state.contents(), Contents::Ready)
        })
    }

    /// Ends the claims of an entry that `ran` or was dropped, and releases the freed resources
    /// whose last use it was.
    #[inline]
    pub fn remove_claims(&mut self, backend: &mut B, log: &Log, stream: Id, entry: Id, ran: bool) {
        let may_have_zeroed = log[entry].touches_new && ran;
        log.visit_claims(entry, move |id, used| {
            let resource = &mut self.resources[id];
            resource.usage.remove(stream, used.access);
            if may_have_zeroed && matches!(resource.state.contents(), Contents::Zeroing(_)) {
                resource.state.finish_zeroing();
            }
            if resource.can_be_released() {
                self.release(backend, id);
            }
            false
        });
    }

    pub fn is_fresh(&self, id: Id) -> bool {
        self.resources[id].state.contents() == Contents::Fresh
    }

    /// The submit that sets a new resource to zero, until a command that follows it has retired.
    pub fn zeroed_by(&self, id: Id) -> Option<Ticket> {
        let Contents::Zeroing(ticket) = self.resources[id].state.contents() else { return None };
        Some(ticket)
    }

    pub fn start_zeroing(&mut self, id: Id, ticket: Ticket) {
        self.resources[id].state.start_zeroing(ticket);
    }

    /// Makes the resources of an entry fresh again, if the `refused` submit was to set them to zero.
    #[cold]
    pub fn cancel_zeroing(&mut self, log: &Log, entry: Id, refused: Ticket) {
        log.visit_claims(entry, |id, _| {
            if self.zeroed_by(id) == Some(refused) {
                self.resources[id].state.cancel_zeroing();
            }
            false
        });
    }

    /// Makes the handles to a resource stale. It is released now, or else by its last command.
    #[inline]
    pub fn free(&mut self, backend: &mut B, id: Id) {
        self.resources.expire(id);
        let resource = &mut self.resources[id];
        resource.state.free();
        match resource.role {
            Role::Staging { of_read_event: true } => self.staging.end_read_event(),
            Role::Staging { .. } => {}
            _ => self.freed += 1,
        }
        if resource.can_be_released() {
            self.release(backend, id);
        } else if !resource.is_staging() {
            let mut newer = Some(id);
            self.recently_freed.iter_mut().for_each(|slot| core::mem::swap(slot, &mut newer));
        }
    }

    /// Destroys a freed resource that nothing uses.
    fn release(&mut self, backend: &mut B, id: Id) {
        let Resource { native, span, role, bytes, state, .. } = self.resources.remove(id);
        debug_assert!(state.is_freed(), "{state:?}");
        native.destroy(backend);
        if let Some(span) = span.filter(|_| backend.has_memory()) {
            self.blocks.free_span(backend, span);
        }
        match role {
            Role::Staging { .. } => self.staging.give_back(bytes),
            _ => (self.count, self.freed) = (self.count - 1, self.freed - 1),
        }
    }

    /// A wrapping count of the resources that were released.
    #[inline]
    pub fn turnover(&self) -> u32 {
        self.resources.removals()
    }

    /// Gives every empty block back to the driver, and returns how many bytes that was.
    pub fn trim(&mut self, backend: &mut B) -> u64 {
        self.blocks.trim(backend)
    }

    pub fn memory_use(&self, backend: &B) -> MemoryUse {
        self.blocks.memory_use(backend)
    }

    pub fn report_use(&self, now: &mut Limits, peak: &mut Limits) {
        (now.buffers, peak.buffers) = (self.count, self.peak_count);
        (now.blocks, peak.blocks) = self.blocks.count_and_peak();
        self.staging.report_use(now, peak);
    }

    /// Destroys every resource and block, once the device is idle.
    pub fn destroy_all(&mut self, backend: &mut B) {
        while let Some(resource) = self.resources.pop() {
            resource.native.destroy(backend);
        }
        self.blocks.free_all(backend);
    }
}

impl<B: Backend> core::ops::Index<Id> for Memory<B> {
    type Output = Resource<B>;

    #[inline]
    fn index(&self, id: Id) -> &Resource<B> {
        &self.resources[id]
    }
}

impl<B: Backend> Marks for Memory<B> {
    #[inline]
    fn mark(&mut self, resource: Id) -> &mut Mark {
        &mut self.resources[resource].mark
    }

    /// Whatever is being planned is pending, and so is counted.
    #[inline]
    fn may_be_written(&self, resource: Id) -> bool {
        self.resources[resource].usage.excludes(Access::Read)
    }
}
