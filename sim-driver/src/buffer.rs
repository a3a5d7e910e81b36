//! Creates buffers and texel views of them, and gives out their device addresses.

use ash::vk;
use std::ops::Range;
use tidegate_interpreter as interpreter;
use tidegate_sim::device::{Id, Kind};

use crate::device::Call;
use crate::failure::{Result, refuse_if, require};
use crate::pointers::{Allocator, Out, list};
use crate::{image, memory};

#[derive(Clone, Copy)]
pub struct Buffer {
    pub id: Id,
    pub bytes: u64,
    has_address: bool,
}

pub struct View {
    pub buffer: vk::Buffer,
    pub range: Range<u64>,
    pub texels: interpreter::Image,
}

pub fn create(
    call: Call<'_>,
    info: &vk::BufferCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Buffer>,
) -> Result {
    call.create(out, || {
        refuse_if(info.flags.contains(vk::BufferCreateFlags::SPARSE_BINDING), "sparse buffers")?;
        let (bytes, exclusive) = (info.size, info.sharing_mode == vk::SharingMode::EXCLUSIVE);
        let has_address = info.usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
        Ok(Buffer {
            id: call.gpu().memory.create(Kind::Buffer, bytes, exclusive),
            bytes,
            has_address,
        })
    })
}

pub fn destroy(call: Call<'_>, buffer: vk::Buffer, _: Allocator) -> Result {
    call.destroy(&mut call.objects(), buffer, |gpu, buffer, _| {
        gpu.destroy_resource(buffer.id, false)
    })
}

pub fn get(call: Call<'_>, buffer: vk::Buffer) -> Result<Buffer> {
    call.objects().get(buffer).copied()
}

pub fn bind(call: Call<'_>, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64) -> Result {
    memory::bind(call, get(call, buffer)?.id, memory, offset)
}

pub fn bind2(call: Call<'_>, count: u32, infos: *const vk::BindBufferMemoryInfo<'_>) -> Result {
    list(infos, count).iter().try_for_each(|it| bind(call, it.buffer, it.memory, it.memory_offset))
}

pub fn requirements(
    call: Call<'_>,
    buffer: vk::Buffer,
    out: Out<vk::MemoryRequirements>,
) -> Result {
    out.set(memory::requirements(call, Kind::Buffer, get(call, buffer)?.bytes));
    Ok(())
}

pub fn requirements2(
    call: Call<'_>,
    info: &vk::BufferMemoryRequirementsInfo2<'_>,
    out: &mut vk::MemoryRequirements2<'_>,
) -> Result {
    memory::put_requirements(call, Kind::Buffer, get(call, info.buffer)?.bytes, out)
}

pub fn requirements_of(
    call: Call<'_>,
    info: &vk::DeviceBufferMemoryRequirements<'_>,
    out: &mut vk::MemoryRequirements2<'_>,
) -> Result {
    let bytes = list(info.p_create_info, 1).first().map_or(0, |info| info.size);
    memory::put_requirements(call, Kind::Buffer, bytes, out)
}

pub fn address(call: Call<'_>, info: &vk::BufferDeviceAddressInfo<'_>) -> Result<u64> {
    let buffer = get(call, info.buffer)?;
    if let Err(failure) =
        require(buffer.has_address, "the buffer lacks the usage SHADER_DEVICE_ADDRESS")
    {
        _ = call.fail(failure);
    }
    Ok(call.gpu().memory.address(buffer.id))
}

pub fn create_view(
    call: Call<'_>,
    info: &vk::BufferViewCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::BufferView>,
) -> Result {
    call.create(out, || {
        let format = image::format(call, info.format)?;
        let range = memory::range(info.offset, info.range, get(call, info.buffer)?.bytes);
        let count = range.end.saturating_sub(range.start) / u64::from(format.texel_bytes());
        let texels = image::texels(format, [count.try_into().unwrap_or(u32::MAX), 1, 1]);
        Ok(View { buffer: info.buffer, range, texels })
    })
}
