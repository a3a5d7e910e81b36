//! Streams and callbacks

use super::*;
use crate::arguments::{Output, check_flags, described_or_zero, null};
use crate::host::{Callback, Enter, Gpu, Host, reach};
use core::ffi::{c_char, c_void};
use tidegate_core::{Result, StreamDesc};

pub type tg_stream_flags = u32;
/// This stream and the default one wait for each other's earlier work.
pub const TG_STREAM_BLOCKING: tg_stream_flags = 1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_stream_desc {
    pub size: usize,
    pub label: *const c_char,
    pub flags: tg_stream_flags,
    /// From -8, the most urgent, to 8. Other values are clamped.
    pub priority: i32,
}

/// A callback runs once, on a thread that waits or polls. `status` says how the stream's earlier work
/// ended. It may make calls, but cannot wait for its own stream.
pub type tg_callback =
    Option<unsafe extern "C" fn(gpu: tg_context, status: tg_result, user: *mut c_void) -> i32>;

fn enqueue<H: Host>(
    gpu: &Gpu<H>,
    stream: tg_stream,
    step: Option<&'static str>,
    (function, user): (tg_callback, *mut c_void),
) -> Result<()> {
    function.ok_or(null("callback"))?;
    gpu.host.enqueue(stream.get()?, step, Callback { function, gpu: gpu.handle, user }).map(drop)
}

calls!(
    export_streams,
    /// `desc` may be null.
    pub unsafe fn tg_stream_create<H: Host>(
        gpu: Anywhere,
        desc: *const tg_stream_desc,
        stream: *mut tg_stream,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            let out = Output::required(stream, "stream")?;
            let tg_stream_desc { label, flags, priority, .. } = described_or_zero(desc, "desc")?;
            check_flags(flags, TG_STREAM_BLOCKING)?;
            let label = gpu.label(label, "")?;
            let desc = StreamDesc::new().blocking(flags != 0).priority(priority);
            let stream = gpu.context().create_stream(desc)?;
            if !label.is_empty() {
                gpu.context().label_stream(stream, label)?;
            }
            out.set(Ok(stream))
        })
    },
    /// Its work still completes, and its events stay valid.
    pub unsafe fn tg_stream_destroy<H: Host>(gpu: Anywhere, stream: tg_stream) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().destroy_stream(stream.get()?))
    },
    /// Makes its later work wait for an event or a gate's event, and fail if that does.
    pub unsafe fn tg_stream_wait_event_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        event: tg_event,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (stream, event) = (stream.get()?, event.get()?);
            reach!(gpu, |context| context.on(stream).wait(event)).map(drop)
        })
    },
    /// Polls. Returns TG_OK if all has finished, TG_ERROR_NOT_READY, or the stream's failure.
    pub unsafe fn tg_stream_query_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let stream = stream.get()?;
            finished(reach!(gpu, |context| context.on(stream).is_idle())?)
        })
    },
    pub unsafe fn tg_stream_synchronize_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        stream: tg_stream,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| gpu.context().on(stream.get()?).synchronize())
    },
    /// A stream that has failed drops all work until this is called.
    pub unsafe fn tg_stream_recover<H: Host>(gpu: Waiting, stream: tg_stream) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().on(stream.get()?).recover())
    },
    /// Runs `callback` after the stream's earlier work. Later work does not wait for it.
    pub unsafe fn tg_stream_notify_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        stream: tg_stream,
        callback: tg_callback,
        user: *mut c_void,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| enqueue(gpu, stream, None, (callback, user)))
    },
    /// The same, but later work waits for it, and any result but 0 fails the stream.
    pub unsafe fn tg_launch_host_func_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        stream: tg_stream,
        label: *const c_char,
        callback: tg_callback,
        user: *mut c_void,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            enqueue(gpu, stream, Some(gpu.label(label, "host function")?), (callback, user))
        })
    }
);
