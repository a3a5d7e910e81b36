//! Images with their views, and samplers. After initialization an image is always in `GENERAL`.

use crate::device::Device;
use crate::error::{During, check_limit, unsupported};
use ash::vk::{self, FormatFeatureFlags as Can, Handle, ImageUsageFlags as Usage};
use tidegate_core::backend::Requirements;
use tidegate_core::{
    Addressing, ErrorKind, Filter, Format, FormatSupport, ImageDesc, Numeric, Result, Sampler,
};

pub(crate) const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

/// A `VkImage` with its view, as the core holds it.
#[derive(Debug)]
pub struct VulkanImage {
    pub(crate) handle: vk::Image,
    pub(crate) view: vk::ImageView,
    desc: ImageDesc,
    pub(crate) owned: bool,
}

impl VulkanImage {
    /// Wraps the application's `VkImage` and `VkImageView` for `Context::import_image`. They are
    /// never destroyed.
    ///
    /// # Safety
    /// They belong to the backend's device, match `desc`, and outlive the work that uses them. The
    /// image has memory, optimal tiling and one sample. The view is of the first level and of the
    /// layers that `desc` has, without a swizzle.
    /// The usage flags cover every use that the image gets. During that work it
    /// is in the `GENERAL` layout, and the compute queues' family may use it.
    pub unsafe fn from_raw(image: u64, view: u64, desc: ImageDesc) -> Self {
        let (handle, view) = (vk::Image::from_raw(image), vk::ImageView::from_raw(view));
        Self { handle, view, desc, owned: false }
    }

    /// The `VkImage`. One of ours is in the `GENERAL` layout once work on it has run.
    pub fn raw(&self) -> u64 {
        self.handle.as_raw()
    }

    /// The `VkImageView`.
    pub fn raw_view(&self) -> u64 {
        self.view.as_raw()
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.desc.format().numeric() != Numeric::Float
    }

    /// A box of the core's, as Vulkan's layers, offset and extent.
    pub(crate) fn locate(
        &self,
        mut origin: [u32; 3],
        mut extent: [u32; 3],
    ) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .base_array_layer(take_layers(&self.desc, &mut origin, 0))
            .layer_count(take_layers(&self.desc, &mut extent, 1));
        let [x, y, z] = origin.map(u32::cast_signed);
        (layers, vk::Offset3D { x, y, z }, native_extent(extent))
    }

    /// Images are exclusive, since only the one compute family uses them.
    ///
    /// # Safety
    /// No extent is zero.
    pub(crate) unsafe fn create(device: &Device, desc: &ImageDesc) -> Result<(Self, Requirements)> {
        let support = format_support(device, desc.format());
        if !support.storage && !support.sampled {
            return Err(unsupported(desc.format().name()));
        }
        let only_if = |on, usage| if on { usage } else { Usage::empty() };
        let kernel_use =
            only_if(support.storage, Usage::STORAGE) | only_if(support.sampled, Usage::SAMPLED);
        let mut extent = desc.extent();
        let layers = take_layers(desc, &mut extent, 1);
        let info = vk::ImageCreateInfo::default()
            .image_type(native_types(desc).0)
            .format(native_format(desc.format()))
            .extent(native_extent(extent))
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::TRANSFER_SRC | Usage::TRANSFER_DST | kernel_use);
        check_shape(device, desc, &info)?;
        // SAFETY: the device has just accepted this format, usage and extent.
        unsafe {
            let handle = device.raw.create_image(&info, None).during("vkCreateImage")?;
            let needs = device.requirements(device.raw.get_image_memory_requirements(handle));
            Ok((Self { handle, view: vk::ImageView::null(), desc: *desc, owned: true }, needs))
        }
    }

    /// # Safety
    /// The image is new, and the place meets its requirements.
    pub(crate) unsafe fn bind(
        &mut self,
        device: &Device,
        memory: vk::DeviceMemory,
        offset: u64,
    ) -> Result<()> {
        let info = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(native_types(&self.desc).1)
            .format(native_format(self.desc.format()))
            .subresource_range(WHOLE_IMAGE);
        // SAFETY: the caller's promise; the image has its memory before it gets a view.
        unsafe {
            device
                .raw
                .bind_image_memory(self.handle, memory, offset)
                .during("vkBindImageMemory")?;
            self.view = device.raw.create_image_view(&info, None).during("vkCreateImageView")?;
        }
        Ok(())
    }

    /// # Safety
    /// The device does not use the image.
    pub(crate) unsafe fn destroy(self, device: &Device) {
        if self.owned {
            // SAFETY: the caller's promise. A null view is ignored.
            unsafe {
                device.raw.destroy_image_view(self.view, None);
                device.raw.destroy_image(self.handle, None);
            }
        }
    }
}

/// The limits for one format and usage, which the device's general limits do not imply.
fn check_shape(device: &Device, desc: &ImageDesc, info: &vk::ImageCreateInfo<'_>) -> Result<()> {
    let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, .. } = *info;
    let (instance, physical) = (&device.instance.raw, device.physical);
    // SAFETY: the format is a core one, and the usage is not empty.
    let limits = match unsafe {
        instance.get_physical_device_image_format_properties(
            physical, format, image_type, tiling, usage, flags,
        )
    } {
        Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED) => Err(unsupported(desc.format().name())),
        other => other.during("vkGetPhysicalDeviceImageFormatProperties"),
    }?;
    let (layers, most) = (info.array_layers.into(), limits.max_array_layers.into());
    check_limit(ErrorKind::TooLarge, "the format's maxArrayLayers", layers, most)?;
    let axes = |it: vk::Extent3D| [it.width, it.height, it.depth];
    for (asked, allowed) in axes(info.extent).into_iter().zip(axes(limits.max_extent)) {
        check_limit(ErrorKind::TooLarge, "the format's maxExtent", asked.into(), allowed.into())?;
    }
    let bytes = desc.packed_bytes();
    check_limit(ErrorKind::TooLarge, "maxResourceSize", bytes, limits.max_resource_size)
}

/// Takes the axis of an image's layers out of a point or size, which gets `none` there. That is also
/// the answer for an image without layers.
fn take_layers(desc: &ImageDesc, axes: &mut [u32; 3], none: u32) -> u32 {
    let axis = axes.get_mut(usize::from(desc.dimensions())).filter(|_| desc.is_arrayed());
    axis.map_or(none, |axis| core::mem::replace(axis, none))
}

fn native_types(desc: &ImageDesc) -> (vk::ImageType, vk::ImageViewType) {
    use vk::{ImageType as Image, ImageViewType as View};
    match (desc.dimensions(), desc.is_arrayed()) {
        (1, false) => (Image::TYPE_1D, View::TYPE_1D),
        (1, true) => (Image::TYPE_1D, View::TYPE_1D_ARRAY),
        (2, false) => (Image::TYPE_2D, View::TYPE_2D),
        (2, true) => (Image::TYPE_2D, View::TYPE_2D_ARRAY),
        _ => (Image::TYPE_3D, View::TYPE_3D),
    }
}

fn native_extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D { width, height, depth }
}

pub(crate) fn format_support(device: &Device, format: Format) -> FormatSupport {
    let (instance, format) = (&device.instance.raw, native_format(format));
    // SAFETY: the format is a core one.
    let all = unsafe { instance.get_physical_device_format_properties(device.physical, format) };
    let can = |it| all.optimal_tiling_features.contains(it | Can::TRANSFER_SRC | Can::TRANSFER_DST);
    let linear = can(Can::SAMPLED_IMAGE | Can::SAMPLED_IMAGE_FILTER_LINEAR);
    let mut support = FormatSupport::new(can(Can::STORAGE_IMAGE), can(Can::SAMPLED_IMAGE), linear);
    support.storage_texels = all.buffer_features.contains(Can::STORAGE_TEXEL_BUFFER);
    support.uniform_texels = all.buffer_features.contains(Can::UNIFORM_TEXEL_BUFFER);
    support
}

pub(crate) fn native_format(format: Format) -> vk::Format {
    match format {
        Format::R8Unorm => vk::Format::R8_UNORM,
        Format::R8Uint => vk::Format::R8_UINT,
        Format::R8Sint => vk::Format::R8_SINT,
        Format::Rg8Unorm => vk::Format::R8G8_UNORM,
        Format::Rgba8Unorm => vk::Format::R8G8B8A8_UNORM,
        Format::Rgba8Snorm => vk::Format::R8G8B8A8_SNORM,
        Format::Rgba8Uint => vk::Format::R8G8B8A8_UINT,
        Format::Rgba8Sint => vk::Format::R8G8B8A8_SINT,
        Format::R16Float => vk::Format::R16_SFLOAT,
        Format::R16Uint => vk::Format::R16_UINT,
        Format::R16Sint => vk::Format::R16_SINT,
        Format::Rg16Float => vk::Format::R16G16_SFLOAT,
        Format::Rgba16Float => vk::Format::R16G16B16A16_SFLOAT,
        Format::Rgba16Uint => vk::Format::R16G16B16A16_UINT,
        Format::Rgba16Sint => vk::Format::R16G16B16A16_SINT,
        Format::R32Float => vk::Format::R32_SFLOAT,
        Format::R32Uint => vk::Format::R32_UINT,
        Format::R32Sint => vk::Format::R32_SINT,
        Format::Rg32Float => vk::Format::R32G32_SFLOAT,
        Format::Rgba32Float => vk::Format::R32G32B32A32_SFLOAT,
        Format::Rgba32Uint => vk::Format::R32G32B32A32_UINT,
        Format::Rgba32Sint => vk::Format::R32G32B32A32_SINT,
        // No device supports this one, so a format from a newer core is refused by name.
        _ => vk::Format::UNDEFINED,
    }
}

const FILTERS: [(Filter, vk::Filter); 2] =
    [(Filter::Nearest, vk::Filter::NEAREST), (Filter::Linear, vk::Filter::LINEAR)];
const MODES: [(Addressing, vk::SamplerAddressMode); 4] = [
    (Addressing::ClampToEdge, vk::SamplerAddressMode::CLAMP_TO_EDGE),
    (Addressing::ClampToZero, vk::SamplerAddressMode::CLAMP_TO_BORDER),
    (Addressing::Repeat, vk::SamplerAddressMode::REPEAT),
    (Addressing::MirroredRepeat, vk::SamplerAddressMode::MIRRORED_REPEAT),
];

/// Every sampler, made on first use. Integer images have their own, for the border's type.
#[derive(Default)]
pub(crate) struct Samplers([[[vk::Sampler; 2]; MODES.len()]; FILTERS.len()]);

impl Samplers {
    pub(crate) fn get(
        &mut self,
        device: &Device,
        sampler: Sampler,
        integer: bool,
    ) -> Result<vk::Sampler> {
        use vk::BorderColor as Border;
        let filter = FILTERS.iter().position(|it| it.0 == sampler.filter());
        let mode = MODES.iter().position(|it| it.0 == sampler.addressing());
        let (filter, mode) = filter.zip(mode).ok_or(unsupported("this sampler"))?;
        let slot = &mut self.0[filter][mode][usize::from(integer)];
        if slot.is_null() {
            let (filter, mode) = (FILTERS[filter].1, MODES[mode].1);
            let borders = [Border::FLOAT_TRANSPARENT_BLACK, Border::INT_TRANSPARENT_BLACK];
            let info = vk::SamplerCreateInfo::default()
                .mag_filter(filter)
                .min_filter(filter)
                .address_mode_u(mode)
                .address_mode_v(mode)
                .address_mode_w(mode)
                .border_color(borders[usize::from(integer)]);
            // SAFETY: none of these settings needs a feature.
            *slot = unsafe { device.raw.create_sampler(&info, None) }.during("vkCreateSampler")?;
        }
        Ok(*slot)
    }

    pub(crate) fn create_all(&mut self, device: &Device) -> Result<()> {
        for (filter, _) in FILTERS {
            for (addressing, _) in MODES {
                self.get(device, Sampler::new(filter, addressing), false)?;
                self.get(device, Sampler::new(filter, addressing), true)?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// The device uses none of them.
    pub(crate) unsafe fn destroy(&mut self, device: &Device) {
        for &sampler in core::mem::take(&mut self.0).as_flattened().as_flattened() {
            // SAFETY: the caller's promise. A null handle is ignored.
            unsafe { device.raw.destroy_sampler(sampler, None) };
        }
    }
}
