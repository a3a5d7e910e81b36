//! Records the core's commands. A barrier names only the stages in use: `ALL_COMMANDS` costs
//! three times as much, and on NVIDIA the indirect stage twice, so only the barriers on either side
//! of an indirect dispatch name it.

use crate::batch::{Batch, Grids};
use crate::buffer::VulkanBuffer;
use crate::device::Device;
use crate::error::unsupported;
use crate::image::{VulkanImage, WHOLE_IMAGE};
use crate::pipeline::Kernel;
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use tidegate_core::Result;
use tidegate_core::backend::{Barrier, Command, Grid, ImageRegion, Pitched};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const ROWS_PER_CALL: usize = 64;

/// # Safety
/// The batch is recording, and the command is valid on its queue.
#[inline]
pub(crate) unsafe fn record(
    device: &Device,
    batch: &mut Batch,
    command: Command<'_, VulkanBuffer, VulkanImage>,
) -> Result<()> {
    let (raw, commands) = (&device.raw, batch.commands);
    // SAFETY: the caller's promise.
    unsafe {
        match command {
            Command::Barrier(kind) => barrier(device, batch, kind)?,
            Command::Fill { buffer, offset, bytes, value } => {
                raw.cmd_fill_buffer(commands, buffer.handle, offset, bytes, value.to_le());
            }
            Command::Copy { from, from_offset: src_offset, to, to_offset: dst_offset, bytes } => {
                let region = vk::BufferCopy { src_offset, dst_offset, size: bytes };
                raw.cmd_copy_buffer(commands, from.handle, to.handle, &[region]);
            }
            Command::CopyStrided { from, from_rows, to, to_rows, extent } => {
                for_rows(from_rows, to_rows, extent, &mut |rows| {
                    raw.cmd_copy_buffer(commands, from.handle, to.handle, rows);
                });
            }
            Command::InitializeImage(image) => initialize(raw, commands, image.handle),
            Command::CopyToImage { from, offset, to, region } => {
                let copy = [packed_copy(offset, to, region)];
                raw.cmd_copy_buffer_to_image(commands, from.handle, to.handle, GENERAL, &copy);
            }
            Command::CopyFromImage { from, region, to, offset } => {
                let copy = [packed_copy(offset, from, region)];
                raw.cmd_copy_image_to_buffer(commands, from.handle, GENERAL, to.handle, &copy);
            }
            Command::CopyImage { from, region, to, to_origin } => {
                let copy = [image_copy(from, region, to_origin)];
                raw.cmd_copy_image(commands, from.handle, GENERAL, to.handle, GENERAL, &copy);
            }
            Command::ResetTimestamps { count } => {
                raw.cmd_reset_query_pool(commands, batch.query_pool(device)?, 0, count);
            }
            Command::Timestamp { index, end } => {
                let stage = if end { Stage::BOTTOM_OF_PIPE } else { Stage::TOP_OF_PIPE };
                raw.cmd_write_timestamp(commands, stage, batch.query_pool(device)?, index);
            }
            _ => return Err(unsupported("this command")),
        }
    }
    Ok(())
}

/// # Safety
/// The batch is recording, the kernel's resources are bound, and `push` and `grid` suit it.
#[inline(always)]
pub(crate) unsafe fn launch(
    device: &Device,
    batch: &mut Batch,
    kernel: &Kernel,
    grid: Grid<'_, VulkanBuffer>,
    push: &[u8],
) {
    let (raw, commands) = (&device.raw, batch.commands);
    // SAFETY: the caller's promise.
    unsafe {
        if !push.is_empty() {
            raw.cmd_push_constants(commands, kernel.layout, vk::ShaderStageFlags::COMPUTE, 0, push);
        }
        match grid {
            Grid::Groups([x, y, z]) => raw.cmd_dispatch(commands, x, y, z),
            Grid::Indirect(buffer, at) => {
                if batch.grids == Grids::Hidden {
                    let grids = (Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ);
                    memory_barrier(device, batch, Stage::empty(), grids);
                }
                batch.grids = Grids::Read;
                raw.cmd_dispatch_indirect(commands, buffer.handle, at);
            }
        }
    }
}

/// # Safety
/// The batch is recording on a compute queue.
#[inline]
pub(crate) unsafe fn bind_pipeline(device: &Device, batch: &mut Batch, kernel: &Kernel) {
    if batch.bound != kernel.pipeline {
        batch.bound = kernel.pipeline;
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: the caller's promise.
        unsafe { device.raw.cmd_bind_pipeline(batch.commands, point, kernel.pipeline) };
    }
}

/// # Safety
/// The batch is recording.
#[inline]
unsafe fn barrier(device: &Device, batch: &mut Batch, kind: Barrier) -> Result<()> {
    let (mut later, mut accesses) =
        (Stage::TRANSFER, Access::TRANSFER_READ | Access::TRANSFER_WRITE);
    if batch.is_compute {
        later |= Stage::COMPUTE_SHADER;
        accesses |= Access::SHADER_READ | Access::SHADER_WRITE | Access::UNIFORM_READ;
    }
    let mut indirect = Stage::empty();
    match kind {
        Barrier::Device if batch.grids == Grids::Read => {
            (indirect, batch.grids) = (Stage::DRAW_INDIRECT, Grids::Visible);
            (later, accesses) = (later | indirect, accesses | Access::INDIRECT_COMMAND_READ);
        }
        // An earlier batch's reads of grids are covered too: the stage precedes the compute one.
        Barrier::Device => batch.grids = Grids::Hidden,
        Barrier::Host => (later, accesses) = (Stage::HOST, Access::HOST_READ | Access::HOST_WRITE),
        _ => return Err(unsupported("this barrier")),
    }
    // SAFETY: the caller's promise; the queue has these stages.
    unsafe { memory_barrier(device, batch, indirect, (later, accesses)) };
    Ok(())
}

/// Orders `later` after every earlier write, and after the stages in `also`.
///
/// # Safety
/// The batch is recording on a queue that has these stages.
#[inline]
unsafe fn memory_barrier(device: &Device, batch: &Batch, also: Stage, later: (Stage, Access)) {
    let (mut earlier, mut writes) = (Stage::TRANSFER | also, Access::TRANSFER_WRITE);
    if batch.is_compute {
        (earlier, writes) = (earlier | Stage::COMPUTE_SHADER, writes | Access::SHADER_WRITE);
    }
    let memory = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(later.1)];
    let (commands, flags) = (batch.commands, vk::DependencyFlags::empty());
    // SAFETY: the caller's promise.
    unsafe {
        device.raw.cmd_pipeline_barrier(commands, earlier, later.0, flags, &memory, &[], &[])
    };
}

/// The layout change sits between two transfer stages, so it is ordered as any transfer is.
///
/// # Safety
/// `commands` is recording on a compute queue, and the image has memory.
unsafe fn initialize(raw: &ash::Device, commands: vk::CommandBuffer, image: vk::Image) {
    let change = vk::ImageMemoryBarrier::default()
        .src_access_mask(Access::TRANSFER_WRITE)
        .dst_access_mask(Access::TRANSFER_WRITE)
        .old_layout(vk::ImageLayout::UNDEFINED)
        .new_layout(GENERAL)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .image(image)
        .subresource_range(WHOLE_IMAGE);
    let (stage, flags) = (Stage::TRANSFER, vk::DependencyFlags::empty());
    // SAFETY: the caller's promise.
    unsafe {
        raw.cmd_pipeline_barrier(commands, stage, stage, flags, &[], &[], &[change]);
        raw.cmd_clear_color_image(commands, image, GENERAL, &Default::default(), &[WHOLE_IMAGE]);
    }
}

/// Gives `copy` the regions of a strided copy, some at a time. Rows that touch are joined.
fn for_rows(
    from: Pitched,
    to: Pitched,
    [mut size, mut rows, slices]: [u64; 3],
    copy: &mut dyn FnMut(&[vk::BufferCopy]),
) {
    if from.row_pitch == size && to.row_pitch == size {
        (size, rows) = (size * rows, 1);
    }
    let (mut regions, mut count) = ([vk::BufferCopy::default(); ROWS_PER_CALL], 0);
    for slice in 0..slices {
        for row in 0..rows {
            let start = |it: Pitched| it.offset + slice * it.slice_pitch + row * it.row_pitch;
            regions[count] =
                vk::BufferCopy { src_offset: start(from), dst_offset: start(to), size };
            count += 1;
            if count == ROWS_PER_CALL || (slice + 1, row + 1) == (slices, rows) {
                copy(&regions[..core::mem::take(&mut count)]);
            }
        }
    }
}

fn packed_copy(offset: u64, image: &VulkanImage, region: ImageRegion) -> vk::BufferImageCopy {
    let (layers, origin, extent) = image.locate(region.origin, region.extent);
    vk::BufferImageCopy::default()
        .buffer_offset(offset)
        .image_subresource(layers)
        .image_offset(origin)
        .image_extent(extent)
}

/// The other image has the same axes as `image`.
fn image_copy(image: &VulkanImage, region: ImageRegion, to_origin: [u32; 3]) -> vk::ImageCopy {
    let (src_subresource, src_offset, extent) = image.locate(region.origin, region.extent);
    let (dst_subresource, dst_offset, _) = image.locate(to_origin, region.extent);
    vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent }
}
