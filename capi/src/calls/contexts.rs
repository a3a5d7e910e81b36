//! Contexts

use super::*;
use crate::arguments::{Output, cut, invalid, null, text};
use crate::host::{Enter, Host, lacking, reach};
use core::ffi::c_char;
use tidegate_core::{Backend, Feature, Result};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_device_info {
    pub size: usize,
    pub name: [c_char; 128],
    pub is_simulated: u32,
    pub max_groups: [u32; 3],
    pub max_workgroup_size: [u32; 3],
    pub max_workgroup_invocations: u32,
    pub max_shared_bytes: u32,
    pub max_push_bytes: u32,
    pub subgroup_size: u32,
    pub max_allocation_bytes: u64,
    pub max_storage_range: u64,
    /// A binding's offset must be a multiple of this.
    pub storage_alignment: u64,
    pub uniform_alignment: u64,
    /// So must the address and length of imported memory.
    pub import_alignment: u64,
}

pub unsafe fn feature_named(name: *const c_char) -> Result<Feature> {
    let name = text(name, "feature")?.ok_or(null("feature"))?;
    let found = Feature::ALL.iter().copied().find(|feature| feature.name() == name);
    found.ok_or(invalid("no feature has that name; they are spelled like Float16", ""))
}

calls!(
    export_contexts,
    /// Waits for submitted work, drops the rest with its callbacks, and frees all objects. A
    /// finding that no wait has returned goes to standard error, so call tg_synchronize first.
    /// Threads: any, while no other call uses the context; not from a callback or visitor.
    pub unsafe fn tg_context_destroy<H: Host>(gpu: tg_context) -> tg_result {
        H::guard(!gpu.is_immediate(), || H::destroy(Waiting(gpu).handle()?))
    },
    /// Returns the handle for interrupt handlers. Calls through it run no callback, and return
    /// TG_ERROR_BUSY where they would wait.
    /// Threads: any, and handlers.
    pub unsafe fn tg_context_immediate<H: Host>(gpu: tg_context) -> tg_context {
        gpu.immediate()
    },
    pub unsafe fn tg_device_query<H: Host>(gpu: Anywhere, info: *mut tg_device_info) -> tg_result {
        gpu.run::<H>(|gpu| {
            let (out, size) = Output::sized(info, "info")?;
            let (name, info) = gpu.context().with_backend(|it| (cut(it.name()), it.info().clone()));
            out.set(Ok(tg_device_info {
                size,
                name,
                is_simulated: gpu.host.is_simulated().into(),
                max_groups: info.max_groups,
                max_workgroup_size: info.max_workgroup_size,
                max_workgroup_invocations: info.max_workgroup_invocations,
                max_shared_bytes: info.max_shared_bytes,
                max_push_bytes: info.max_push_bytes,
                subgroup_size: info.subgroup_size,
                max_allocation_bytes: info.max_allocation_bytes,
                max_storage_range: info.max_storage_range,
                storage_alignment: info.storage_alignment,
                uniform_alignment: info.uniform_alignment,
                import_alignment: info.import_alignment,
            }))
        })
    },
    /// Returns TG_OK or TG_ERROR_UNSUPPORTED for a name from Rust's `Feature`, such as "Float16".
    pub unsafe fn tg_device_supports<H: Host>(gpu: Anywhere, feature: *const c_char) -> tg_result {
        gpu.run::<H>(|gpu| {
            let feature = feature_named(feature)?;
            let has_it = gpu.context().info().features.has(feature);
            if has_it { Ok(()) } else { Err(lacking(feature)) }
        })
    },
    /// Submits the work of all streams, which otherwise waits for a full batch or for a wait.
    pub unsafe fn tg_flush<H: Host>(gpu: Anywhere) -> tg_result {
        gpu.run::<H>(|gpu| reach!(gpu, |context| context.flush()).map(drop))
    },
    /// Submits and retires what it can, and runs the callbacks that are due.
    pub unsafe fn tg_poll<H: Host>(gpu: Waiting) -> tg_result {
        // Every callback has a function, so none comes back as data.
        gpu.run::<H>(|gpu| Ok(_ = gpu.context().poll()))
    },
    /// Waits for all that is enqueued, on all streams.
    pub unsafe fn tg_synchronize<H: Host>(gpu: Waiting) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().synchronize())
    }
);
