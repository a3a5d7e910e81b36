//! Every kind of image binding reads what it should, and a format's limits are kept.

use crate::rig::{Rig, in_every_mode, with_rig};
use tidegate_core::backend::{Backend, Bound, Command, Grid, ImageRegion, KernelSpec};
use tidegate_core::*;
use tidegate_vk::Vulkan;

fn region(origin: [u32; 3], extent: [u32; 3]) -> ImageRegion {
    ImageRegion { origin, extent }
}

pub fn sample(rig: &mut Rig) -> Result<()> {
    let kinds = [
        BindingKind::CombinedImageSampler(ImageLayout::new(2, Numeric::Float, None)),
        BindingKind::SampledImage(ImageLayout::new(2, Numeric::Uint, None)),
        BindingKind::Sampler,
        BindingKind::StorageImage(ImageLayout::new(3, Numeric::Float, Some(Format::Rgba32Float))),
    ];
    let layout =
        [0, 1, 2, 3].map(|at| BindingLayout::new(at.into(), kinds[at as usize], Access::Write));
    let kernel =
        rig.kernel(include_bytes!("shaders/sample.spv"), &KernelSpec::new("main", &layout))?;
    let smooth = rig.image(ImageDesc::new_2d(Format::R16Float, [2, 1]))?;
    let integer = rig.image(ImageDesc::new_2d(Format::R16Uint, [2, 1]))?;
    let result = rig.image(ImageDesc::new_3d(Format::Rgba32Float, [1, 1, 2]))?;
    let (half_two, half_four) = (0x4000, 0x4400);
    let data = rig.upload(&[half_two, half_four, 7, 8, 0, 0, 0, 0u16])?;
    rig.run(|batch, objects| {
        let images @ [smooth, integer, result] =
            [smooth, integer, result].map(|id| objects.image(id));
        let (data, row) = (objects.buffer(data), region([0; 3], [2, 1, 1]));
        images.into_iter().for_each(|image| batch.record(Command::InitializeImage(image)));
        batch.barrier();
        batch.record(Command::CopyToImage { from: data, offset: 0, to: smooth, region: row });
        batch.record(Command::CopyToImage { from: data, offset: 4, to: integer, region: row });
        batch.barrier();
        let bind = |image, sampler| Bound::Image { image, sampler, access: Access::Write };
        let bound = [
            bind(smooth, Some(Sampler::new(Filter::Linear, Addressing::Repeat))),
            bind(integer, None),
            Bound::Sampler(Sampler::new(Filter::Nearest, Addressing::ClampToZero)),
            bind(result, None),
        ];
        batch.dispatch(kernel, Grid::Groups([1; 3]), &[], bound);
        batch.barrier();
        let region = region([0, 0, 1], [1; 3]);
        batch.record(Command::CopyFromImage { from: result, region, to: data, offset: 0 });
    })?;
    assert_eq!(rig.read::<f32>(data, 4)?, [3.0, 2.0, 8.0, 0.0]);
    Ok(())
}

#[test]
fn a_kernel_samples_and_stores_through_every_kind_of_binding() {
    in_every_mode(sample);
}

#[test]
fn an_extent_past_the_formats_limit_is_refused_by_name() {
    with_rig(Vulkan::options(), |rig| {
        assert!(!rig.gpu.format_support(Format::R32Uint).linear_filter);
        let error = rig.image(ImageDesc::new_2d(Format::R8Uint, [1, 1 << 24])).err().unwrap();
        assert_eq!((error.kind(), error.asked()), (ErrorKind::TooLarge, 1 << 24));
        assert!(error.name().contains("maxExtent"));
        Ok(())
    });
}
