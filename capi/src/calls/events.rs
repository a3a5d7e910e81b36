//! Events and gates

use super::*;
use crate::arguments::Output;
use crate::host::{Enter, Host, reach};
use core::ffi::c_char;
use core::time::Duration;
use tidegate_core::Status;

calls!(
    export_events,
    /// Gives an event that completes with all that the stream has been given so far.
    pub unsafe fn tg_event_record_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        event: *mut tg_event,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (stream, event) = (stream.get()?, Output::required(event, "event")?);
            event.set(reach!(gpu, |context| context.on(stream).record()))
        })
    },
    /// Polls. Returns TG_OK if it has completed, TG_ERROR_NOT_READY, or its failure.
    pub unsafe fn tg_event_query<H: Host>(gpu: Anywhere, event: tg_event) -> tg_result {
        gpu.run::<H>(|gpu| {
            let event = event.get()?;
            match reach!(gpu, |context| context.status(event))? {
                Status::Failed(error) => Err(error),
                status => finished(matches!(status, Status::Complete)),
            }
        })
    },
    pub unsafe fn tg_event_synchronize<H: Host>(gpu: Waiting, event: tg_event) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().wait(event.get()?))
    },
    /// Waits for a limited time, and then returns TG_ERROR_TIMEOUT, or TG_ERROR_STALLED behind a gate.
    pub unsafe fn tg_event_wait_for<H: Host>(
        gpu: Waiting,
        event: tg_event,
        timeout_ns: u64,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            gpu.context().wait_timeout(event.get()?, Duration::from_nanos(timeout_ns))
        })
    },
    /// The gate starts closed.
    pub unsafe fn tg_gate_create<H: Host>(
        gpu: Anywhere,
        label: *const c_char,
        gate: *mut tg_gate,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            Output::required(gate, "gate")?
                .set(gpu.context().create_gate(gpu.label(label, "gate")?))
        })
    },
    /// Completes the gate, and submits the work that waited for it.
    pub unsafe fn tg_gate_open<H: Host>(gpu: Anywhere, gate: tg_gate) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().open_gate(gate.get()?))
    },
    /// Fails the streams that wait for it. Their message has `code`.
    pub unsafe fn tg_gate_fail<H: Host>(gpu: Anywhere, gate: tg_gate, code: i32) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().fail_gate(gate.get()?, code))
    }
);
