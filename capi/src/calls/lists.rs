//! Lists
//!
//! A list of commands is recorded once, and replayed on any stream.

use super::*;
use crate::arguments::Output;
use crate::host::{Enter, Host, reach};
use core::ffi::c_char;

calls!(
    export_lists,
    pub unsafe fn tg_list_begin<H: Host>(
        gpu: Waiting,
        label: *const c_char,
        list: *mut tg_list,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            Output::required(list, "list")?.set(gpu.context().begin_list(gpu.label(label, "list")?))
        })
    },
    /// `index` gets the command's place for tg_list_update, and may be null.
    pub unsafe fn tg_list_dispatch<H: Host>(
        gpu: Waiting,
        list: tg_list,
        desc: *const tg_dispatch_desc,
        index: *mut u32,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            let (list, index) = (list.get()?, Output::optional(index, "index")?);
            with_dispatch(gpu, desc, |it| index.set(gpu.context().recorder(list).dispatch(it)))
        })
    },
    pub unsafe fn tg_list_transfer<H: Host>(
        gpu: Waiting,
        list: tg_list,
        desc: *const tg_transfer_desc,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            gpu.context().recorder(list.get()?).transfer(transfer_of(gpu, desc)?).map(drop)
        })
    },
    pub unsafe fn tg_list_end<H: Host>(gpu: Waiting, list: tg_list) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().end_list(list.get()?))
    },
    /// Replaces a command of an ended list. Pending replays are not affected.
    pub unsafe fn tg_list_update<H: Host>(
        gpu: Waiting,
        list: tg_list,
        index: u32,
        desc: *const tg_dispatch_desc,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            let list = list.get()?;
            with_dispatch(gpu, desc, |dispatch| gpu.context().update_list(list, index, dispatch))
        })
    },
    pub unsafe fn tg_list_replay_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        list: tg_list,
        end: *mut tg_event,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (stream, list, end) = (stream.get()?, list.get()?, Output::optional(end, "end")?);
            end.set(reach!(gpu, |context| context.on(stream).replay(list)))
        })
    },
    /// Its pending replays still complete.
    pub unsafe fn tg_list_destroy<H: Host>(gpu: Anywhere, list: tg_list) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().destroy_list(list.get()?))
    }
);
