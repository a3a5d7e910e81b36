//! Creates images and their views. An image is stored as packed texels, level by level and in each
//! level layer by layer.

use ash::vk::{self, Handle as _};
use std::ops::Range;
use tidegate_core::backend::Pitched;
use tidegate_core::{Format, ImageDesc};
use tidegate_interpreter as interpreter;
use tidegate_sim::device::{self, Id, Kind};

use crate::device::Call;
use crate::failure::{Failure, Result, mistake, refuse_if, require};
use crate::memory;
use crate::objects::Objects;
use crate::pointers::{Allocator, Out, list};

#[derive(Clone, Copy)]
pub struct Image {
    pub id: Id,
    pub shape: Shape,
    /// Its memory and offset, once it is bound.
    place: Option<(vk::DeviceMemory, u64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub format: Format,
    kind: Kind,
    extent: [u32; 3],
    levels: u32,
    layers: u32,
    /// It was created with `ALIAS`.
    may_have_twins: bool,
}

pub struct View {
    pub image: vk::Image,
    /// The bytes of its first level.
    pub range: Range<u64>,
    pub texels: interpreter::Image,
    pub has_levels: bool,
}

pub fn format(call: Call<'_>, format: vk::Format) -> Result<Format> {
    let physical = &call.device.physical;
    physical.format(format).map(|(format, _)| format).ok_or_else(|| {
        let text = format!("`{}` lacks VkFormat {}", physical.profile.name, format.as_raw());
        Failure::Refusal(vk::Result::ERROR_FORMAT_NOT_SUPPORTED, text)
    })
}

pub fn texels(format: Format, extent: [u32; 3]) -> interpreter::Image {
    device::texels(ImageDesc::new_3d(format, extent))
}

/// The levels or layers that a first and a count name, of `all`.
fn part(first: u32, count: u32, all: u32) -> Result<Range<u32>> {
    let end = if count == vk::REMAINING_MIP_LEVELS { all } else { first.saturating_add(count) };
    require(first < end && end <= all, "the image lacks those levels or layers")?;
    Ok(first..end)
}

impl Shape {
    fn new(call: Call<'_>, info: &vk::ImageCreateInfo<'_>) -> Result<Self> {
        refuse_if(info.samples != vk::SampleCountFlags::TYPE_1, "multisampled images")?;
        refuse_if(info.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING), "sparse images")?;
        let (format, extent) = (
            format(call, info.format)?,
            [info.extent.width, info.extent.height, info.extent.depth],
        );
        let (levels, layers) = (info.mip_levels, info.array_layers);
        let texels = extent.into_iter().map(u128::from).product::<u128>() * u128::from(layers);
        require(
            texels > 0 && (1..=32).contains(&levels),
            "the image is empty, or has too many levels",
        )?;
        if texels >> 48 > 0 {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.into());
        }
        let kind =
            if info.tiling == vk::ImageTiling::LINEAR { Kind::LinearImage } else { Kind::Image };
        let may_have_twins = info.flags.contains(vk::ImageCreateFlags::ALIAS);
        Ok(Self { format, kind, extent, levels, layers, may_have_twins })
    }

    fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|axis| (axis >> level).max(1))
    }

    fn layer_bytes(&self, level: u32) -> u64 {
        ImageDesc::new_3d(self.format, self.level_extent(level)).packed_bytes()
    }

    fn level_start(&self, level: u32) -> u64 {
        (0..level).map(|level| self.layer_bytes(level) * u64::from(self.layers)).sum()
    }

    fn bytes(&self) -> u64 {
        self.level_start(self.levels)
    }

    fn range(&self, level: u32, layers: &Range<u32>) -> Range<u64> {
        let at = |layer| self.level_start(level) + self.layer_bytes(level) * u64::from(layer);
        at(layers.start)..at(layers.end)
    }

    /// The bytes of each level that `asked` names.
    pub fn ranges(&self, asked: &vk::ImageSubresourceRange) -> Result<Vec<Range<u64>>> {
        let layers = part(asked.base_array_layer, asked.layer_count, self.layers)?;
        let levels = part(asked.base_mip_level, asked.level_count, self.levels)?;
        Ok(levels.map(|level| self.range(level, &layers)).collect())
    }

    /// Where the rows of a box of texels lie, and how many layers it has. Layers count as slices.
    pub fn rows(
        &self,
        asked: &vk::ImageSubresourceLayers,
        first: vk::Offset3D,
        size: [u32; 3],
    ) -> Result<(Pitched, u32)> {
        let level = part(asked.mip_level, 1, self.levels)?.start;
        let layers = part(asked.base_array_layer, asked.layer_count, self.layers)?;
        let (extent, first) =
            (self.level_extent(level), [first.x, first.y, first.z].map(|it| u64::from(it as u32)));
        // In a copy between layers and slices, the depth belongs to the side with slices.
        let size = [size[0], size[1], if extent[2] == 1 { 1 } else { size[2] }];
        let is_inside =
            (0..3).all(|axis| first[axis] + u64::from(size[axis]) <= extent[axis].into());
        require(is_inside, "the region leaves the image")?;
        let texel = u64::from(self.format.texel_bytes());
        let row_pitch = texel * u64::from(extent[0]);
        let slice_pitch = row_pitch * u64::from(extent[1]);
        let offset = self.range(level, &layers).start
            + first[0] * texel
            + first[1] * row_pitch
            + first[2] * slice_pitch;
        Ok((Pitched { offset, row_pitch, slice_pitch }, layers.len() as u32))
    }
}

pub fn create(
    call: Call<'_>,
    info: &vk::ImageCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Image>,
) -> Result {
    call.create(out, || {
        let (shape, exclusive) =
            (Shape::new(call, info)?, info.sharing_mode == vk::SharingMode::EXCLUSIVE);
        let id = call.gpu().memory.create(shape.kind, shape.bytes(), exclusive);
        Ok(Image { id, shape, place: None })
    })
}

/// The resource of an equal image in the same memory. With `ALIAS`, Vulkan makes the two share their
/// contents and layouts, so they are one resource to the simulated device.
fn twin(objects: &Objects, handle: vk::Image) -> Option<Id> {
    let own =
        objects.get(handle).ok().filter(|it| it.shape.may_have_twins && it.place.is_some())?;
    let others = objects.entries.iter().filter(|(key, _)| **key != handle.as_raw());
    let mut images = others.filter_map(|(_, entry)| entry.object.downcast_ref::<Image>());
    images.find(|it| (it.shape, it.place) == (own.shape, own.place)).map(|it| it.id)
}

pub fn destroy(call: Call<'_>, image: vk::Image, _: Allocator) -> Result {
    let mut objects = call.objects();
    let has_twin = twin(&objects, image).is_some();
    call.destroy(&mut objects, image, |gpu, image, _| match has_twin {
        true => Ok(()),
        false => gpu.destroy_resource(image.id, false),
    })
}

pub fn get(call: Call<'_>, image: vk::Image) -> Result<Image> {
    call.objects().get(image).copied()
}

pub fn bind(call: Call<'_>, image: vk::Image, memory: vk::DeviceMemory, offset: u64) -> Result {
    memory::bind(call, get(call, image)?.id, memory, offset)?;
    let mut objects = call.objects();
    objects.get_mut(image)?.place = Some((memory, offset));
    if let Some(shared) = twin(&objects, image) {
        let own = std::mem::replace(&mut objects.get_mut(image)?.id, shared);
        call.gpu().destroy_resource(own, false)?;
    }
    Ok(())
}

pub fn bind2(call: Call<'_>, count: u32, infos: *const vk::BindImageMemoryInfo<'_>) -> Result {
    list(infos, count).iter().try_for_each(|it| bind(call, it.image, it.memory, it.memory_offset))
}

pub fn requirements(call: Call<'_>, image: vk::Image, out: Out<vk::MemoryRequirements>) -> Result {
    let shape = get(call, image)?.shape;
    out.set(memory::requirements(call, shape.kind, shape.bytes()));
    Ok(())
}

pub fn requirements2(
    call: Call<'_>,
    info: &vk::ImageMemoryRequirementsInfo2<'_>,
    out: &mut vk::MemoryRequirements2<'_>,
) -> Result {
    let shape = get(call, info.image)?.shape;
    memory::put_requirements(call, shape.kind, shape.bytes(), out)
}

pub fn requirements_of(
    call: Call<'_>,
    info: &vk::DeviceImageMemoryRequirements<'_>,
    out: &mut vk::MemoryRequirements2<'_>,
) -> Result {
    let info =
        list(info.p_create_info, 1).first().ok_or_else(|| mistake("no image is described"))?;
    let shape = Shape::new(call, info)?;
    memory::put_requirements(call, shape.kind, shape.bytes(), out)
}

pub fn layout(
    call: Call<'_>,
    image: vk::Image,
    asked: &vk::ImageSubresource,
    out: Out<vk::SubresourceLayout>,
) -> Result {
    let (shape, mip_level) = (get(call, image)?.shape, asked.mip_level);
    let layer = vk::ImageSubresourceLayers {
        mip_level,
        base_array_layer: asked.array_layer,
        layer_count: 1,
        ..Default::default()
    };
    let (Pitched { offset, row_pitch, slice_pitch }, _) =
        shape.rows(&layer, Default::default(), [1; 3])?;
    let size = shape.layer_bytes(mip_level);
    out.set(vk::SubresourceLayout {
        offset,
        size,
        row_pitch,
        array_pitch: size,
        depth_pitch: slice_pitch,
    });
    Ok(())
}

pub fn create_view(
    call: Call<'_>,
    info: &vk::ImageViewCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::ImageView>,
) -> Result {
    use vk::{ComponentSwizzle as Swizzle, ImageViewType as Type};
    call.create(out, || {
        let (shape, format, asked) =
            (get(call, info.image)?.shape, format(call, info.format)?, &info.subresource_range);
        let vk::ComponentMapping { r, g, b, a } = info.components;
        let channels = [(r, Swizzle::R), (g, Swizzle::G), (b, Swizzle::B), (a, Swizzle::A)];
        refuse_if(
            channels.iter().any(|&(it, own)| it != own && it != Swizzle::IDENTITY),
            "swizzled views",
        )?;
        refuse_if([Type::CUBE, Type::CUBE_ARRAY].contains(&info.view_type), "cube views")?;
        refuse_if(
            shape.extent[2] > 1 && info.view_type != Type::TYPE_3D,
            "2-D views of 3-D images",
        )?;
        require(
            format.texel_bytes() == shape.format.texel_bytes(),
            "the view's texels differ in size from the image's",
        )?;
        let ranges = shape.ranges(asked)?;
        let mut extent = shape.level_extent(asked.base_mip_level);
        let layers = part(asked.base_array_layer, asked.layer_count, shape.layers)?.len() as u32;
        extent[if info.view_type == Type::TYPE_1D_ARRAY { 1 } else { 2 }] *= layers;
        let (range, has_levels) = (ranges[0].clone(), ranges.len() > 1);
        Ok(View { image: info.image, range, texels: texels(format, extent), has_levels })
    })
}
