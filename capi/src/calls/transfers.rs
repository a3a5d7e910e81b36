//! Writes, reads, copies and fills

use super::*;
use crate::arguments::{Output, array, described, invalid, slice, unknown};
use crate::host::{Enter, Gpu, Host, reach};
use core::ffi::{c_char, c_void};
use tidegate_core::{Event, ImageSlice, Result, Stream, Strided, Transfer};

pub type tg_transfer_kind = i32;
/// Copies `extent[0]` bytes, or TG_WHOLE.
pub const TG_TRANSFER_COPY: tg_transfer_kind = 0;
/// Fills as many bytes of `to` with `value`.
pub const TG_TRANSFER_FILL: tg_transfer_kind = 1;
/// Copies `extent[2]` slices of `extent[1]` rows of `extent[0]` bytes.
pub const TG_TRANSFER_STRIDED: tg_transfer_kind = 2;
/// From here on `extent` counts texels, packed in a buffer.
pub const TG_TRANSFER_TO_IMAGE: tg_transfer_kind = 3;
pub const TG_TRANSFER_FROM_IMAGE: tg_transfer_kind = 4;
pub const TG_TRANSFER_IMAGES: tg_transfer_kind = 5;

/// One side of a transfer lies in a buffer or in an image.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_place {
    pub buffer: tg_buffer,
    pub offset: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    pub image: tg_image,
    pub origin: [u32; 3],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_transfer_desc {
    pub size: usize,
    pub label: *const c_char,
    pub kind: tg_transfer_kind,
    pub value: u32,
    pub from: tg_place,
    pub to: tg_place,
    /// An unused axis is 1.
    pub extent: [u64; 3],
}

impl tg_place {
    fn strided(&self) -> Result<Strided> {
        Ok(Strided::slices(self.buffer.get()?, self.offset, self.row_pitch, self.slice_pitch))
    }

    fn texels(&self, extent: [u64; 3]) -> Result<ImageSlice> {
        // No image is as large as what is cut short here, so the core refuses it.
        Ok(self.image.get()?.slice(self.origin, extent.map(|it| it.try_into().unwrap_or(u32::MAX))))
    }
}

pub(super) unsafe fn transfer_of<H: Host>(
    gpu: &Gpu<H>,
    desc: *const tg_transfer_desc,
) -> Result<Transfer> {
    let &tg_transfer_desc { label, kind, value, ref from, ref to, extent, .. } =
        described(desc, "desc")?;
    let has_axes = matches!(kind, TG_TRANSFER_STRIDED..=TG_TRANSFER_IMAGES);
    if has_axes && extent[0] > 0 && extent.contains(&0) {
        // In C, `{width, height}` leaves a zero behind it, and would copy nothing.
        return Err(invalid("`extent` is 0 on an axis; an unused one is 1", ""));
    }
    let bytes = |place: &tg_place| place.buffer.range(place.offset, extent[0]);
    let rest = |place: &tg_place| place.buffer.range(place.offset, TG_WHOLE);
    let transfer = match kind {
        TG_TRANSFER_COPY => Transfer::copy(bytes(from)?, rest(to)?),
        TG_TRANSFER_FILL => Transfer::fill(bytes(to)?, value),
        TG_TRANSFER_STRIDED => Transfer::copy_strided(from.strided()?, to.strided()?, extent),
        TG_TRANSFER_TO_IMAGE => Transfer::copy_to_image(rest(from)?, to.texels(extent)?),
        TG_TRANSFER_FROM_IMAGE => Transfer::copy_from_image(from.texels(extent)?, rest(to)?),
        TG_TRANSFER_IMAGES => {
            Transfer::copy_image(from.texels(extent)?, to.image.get()?, to.origin)
        }
        _ => return Err(unknown("kind", kind)),
    };
    Ok(if label.is_null() { transfer } else { transfer.label(gpu.label(label, "")?) })
}

fn enqueue<H: Host>(gpu: &Gpu<H>, stream: Stream, transfer: Transfer) -> Result<Event> {
    reach!(gpu, |context| context.on(stream).transfer(transfer))
}

calls!(
    export_transfers,
    /// Creates a device buffer that holds `data`.
    pub unsafe fn tg_upload_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        stream: tg_stream,
        data: *const c_void,
        bytes: usize,
        buffer: *mut tg_buffer,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let buffer = Output::required(buffer, "buffer")?;
            let data = slice::<u8>(data.cast(), bytes, "data")?;
            buffer.set(gpu.context().on(stream.get()?).upload(data))
        })
    },
    /// Writes to a buffer. `data` may be reused as soon as this returns.
    pub unsafe fn tg_write_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        to: tg_buffer,
        offset: u64,
        data: *const c_void,
        bytes: usize,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (stream, to) = (stream.get()?, to.range(offset, TG_WHOLE)?);
            let data = slice::<u8>(data.cast(), bytes, "data")?;
            reach!(gpu, |context| context.on(stream).write(to, data)).map(drop)
        })
    },
    /// Reads a buffer, and waits. To avoid the wait, copy to a readback buffer and map that later.
    pub unsafe fn tg_read_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        stream: tg_stream,
        from: tg_buffer,
        offset: u64,
        data: *mut c_void,
        bytes: usize,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let data = array::<u8>(data.cast(), bytes, "data")?.as_mut();
            gpu.context().on(stream.get()?).read(from.range(offset, TG_WHOLE)?, data)
        })
    },
    /// The destination comes first, as in memcpy.
    pub unsafe fn tg_copy_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        to: tg_buffer,
        to_offset: u64,
        from: tg_buffer,
        from_offset: u64,
        bytes: u64,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (from, to) = (from.range(from_offset, bytes)?, to.range(to_offset, TG_WHOLE)?);
            enqueue(gpu, stream.get()?, Transfer::copy(from, to)).map(drop)
        })
    },
    /// Repeats the four little-endian bytes of `value`.
    pub unsafe fn tg_fill_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        to: tg_buffer,
        offset: u64,
        value: u32,
        bytes: u64,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            enqueue(gpu, stream.get()?, Transfer::fill(to.range(offset, bytes)?, value)).map(drop)
        })
    },
    /// Enqueues any copy or fill.
    pub unsafe fn tg_transfer_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        desc: *const tg_transfer_desc,
        end: *mut tg_event,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            Output::optional(end, "end")?.set(enqueue(gpu, stream.get()?, transfer_of(gpu, desc)?))
        })
    }
);
