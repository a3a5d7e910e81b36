//! Profiling

use super::*;
use crate::arguments::{Output, array, cut};
use crate::host::{Enter, Host, reach};
use core::ffi::c_char;
use tidegate_core::{Activity, ProfileEntry};

pub type tg_activity = i32;
pub const TG_ACTIVITY_MARKER: tg_activity = 0;
pub const TG_ACTIVITY_DISPATCH: tg_activity = 1;
pub const TG_ACTIVITY_TRANSFER: tg_activity = 2;
/// A whole replay. Each of its commands has an entry too.
pub const TG_ACTIVITY_REPLAY: tg_activity = 3;
pub const TG_ACTIVITY_WAIT: tg_activity = 4;

/// One finished operation. Its times are on the host's clock.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_profile_entry {
    pub label: [c_char; 60],
    pub activity: tg_activity,
    pub stream: tg_stream,
    /// It grows in the order of enqueueing.
    pub sequence: u64,
    pub queued_ns: u64,
    pub submitted_ns: u64,
    pub started_ns: u64,
    pub ended_ns: u64,
}

impl From<&ProfileEntry> for tg_profile_entry {
    fn from(entry: &ProfileEntry) -> Self {
        Self {
            label: cut(entry.label),
            activity: match entry.activity {
                Activity::Dispatch => TG_ACTIVITY_DISPATCH,
                Activity::Transfer => TG_ACTIVITY_TRANSFER,
                Activity::Replay => TG_ACTIVITY_REPLAY,
                Activity::Wait(_) => TG_ACTIVITY_WAIT,
                _ => TG_ACTIVITY_MARKER,
            },
            stream: entry.stream.into(),
            sequence: entry.sequence,
            queued_ns: entry.timing.queued_ns,
            submitted_ns: entry.timing.submitted_ns,
            started_ns: entry.timing.started_ns,
            ended_ns: entry.timing.ended_ns,
        }
    }
}

calls!(
    export_profiles,
    /// Like tg_event_record, with a timing record that lasts until tg_event_release.
    pub unsafe fn tg_event_record_timed_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        event: *mut tg_event,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (stream, event) = (stream.get()?, Output::required(event, "event")?);
            event.set(reach!(gpu, |context| context.on(stream).record_timed()))
        })
    },
    /// Gives the device's time between two timed events that have completed.
    pub unsafe fn tg_event_elapsed<H: Host>(
        gpu: Anywhere,
        from: tg_event,
        to: tg_event,
        ns: *mut u64,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            let ns = Output::required(ns, "ns")?;
            ns.set(gpu.context().elapsed(from.get()?, to.get()?).map(|it| it.as_nanos() as u64))
        })
    },
    pub unsafe fn tg_event_release<H: Host>(gpu: Anywhere, event: tg_event) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().release_timing(event.get()?).map(drop))
    },
    /// Sets whether later operations are timed.
    pub unsafe fn tg_profile_enable<H: Host>(gpu: Anywhere, enabled: i32) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().set_profiling(enabled != 0))
    },
    /// Copies up to `capacity` entries, in no promised order. `count` gets how many there are.
    pub unsafe fn tg_profile_read<H: Host>(
        gpu: Anywhere,
        entries: *mut tg_profile_entry,
        capacity: usize,
        count: *mut usize,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            let (count, mut seen) = (Output::required(count, "count")?, 0);
            let entries = array(entries, capacity, "entries")?.cast::<tg_profile_entry>();
            gpu.context().profile(|entry| {
                if seen < capacity {
                    entries.add(seen).write(entry.into());
                }
                seen += 1;
            });
            count.set(Ok(seen))
        })
    },
    pub unsafe fn tg_profile_clear<H: Host>(gpu: Anywhere) -> tg_result {
        gpu.run::<H>(|gpu| {
            gpu.context().clear_profile();
            Ok(())
        })
    }
);
