//! Mappings and traces

use crate::hosted::Hosted;
use std::ffi::c_void;
use std::sync::PoisonError;
use std::sync::atomic::{AtomicU64, Ordering};
use tidegate::{Error, ErrorKind, Result};
use tidegate_c::arguments::{Output, array};
use tidegate_c::calls::*;
use tidegate_c::host::Enter;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_mapping {
    pub data: *mut c_void,
    pub bytes: usize,
    pub id: u64,
}

/// Lends a range of an upload, readback or imported buffer, once earlier work on it has finished.
/// Work and mappings that conflict with it wait for tg_unmap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_map_at(
    site: tg_site,
    gpu: Waiting,
    buffer: tg_buffer,
    offset: u64,
    bytes: u64,
    access: tg_access,
    mapping: *mut tg_mapping,
) -> tg_result {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    gpu.run_at::<Hosted>(site, |gpu| {
        let mapping = Output::required(mapping, "mapping")?;
        let (data, pin) = gpu.context().pin(buffer.range(offset, bytes)?, host_access(access)?)?;
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        gpu.host.mappings.lock().unwrap_or_else(PoisonError::into_inner).insert(id, pin);
        mapping.set(Ok(tg_mapping { data: data.as_ptr().cast(), bytes: data.len(), id }))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_unmap(gpu: Waiting, mapping: tg_mapping) -> tg_result {
    const STALE: Error =
        Error::new(ErrorKind::StaleHandle, "this mapping has ended, or is another context's");
    gpu.run::<Hosted>(|gpu| {
        let mappings = &gpu.host.mappings;
        let pin = mappings.lock().unwrap_or_else(PoisonError::into_inner).remove(&mapping.id);
        gpu.context().unpin(pin.ok_or(STALE)?)
    })
}

/// Copies `made` to the caller's `data`, unless that is null, and says its size either way.
pub(crate) unsafe fn hand_over(
    made: &[u8],
    (data, capacity): (*mut c_void, usize),
    bytes: *mut usize,
) -> Result<()> {
    let bytes = Output::required(bytes, "bytes")?;
    if !data.is_null() {
        let room = array::<u8>(data.cast(), capacity, "data")?;
        if capacity < made.len() {
            let error = Error::new(
                ErrorKind::TooLarge,
                "`capacity` is {allowed}, but {asked} bytes are needed",
            );
            return Err(error.with_amounts(made.len() as u64, capacity as u64));
        }
        made.as_ptr().copy_to_nonoverlapping(room.as_ptr().cast(), made.len());
    }
    bytes.set(Ok(made.len()))
}

/// Gives the profile as JSON for Perfetto, with no final zero. With null `data`, it gives the size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_profile_trace(
    gpu: Waiting,
    data: *mut c_void,
    capacity: usize,
    bytes: *mut usize,
) -> tg_result {
    gpu.run::<Hosted>(|gpu| {
        hand_over(gpu.context().chrome_trace().as_bytes(), (data, capacity), bytes)
    })
}
