//! Makes what an optional kernel declares beyond the common bindings, each of 256 random elements.

use tidegate::{
    Address, Addressing, ArrayLength, Binding, BindingKind, BindingLayout, Buffer, Context,
    Dispatch, Filter, Format, FormatSupport, Image, ImageDesc, ImageLayout, Numeric, Result, Slot,
    Stream, backend::Backend,
};

use crate::{generator::Rng, images::texels};

const FIRST_BINDING: u16 = 5;
/// The elements of an open array, and the buffers that are reached by address.
const MANY: usize = 40;

#[derive(Default)]
pub struct Resources {
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
    bound: Vec<(Slot, bool, Vec<Binding>)>,
    /// The table, then the buffers whose addresses it holds.
    addresses: Vec<Address>,
}

/// The declared format, or the `nth` that fits, from the widest down.
fn format<B: Backend>(
    gpu: &Context<B>,
    layout: ImageLayout,
    nth: usize,
    fits: fn(FormatSupport) -> bool,
) -> Format {
    let usable = |it: &Format| it.numeric() == layout.numeric && fits(gpu.format_support(*it));
    layout.format.or(Format::ALL.iter().rev().copied().filter(usable).cycle().nth(nth)).unwrap()
}

impl Resources {
    pub fn new<B: Backend>(
        gpu: &mut Context<B>,
        layouts: &[BindingLayout],
        has_addresses: bool,
    ) -> Result<Self> {
        let (mut this, mut rng) = (Self::default(), Rng::new(3));
        for layout in layouts.iter().filter(|it| it.slot.binding() >= FIRST_BINDING) {
            let count = match layout.array() {
                Some(ArrayLength::Exactly(count)) => count.into(),
                Some(ArrayLength::UpTo(_)) => MANY,
                None => 1,
            };
            let elements = (0..count).map(|nth| this.element(gpu, layout.kind, nth, &mut rng));
            let elements = elements.collect::<Result<_>>()?;
            this.bound.push((layout.slot, layout.array().is_some(), elements));
        }
        if has_addresses {
            let pieces = (0..MANY).map(|_| this.buffer(gpu, Format::R32Uint, &mut rng));
            let pieces = pieces.collect::<Result<Vec<_>>>()?;
            let table = pieces.iter().map(|&it| gpu.address(it)).collect::<Result<Vec<_>>>()?;
            this.addresses.push(Address::read(gpu.on(Stream::DEFAULT).upload(&table)?));
            this.addresses.extend(pieces.into_iter().map(Address::write));
        }
        Ok(this)
    }

    fn buffer<B: Backend>(
        &mut self,
        gpu: &mut Context<B>,
        format: Format,
        rng: &mut Rng,
    ) -> Result<Buffer> {
        let words = texels(ImageDesc::new_1d(format, 256), rng);
        gpu.on(Stream::DEFAULT).upload(&words).inspect(|&it| self.buffers.push(it))
    }

    fn element<B: Backend>(
        &mut self,
        gpu: &mut Context<B>,
        kind: BindingKind,
        nth: usize,
        rng: &mut Rng,
    ) -> Result<Binding> {
        use {Addressing::*, BindingKind::*};
        let sampler =
            |filter| tidegate::Sampler::new(filter, [MirroredRepeat, Repeat, ClampToEdge][nth % 3]);
        Ok(match kind {
            StorageBuffer | UniformBuffer => self.buffer(gpu, Format::R32Uint, rng)?.into(),
            StorageTexelBuffer(layout) | UniformTexelBuffer(layout) => {
                let format = format(gpu, layout, nth, |it| it.uniform_texels);
                (self.buffer(gpu, format, rng)?, format).into()
            }
            StorageImage(layout) | SampledImage(layout) => {
                self.image(gpu, layout, nth, rng)?.into()
            }
            CombinedImageSampler(layout) => {
                let filter =
                    if layout.numeric == Numeric::Float { Filter::Linear } else { Filter::Nearest };
                (self.image(gpu, layout, nth, rng)?, sampler(filter)).into()
            }
            _ => sampler(Filter::Nearest).into(),
        })
    }

    fn image<B: Backend>(
        &mut self,
        gpu: &mut Context<B>,
        layout: ImageLayout,
        nth: usize,
        rng: &mut Rng,
    ) -> Result<Image> {
        let format = format(gpu, layout, nth, |it| it.sampled);
        let desc = match (layout.dimensions, layout.arrayed) {
            (1, false) => ImageDesc::new_1d(format, 256),
            (1, true) => ImageDesc::new_1d(format, 64).layers(4),
            (_, false) => ImageDesc::new_2d(format, [16, 16]),
            (_, true) => ImageDesc::new_2d(format, [8, 8]).layers(4),
        };
        let image = gpu.create_image(desc)?;
        self.images.push(image);
        gpu.on(Stream::DEFAULT).write_image(image, &texels(desc, rng)).map(|_| image)
    }

    /// The addresses go where `pointers.glsl` has them.
    pub fn bind<'a>(&'a self, dispatch: &mut Dispatch<'a>) {
        for (slot, is_array, elements) in &self.bound {
            match is_array {
                true => dispatch.bind_array(*slot, elements),
                false => dispatch.bind(*slot, elements[0]),
            };
        }
        if let [table, first, rest @ ..] = &self.addresses[..] {
            dispatch.push_address(0, *table).push_address(8, *first).declare_all(rest);
        }
    }
}
