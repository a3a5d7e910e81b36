//! Records copies, fills, updates and clears.

use ash::vk;
use half::f16;
use std::ffi::c_void;
use tidegate_core::backend::Pitched;
use tidegate_interpreter::{Encoding, Image};
use tidegate_sim::device::{Fill, Id, Layout, Side};

use crate::device::Call;
use crate::failure::Result;
use crate::pointers::{bytes, list};
use crate::{image, memory};

/// An image, and the layout that the program says it is in.
type InLayout = (vk::Image, vk::ImageLayout);

fn buffer_side(resource: Id, offset: u64, [row_pitch, slice_pitch]: [u64; 2]) -> Side {
    Side { resource, rows: Pitched { offset, row_pitch, slice_pitch }, layout: Layout::UNDEFINED }
}

fn between_buffers(
    call: Call<'_>,
    source: vk::Buffer,
    target: vk::Buffer,
    regions: Vec<[u64; 3]>,
) -> Result {
    call.record(move |to| {
        let (source, target) = (to.objects.get(source)?.id, to.objects.get(target)?.id);
        for &[from, at, size] in &regions {
            to.recorder.copy(
                buffer_side(source, from, [0; 2]),
                buffer_side(target, at, [0; 2]),
                [size, 1, 1],
            )?;
        }
        Ok(())
    })
}

pub fn copy_buffer(
    call: Call<'_>,
    source: vk::Buffer,
    target: vk::Buffer,
    count: u32,
    regions: *const vk::BufferCopy,
) -> Result {
    let regions = list(regions, count).iter().map(|it| [it.src_offset, it.dst_offset, it.size]);
    between_buffers(call, source, target, regions.collect())
}

pub fn copy_buffer2(call: Call<'_>, info: &vk::CopyBufferInfo2<'_>) -> Result {
    let regions = list(info.p_regions, info.region_count)
        .iter()
        .map(|it| [it.src_offset, it.dst_offset, it.size]);
    between_buffers(call, info.src_buffer, info.dst_buffer, regions.collect())
}

/// The image's side of a copy, and the copy's extent in bytes, rows and slices.
fn image_side(
    image: &image::Image,
    layout: vk::ImageLayout,
    part: &vk::ImageSubresourceLayers,
    first: vk::Offset3D,
    vk::Extent3D { width, height, depth }: vk::Extent3D,
) -> Result<(Side, [u64; 3])> {
    let (rows, layers) = image.shape.rows(part, first, [width, height, depth])?;
    let row_bytes = u64::from(width) * u64::from(image.shape.format.texel_bytes());
    let side = Side { resource: image.id, rows, layout: Layout(layout.as_raw()) };
    Ok((side, [row_bytes, height.into(), depth.max(layers).into()]))
}

fn with_image(
    call: Call<'_>,
    buffer: vk::Buffer,
    (image, layout): InLayout,
    regions: Vec<vk::BufferImageCopy>,
    uploads: bool,
) -> Result {
    call.record(move |to| {
        let (buffer, image) = (to.objects.get(buffer)?.id, to.objects.get(image)?);
        for it in &regions {
            let (image_side, extent) =
                image_side(image, layout, &it.image_subresource, it.image_offset, it.image_extent)?;
            let texels = u64::from(it.buffer_row_length.max(it.image_extent.width));
            let row_pitch = texels * u64::from(image.shape.format.texel_bytes());
            let slice_pitch =
                row_pitch.saturating_mul(it.buffer_image_height.max(it.image_extent.height).into());
            let buffer_side = buffer_side(buffer, it.buffer_offset, [row_pitch, slice_pitch]);
            let (source, target) =
                if uploads { (buffer_side, image_side) } else { (image_side, buffer_side) };
            to.recorder.copy(source, target, extent)?;
        }
        Ok(())
    })
}

fn older_regions(regions: &[vk::BufferImageCopy2<'_>]) -> Vec<vk::BufferImageCopy> {
    let older = |it: &vk::BufferImageCopy2<'_>| vk::BufferImageCopy {
        buffer_offset: it.buffer_offset,
        buffer_row_length: it.buffer_row_length,
        buffer_image_height: it.buffer_image_height,
        image_subresource: it.image_subresource,
        image_offset: it.image_offset,
        image_extent: it.image_extent,
    };
    regions.iter().map(older).collect()
}

pub fn upload(
    call: Call<'_>,
    buffer: vk::Buffer,
    image: vk::Image,
    layout: vk::ImageLayout,
    count: u32,
    regions: *const vk::BufferImageCopy,
) -> Result {
    with_image(call, buffer, (image, layout), list(regions, count).into(), true)
}

pub fn upload2(call: Call<'_>, info: &vk::CopyBufferToImageInfo2<'_>) -> Result {
    let regions = older_regions(list(info.p_regions, info.region_count));
    with_image(call, info.src_buffer, (info.dst_image, info.dst_image_layout), regions, true)
}

pub fn download(
    call: Call<'_>,
    image: vk::Image,
    layout: vk::ImageLayout,
    buffer: vk::Buffer,
    count: u32,
    regions: *const vk::BufferImageCopy,
) -> Result {
    with_image(call, buffer, (image, layout), list(regions, count).into(), false)
}

pub fn download2(call: Call<'_>, info: &vk::CopyImageToBufferInfo2<'_>) -> Result {
    let regions = older_regions(list(info.p_regions, info.region_count));
    with_image(call, info.dst_buffer, (info.src_image, info.src_image_layout), regions, false)
}

fn between_images(
    call: Call<'_>,
    source: InLayout,
    target: InLayout,
    regions: Vec<vk::ImageCopy>,
) -> Result {
    call.record(move |to| {
        for it in &regions {
            let (from, extent) = image_side(
                to.objects.get(source.0)?,
                source.1,
                &it.src_subresource,
                it.src_offset,
                it.extent,
            )?;
            let (at, _) = image_side(
                to.objects.get(target.0)?,
                target.1,
                &it.dst_subresource,
                it.dst_offset,
                it.extent,
            )?;
            to.recorder.copy(from, at, extent)?;
        }
        Ok(())
    })
}

pub fn copy_image(
    call: Call<'_>,
    source: vk::Image,
    source_layout: vk::ImageLayout,
    target: vk::Image,
    target_layout: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageCopy,
) -> Result {
    between_images(
        call,
        (source, source_layout),
        (target, target_layout),
        list(regions, count).into(),
    )
}

pub fn copy_image2(call: Call<'_>, info: &vk::CopyImageInfo2<'_>) -> Result {
    let regions = list(info.p_regions, info.region_count).iter().map(|it| vk::ImageCopy {
        src_subresource: it.src_subresource,
        src_offset: it.src_offset,
        dst_subresource: it.dst_subresource,
        dst_offset: it.dst_offset,
        extent: it.extent,
    });
    let (source, target) =
        ((info.src_image, info.src_image_layout), (info.dst_image, info.dst_image_layout));
    between_images(call, source, target, regions.collect())
}

fn fill_with(
    call: Call<'_>,
    buffer: vk::Buffer,
    offset: u64,
    size: u64,
    pattern: Vec<u8>,
) -> Result {
    call.record(move |to| {
        let buffer = to.objects.get(buffer)?;
        let range = memory::range(offset, size, buffer.bytes & !3);
        if size == vk::WHOLE_SIZE && range.start == range.end {
            return Ok(());
        }
        Ok(to.recorder.fill(buffer.id, range, &pattern, Fill::Plain(Layout::UNDEFINED))?)
    })
}

pub fn fill(call: Call<'_>, buffer: vk::Buffer, offset: u64, size: u64, word: u32) -> Result {
    fill_with(call, buffer, offset, size, word.to_ne_bytes().into())
}

pub fn update(
    call: Call<'_>,
    buffer: vk::Buffer,
    offset: u64,
    size: u64,
    data: *const c_void,
) -> Result {
    fill_with(call, buffer, offset, size, bytes(data, size as usize).into())
}

/// The bytes of one texel of a colour.
fn texel(Image { channels, channel_bytes, encoding, .. }: Image, colour: [u32; 4]) -> Vec<u8> {
    let largest = u32::MAX >> (32 - 8 * channel_bytes);
    let channels = colour.into_iter().take(channels.into()).map(|word| {
        match (encoding, f32::from_bits(word)) {
            (Encoding::Unorm, value) => (value.clamp(0.0, 1.0) * largest as f32).round() as u32,
            (Encoding::Snorm, value) => {
                (value.clamp(-1.0, 1.0) * (largest / 2) as f32).round() as i32 as u32
            }
            (Encoding::Float, value) if channel_bytes == 2 => f16::from_f32(value).to_bits().into(),
            _ => word,
        }
    });
    channels.flat_map(|bits| bits.to_le_bytes().into_iter().take(channel_bytes.into())).collect()
}

pub fn clear(
    call: Call<'_>,
    image: vk::Image,
    layout: vk::ImageLayout,
    &colour: &[u32; 4],
    count: u32,
    parts: *const vk::ImageSubresourceRange,
) -> Result {
    let parts = list(parts, count).to_vec();
    call.record(move |to| {
        let image = to.objects.get(image)?;
        let texel = texel(image::texels(image.shape.format, [1; 3]), colour);
        for part in &parts {
            for range in image.shape.ranges(part)? {
                to.recorder.fill(image.id, range, &texel, Fill::Plain(Layout(layout.as_raw())))?;
            }
        }
        Ok(())
    })
}
