//! The image kernels, over every format and sampler that the device has.

use tidegate::{
    Addressing, Context, Dispatch, Filter, Format, Image, ImageDesc, Numeric, Result, Sampler,
    Stream, backend::Backend,
};

use crate::{
    generator::Rng,
    kernels::modules,
    rig::{Extra, Rig},
};

/// What to bind as in `image.glsl`.
pub struct Images {
    flat: Format,
    deep: Format,
    sampler: Sampler,
}

/// Random texels that survive a round trip: no NaN, no subnormal, and one spelling of -1.
pub fn texels(desc: ImageDesc, rng: &mut Rng) -> Vec<u32> {
    let format = desc.format();
    let tame = |word: u32| match (format.numeric(), format.texel_bytes() / format.channels()) {
        (Numeric::Float, 4) => word & 0x81ff_ffff | 0x3e00_0000,
        (Numeric::Float, 2) => word & 0x8fff_8fff | 0x3000_3000,
        _ if format == Format::Rgba8Snorm => word | 0x0101_0101,
        _ => word,
    };
    (0..desc.packed_bytes() / 4).map(|_| tame(rng.word())).collect()
}

impl Images {
    /// The push constants: what conversion may lose, and filtering. Texels are below 2, and devices
    /// may filter in the precision of the format.
    pub fn allowed_errors(&self) -> Vec<u32> {
        let filtering = match self.flat.texel_bytes() / self.flat.channels() {
            1 => 2.0 / 127.0,
            2 => 1.0 / 1024.0,
            _ => 1e-6,
        };
        let conversion = if self.flat.texel_bytes() == self.flat.channels() { 4e-5 } else { 1e-37 };
        [conversion, filtering].map(f32::to_bits).into()
    }

    /// Gives the two storage images.
    pub fn bind<B: Backend>(
        &self,
        gpu: &mut Context<B>,
        dispatch: &mut Dispatch<'_>,
    ) -> Result<[Image; 2]> {
        let mut rng = Rng::new(2);
        let mut filled = |desc| {
            let image = gpu.create_image(desc)?;
            gpu.on(Stream::DEFAULT).write_image(image, &texels(desc, &mut rng)).map(|_| image)
        };
        let (flat, deep) =
            (ImageDesc::new_2d(self.flat, [16, 16]), ImageDesc::new_3d(self.deep, [8, 4, 8]));
        dispatch
            .bind(5, (filled(flat)?, self.sampler))
            .bind(6, filled(deep)?)
            .bind(7, self.sampler);
        let written = [filled(flat)?, filled(deep)?];
        dispatch.bind(8, written[0]).bind(9, written[1]);
        Ok(written)
    }
}

fn compare(rig: &mut Rig, kernel: &str, build: usize, images: Images) {
    let (compiler, module) = modules(kernel).cycle().nth(build).unwrap();
    let label = format!("{kernel} by {compiler:?}, {:?}, {:?}", images.flat, images.sampler);
    rig.compare(&label, module, Extra::Images(&images));
}

pub fn every_format_converts_alike() {
    let mut rig = Rig::open();
    for (build, &format) in Format::ALL.iter().enumerate() {
        let kernel = match format.numeric() {
            Numeric::Uint => "image_uint",
            Numeric::Sint => "image_sint",
            _ => "image_float",
        };
        let linear = rig.device.format_support(format).linear_filter;
        let sampler = if linear { Sampler::LINEAR } else { Sampler::NEAREST };
        compare(&mut rig, kernel, build, Images { flat: format, deep: format, sampler });
    }
    rig.finish();
}

pub fn every_sampler_filters_alike() {
    use Addressing::*;
    let mut rig = Rig::open();
    for (build, addressing) in
        [ClampToEdge, ClampToZero, Repeat, MirroredRepeat].into_iter().enumerate()
    {
        for (filter, format) in
            [(Filter::Nearest, Format::Rgba32Float), (Filter::Linear, Format::Rg16Float)]
        {
            let sampler = Sampler::new(filter, addressing);
            compare(&mut rig, "image_float", build, Images { flat: format, deep: format, sampler });
        }
    }
    rig.finish();
}

pub fn texel_atomics_agree() {
    let mut rig = Rig::open();
    for build in 0..modules("image_atomics").count() {
        let images =
            Images { flat: Format::R32Uint, deep: Format::Rg16Float, sampler: Sampler::NEAREST };
        compare(&mut rig, "image_atomics", build, images);
    }
    rig.finish();
}
