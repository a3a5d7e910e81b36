//! Buffers

use super::*;
use crate::arguments::{Output, array, check_flags, choose, described, null};
use crate::host::{Enter, Gpu, Host};
use core::ffi::{c_char, c_void};
use tidegate_core::{Access, BufferDesc, BufferSlice, MemoryKind, Result};

/// As a length, this means up to the end of the buffer.
pub const TG_WHOLE: u64 = 0xffff_ffff_ffff_ffff;

pub type tg_memory = i32;
/// Fastest for kernels; use tg_write and tg_read.
pub const TG_MEMORY_DEVICE: tg_memory = 0;
/// Mapped, for what the host produces.
pub const TG_MEMORY_UPLOAD: tg_memory = 1;
/// Mapped and cached, for results.
pub const TG_MEMORY_READBACK: tg_memory = 2;

pub type tg_access = i32;
/// Reads and writes.
pub const TG_ACCESS_WRITE: tg_access = 0;
pub const TG_ACCESS_READ: tg_access = 1;
/// Writes that need no order among each other, such as atomics.
pub const TG_ACCESS_SHARED: tg_access = 2;

pub type tg_buffer_flags = u32;
/// Otherwise a new buffer reads as zeros.
pub const TG_BUFFER_UNINITIALIZED: tg_buffer_flags = 1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_buffer_desc {
    pub size: usize,
    pub label: *const c_char,
    pub bytes: u64,
    pub memory: tg_memory,
    pub flags: tg_buffer_flags,
}

pub type tg_visitor =
    Option<unsafe extern "C" fn(data: *mut c_void, bytes: usize, user: *mut c_void)>;

#[inline]
pub(super) fn access_of(access: tg_access) -> Result<Access> {
    choose(&[Access::Write, Access::Read, Access::Shared], access, "access")
}

/// The access of a mapping or an import.
pub fn host_access(access: tg_access) -> Result<Access> {
    choose(&[Access::Write, Access::Read], access, "access")
}

impl tg_buffer {
    #[inline]
    pub fn range(&self, offset: u64, bytes: u64) -> Result<BufferSlice> {
        let buffer = self.get()?;
        Ok(match bytes {
            TG_WHOLE => buffer.slice(offset..),
            _ => buffer.slice(offset..offset.saturating_add(bytes)),
        })
    }
}

unsafe fn buffer_desc<H: Host>(gpu: &Gpu<H>, desc: *const tg_buffer_desc) -> Result<BufferDesc> {
    const KINDS: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Upload, MemoryKind::Readback];
    let &tg_buffer_desc { label, bytes, memory, flags, .. } = described(desc, "desc")?;
    check_flags(flags, TG_BUFFER_UNINITIALIZED)?;
    let desc = BufferDesc::new(choose(&KINDS, memory, "memory")?, bytes);
    let desc = desc.label(gpu.label(label, "")?);
    Ok(if flags & TG_BUFFER_UNINITIALIZED != 0 { desc.uninitialized() } else { desc })
}

calls!(
    export_buffers,
    pub unsafe fn tg_buffer_create_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        desc: *const tg_buffer_desc,
        buffer: *mut tg_buffer,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let buffer = Output::required(buffer, "buffer")?;
            buffer.set(gpu.context().create_buffer(buffer_desc(gpu, desc)?))
        })
    },
    /// Creates a buffer in stream order, so it may reuse a freed one that this stream still uses.
    pub unsafe fn tg_buffer_alloc_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        stream: tg_stream,
        desc: *const tg_buffer_desc,
        buffer: *mut tg_buffer,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let buffer = Output::required(buffer, "buffer")?;
            buffer.set(gpu.context().on(stream.get()?).alloc(buffer_desc(gpu, desc)?))
        })
    },
    /// Makes a buffer of the caller's memory, without a copy. The memory must last until the buffer
    /// is freed and its work has finished.
    pub unsafe fn tg_buffer_import_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        memory: *const c_void,
        bytes: usize,
        access: tg_access,
        buffer: *mut tg_buffer,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let buffer = Output::required(buffer, "buffer")?;
            let memory = array(memory.cast(), bytes, "memory")?;
            buffer.set(gpu.context().import_raw(memory, host_access(access)? == Access::Write))
        })
    },
    pub unsafe fn tg_buffer_label<H: Host>(
        gpu: Anywhere,
        buffer: tg_buffer,
        label: *const c_char,
    ) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().label_buffer(buffer.get()?, gpu.label(label, "")?))
    },
    /// Frees a buffer. Its memory is reused once the work that uses it has finished.
    pub unsafe fn tg_buffer_free<H: Host>(gpu: Anywhere, buffer: tg_buffer) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().free(buffer.get()?))
    },
    /// Gives the device address of a byte. A dispatch that uses it must declare a tg_address.
    pub unsafe fn tg_buffer_address<H: Host>(
        gpu: Anywhere,
        buffer: tg_buffer,
        offset: u64,
        address: *mut u64,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            let address = Output::required(address, "address")?;
            address.set(gpu.context().address(buffer.range(offset, TG_WHOLE)?))
        })
    },
    /// Lends a range of a mapped or imported buffer to `visitor`, once earlier work on it has
    /// finished. In firmware the visitor runs under the lock, and cannot make calls.
    pub unsafe fn tg_buffer_visit_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        buffer: tg_buffer,
        offset: u64,
        bytes: u64,
        access: tg_access,
        visitor: tg_visitor,
        user: *mut c_void,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (range, visitor) = (buffer.range(offset, bytes)?, visitor.ok_or(null("visitor"))?);
            let visit = |data: *mut u8, bytes| H::lend(|| visitor(data.cast(), bytes, user));
            let read = |bytes: &[u8]| visit(bytes.as_ptr().cast_mut(), bytes.len());
            let write = |bytes: &mut [u8]| visit(bytes.as_mut_ptr(), bytes.len());
            #[cfg(feature = "alloc")]
            match host_access(access)? {
                Access::Read => gpu.context().map_read_unlocked(range, read),
                _ => gpu.context().map_write_unlocked(range, write),
            }
            #[cfg(not(feature = "alloc"))]
            match host_access(access)? {
                Access::Read => gpu.context().map_read(range, read),
                _ => gpu.context().map_write(range, write),
            }
        })
    }
);
