//! Adds commands to a recording. One that leaves its resources is refused, and changes nothing.

use alloc::vec::Vec;
use core::ops::Range;
use tidegate_core::backend::Origin;

use crate::contract::{self, Rule, require};
use crate::memory::Memory;
use crate::recording::{
    Action, Barrier, Binding, Dispatch, Fill, Groups, QueryCopy, Recording, Side,
};
use crate::table::Id;

/// Adds commands to one recording, all from one of the program's calls.
pub struct Recorder<'a> {
    /// Where they go.
    pub recording: &'a mut Recording,
    /// The memory of the device that will run them.
    pub memory: &'a Memory,
    /// What reports call them. The caller chooses what `sequence` means, and gets it back in a `Site`.
    pub origin: Origin,
}

/// Appends `items`, and says where they lie.
#[inline]
fn append<T: Clone>(list: &mut Vec<T>, items: &[T]) -> Range<usize> {
    list.extend_from_slice(items);
    list.len() - items.len()..list.len()
}

impl Recorder<'_> {
    #[inline]
    fn push(&mut self, action: Action) {
        self.recording.commands.push((action, self.origin));
    }

    #[inline]
    fn check_range(&self, resource: Id, range: &Range<u64>) -> Rule {
        let bytes = range.end.saturating_sub(range.start);
        contract::range(range.start, bytes, self.memory.usable(resource)?.0.bytes).map(drop)
    }

    /// `vkCmdPipelineBarrier`, or with `events` `vkCmdWaitEvents`.
    pub fn barrier(&mut self, events: &[Id], barriers: &[Barrier]) -> Rule {
        for covering in barriers.iter().filter_map(|barrier| barrier.covering.as_ref()) {
            self.check_range(covering.resource, &covering.range)?;
        }
        let events = append(&mut self.recording.events, events);
        let barriers = append(&mut self.recording.barriers, barriers);
        self.push(Action::Barrier { events, barriers });
        Ok(())
    }

    /// Repeats `pattern` over a range: a fill, an update or a clear.
    pub fn fill(&mut self, resource: Id, range: Range<u64>, pattern: &[u8], kind: Fill) -> Rule {
        self.check_range(resource, &range)?;
        require(!pattern.is_empty(), "the size is zero")?;
        let pattern = append(&mut self.recording.data, pattern);
        self.push(Action::Fill { resource, range, pattern, kind });
        Ok(())
    }

    /// Copies `extent[2]` slices of `extent[1]` rows of `extent[0]` bytes.
    pub fn copy(&mut self, from: Side, to: Side, extent: [u64; 3]) -> Rule {
        let (source, source_place) = self.memory.usable(from.resource)?;
        let (target, target_place) = self.memory.usable(to.resource)?;
        contract::rows(&from.rows, extent, source.bytes)?;
        contract::rows(&to.rows, extent, target.bytes)?;
        // Both lists of rows ascend, so one pass finds any overlap.
        let mut targets = to.rows(extent).map(|row| row.start + target_place.position).peekable();
        let may_overlap = source_place.block == target_place.block || source_place.is_imported();
        for row in from.rows(extent).take_while(|_| may_overlap) {
            let start = row.start + source_place.position;
            while targets.next_if(|other| other + extent[0] <= start).is_some() {}
            let apart = targets.peek().is_none_or(|&other| other >= start + extent[0]);
            require(apart, "the two ranges of the copy overlap")?;
        }
        self.push(Action::Copy { from, to, extent: joined(&from, &to, extent) });
        Ok(())
    }

    /// Runs a kernel. The elements of an array of descriptors are bindings of their own.
    #[inline]
    pub fn dispatch(&mut self, dispatch: Dispatch, push: &[u8], bindings: &[Binding]) -> Rule {
        for binding in bindings {
            binding
                .resource
                .map_or(Ok(()), |resource| self.check_range(resource, &binding.range))?;
        }
        if let Groups::Indirect(buffer, offset) = dispatch.groups {
            self.check_range(buffer, &(offset..offset.saturating_add(12)))?;
        }
        let push = append(&mut self.recording.data, push);
        let bindings = append(&mut self.recording.bindings, bindings);
        self.push(Action::Dispatch { dispatch, push, bindings });
        Ok(())
    }

    /// Sets an event once earlier commands have finished the `VkPipelineStageFlags2` in `stages`.
    pub fn set_event(&mut self, event: Id, stages: u64) {
        self.push(Action::SetEvent(event, Some(stages)));
    }

    /// Resets an event.
    pub fn reset_event(&mut self, event: Id) {
        self.push(Action::SetEvent(event, None));
    }

    /// Resets queries.
    pub fn reset_queries(&mut self, pool: Id, queries: Range<u32>) {
        self.push(Action::ResetQueries(pool, queries));
    }

    /// Writes the time at which earlier commands have finished.
    pub fn timestamp(&mut self, pool: Id, query: u32) {
        self.push(Action::Timestamp(pool, query));
    }

    /// Copies the results of queries to a buffer.
    pub fn copy_queries(&mut self, copy: QueryCopy) -> Rule {
        contract::rows(
            &copy.to.rows,
            copy.extent(),
            self.memory.usable(copy.to.resource)?.0.bytes,
        )?;
        self.push(Action::CopyQueries(copy));
        Ok(())
    }
}

/// The extent of the same copy in as few rows as possible.
fn joined(from: &Side, to: &Side, [mut width, mut height, mut depth]: [u64; 3]) -> [u64; 3] {
    if height == 1 || from.rows.row_pitch == width && to.rows.row_pitch == width {
        (width, height) = (width * height, 1);
        if from.rows.slice_pitch == width && to.rows.slice_pitch == width {
            (width, depth) = (width * depth, 1);
        }
    }
    [width, height, depth]
}
