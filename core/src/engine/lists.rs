//! Checks commands into lists, and enqueues their replays.

use super::{Call, Engine, log_call};
use crate::backend::Backend;
use crate::check::transfer::unaligned_fill;
use crate::command::{DispatchRef, Request};
use crate::error::Error;
use crate::handle::List;
use crate::list::{Editor, Lists, Phase};
use crate::obstacle::Attempt;
use crate::order::event::Event;

impl<B: Backend> Engine<B> {
    pub(crate) fn lists(&self) -> &Lists {
        &self.lists
    }

    pub(crate) fn edit_lists(&mut self) -> Editor<'_, B> {
        let Self { lists, order, memory, kernels, pool, .. } = self;
        Editor { lists, log: order.log_mut(), memory, kernels, pool }
    }

    pub(crate) fn begin_list(&mut self, label: &'static str) -> Attempt<List> {
        self.check_alive()?;
        self.lists.begin(label)
    }

    /// Adds a command, and returns its index.
    pub(crate) fn record(&mut self, list: List, request: Request<'_>) -> Attempt<u32> {
        let version = self.lists.version_in(list, Phase::Recording)?;
        match request {
            Request::Dispatch(dispatch) => self.check_dispatch(dispatch)?,
            Request::Transfer(transfer) => self.check_transfer().draft(transfer)?,
        }
        if let Some((range, _)) = unaligned_fill(self.order.log()) {
            let template =
                "a fill in a list must cover whole words, not bytes {asked} to {allowed}";
            return Err(Error::invalid(template).with_amounts(range.start, range.end).into());
        }
        self.edit_lists().push_draft(version)
    }

    /// Takes back the commands from index `len` on.
    pub(crate) fn truncate_list(&mut self, list: List, len: u32) {
        if let Ok(version) = self.lists.version_in(list, Phase::Recording) {
            self.edit_lists().truncate(version, len);
        }
    }

    pub(crate) fn end_list(&mut self, list: List) -> Attempt<()> {
        self.edit_lists().end(list)?;
        let (label, len) = (self.lists.get(list)?.label, self.lists.len(list)?);
        log_call(format_args!("List {label:?} of {len} commands"));
        Ok(())
    }

    pub(crate) fn replay(&mut self, call: &Call, list: List) -> Attempt<Event> {
        let stream = self.target(call)?;
        self.edit_lists().draft_replay(list)?;
        let event = self.enqueue_draft(stream, call)?;
        self.lists.set_last_run(list, event);
        // A replay is a batch of its own, so nothing is gained by keeping it back.
        self.submit_up_to(event);
        Ok(event)
    }

    /// Replaces command `index` for later replays.
    pub(crate) fn update_list(
        &mut self,
        list: List,
        index: u32,
        dispatch: DispatchRef<'_>,
    ) -> Attempt<()> {
        self.lists.check_index(list, index)?;
        self.check_dispatch(dispatch)?;
        if self.edit_lists().copy_if_running(list)? {
            self.check_dispatch(dispatch)?;
        }
        self.edit_lists().replace_with_draft(list, index);
        Ok(())
    }
}
