//! Images

use super::*;
use crate::arguments::{Output, array, choose, described, invalid, slice, unknown};
use crate::host::{Enter, Host};
use core::ffi::{c_char, c_void};
use tidegate_core::{Addressing, Filter, Format, ImageDesc, Result, Sampler};

pub type tg_format = i32;

/// Give a filter, and add at most one addressing mode with `|`. The default clamps to the edge.
pub type tg_sampler = i32;
pub const TG_SAMPLER_NEAREST: tg_sampler = 1;
pub const TG_SAMPLER_LINEAR: tg_sampler = 2;
pub const TG_SAMPLER_ZERO: tg_sampler = 4;
pub const TG_SAMPLER_REPEAT: tg_sampler = 8;
pub const TG_SAMPLER_MIRROR: tg_sampler = 12;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_image_desc {
    pub size: usize,
    pub label: *const c_char,
    pub format: tg_format,
    /// An axis that it lacks is 0.
    pub extent: [u32; 3],
    /// Makes an array of 1-D or 2-D images. In copies, layers are the next axis.
    pub layers: u64,
}

pub(super) fn format_of(format: tg_format) -> Result<Format> {
    choose(Format::ALL, format.wrapping_sub(1), "").map_err(|_| unknown("format", format))
}

pub(super) fn sampler_of(sampler: tg_sampler) -> Result<Sampler> {
    let filter = match sampler & !TG_SAMPLER_MIRROR {
        TG_SAMPLER_NEAREST => Filter::Nearest,
        TG_SAMPLER_LINEAR => Filter::Linear,
        _ => return Err(unknown("sampler", sampler)),
    };
    let addressing = match sampler & TG_SAMPLER_MIRROR {
        0 => Addressing::ClampToEdge,
        TG_SAMPLER_ZERO => Addressing::ClampToZero,
        TG_SAMPLER_REPEAT => Addressing::Repeat,
        _ => Addressing::MirroredRepeat,
    };
    Ok(Sampler::new(filter, addressing))
}

impl tg_image_desc {
    pub fn get(&self) -> Result<ImageDesc> {
        let format = format_of(self.format)?;
        let desc = match self.extent {
            [width, 0, 0] => ImageDesc::new_1d(format, width),
            [width, height, 0] => ImageDesc::new_2d(format, [width, height]),
            _ if self.layers > 0 => return Err(invalid("a 3-D image has no layers", "")),
            extent => ImageDesc::new_3d(format, extent),
        };
        let layers = self.layers.try_into().unwrap_or(u32::MAX);
        Ok(if layers > 0 { desc.layers(layers) } else { desc })
    }
}

calls!(
    export_images,
    /// A new image reads as zeros.
    pub unsafe fn tg_image_create_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        desc: *const tg_image_desc,
        image: *mut tg_image,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (out, desc) = (Output::required(image, "image")?, described(desc, "desc")?);
            let label = gpu.label(desc.label, "")?;
            let image = gpu.context().create_image(desc.get()?)?;
            if !label.is_empty() {
                gpu.context().label_image(image, label)?;
            }
            out.set(Ok(image))
        })
    },
    pub unsafe fn tg_image_free<H: Host>(gpu: Anywhere, image: tg_image) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().free_image(image.get()?))
    },
    /// Writes all its texels, tightly packed. For a part, see tg_transfer.
    pub unsafe fn tg_image_write_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        stream: tg_stream,
        image: tg_image,
        texels: *const c_void,
        bytes: usize,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let texels = slice::<u8>(texels.cast(), bytes, "texels")?;
            gpu.context().on(stream.get()?).write_image(image.get()?, texels).map(drop)
        })
    },
    /// Reads all its texels, and waits for them.
    pub unsafe fn tg_image_read_at<H: Host>(
        site: tg_site,
        gpu: Waiting,
        stream: tg_stream,
        image: tg_image,
        texels: *mut c_void,
        bytes: usize,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let texels = array::<u8>(texels.cast(), bytes, "texels")?.as_mut();
            gpu.context().on(stream.get()?).read_image(image.get()?, texels)
        })
    }
);
