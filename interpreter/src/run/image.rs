//! Image accesses, addressing and filtering, by the rules of Vulkan's "Image Operations".

use super::{Machine, memory};
use crate::{
    checks::Kind,
    code::{ImageAccess, Inst, POISON},
    math::Math,
    texel::{Addressing, Encoding, Image, Texel},
};

/// The texel that stands at `index`; a border gives one outside the image.
fn wrap(addressing: Addressing, index: i64, size: u32) -> i32 {
    let size = i64::from(size);
    (match addressing {
        Addressing::Repeat => index.rem_euclid(size),
        Addressing::MirroredRepeat => {
            index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size))
        }
        Addressing::ClampToZero => index.clamp(-1, size),
        _ => index.clamp(0, size - 1),
    }) as i32
}

/// For each axis, the two neighbours of a point and their weights.
type Taps = [[(i32, f32); 2]; 3];

fn taps(
    shape: Image,
    addressing: Addressing,
    linear: bool,
    point: &[f32],
    shift: [u32; 4],
) -> Taps {
    let mut taps = [[(0, 1.0), (0, 0.0)]; 3];
    for (axis, &coordinate) in point.iter().enumerate() {
        let place = coordinate * shape.extent[axis] as f32 - if linear { 0.5 } else { 0.0 };
        let floor = libm::floorf(place);
        let share = if linear && place.is_finite() { place - floor } else { 0.0 };
        let first = i64::from(floor as i32) + i64::from(shift[axis].cast_signed());
        let wrap = |index| wrap(addressing, index, shape.extent[axis]);
        taps[axis] = [(wrap(first), 1.0 - share), (wrap(first + 1), share)];
    }
    taps
}

/// One lane's use of an image.
#[derive(Clone, Copy)]
struct Use {
    variable: usize,
    shape: Image,
    site: u16,
    lane: usize,
}

impl Machine<'_> {
    pub(super) fn image(&mut self, inst: &Inst, variable: usize, access: ImageAccess) {
        // With no image bound, every texel is out of bounds.
        let missing =
            Image { extent: [0; 3], channels: 4, channel_bytes: 4, encoding: Encoding::Uint };
        let shape = self.views[variable].image.unwrap_or(missing);
        if let ImageAccess::Extent = access {
            return self.set_all([0, 1, 2].map(|axis| inst.results[axis]), shape.extent);
        }
        for index in 0..self.lanes.list().len() {
            let lane = self.lanes.list()[index].into();
            let image = Use { variable, shape, site: inst.site, lane };
            let [x, y, z, rest @ ..] = inst.args.map(|reg| self.registers.get(reg, lane));
            let at = [x, y, z].map(u32::cast_signed);
            let result = match access {
                ImageAccess::Write => {
                    self.write_texel(image, at, rest);
                    continue;
                }
                ImageAccess::Sample { sampler, axes, gather } => {
                    match self.views[sampler as usize].sampler {
                        Some(sampler) if shape.extent[0] > 0 => {
                            let linear = gather.is_some() || sampler.linear && !shape.is_integer();
                            let point = &[x, y, z].map(f32::from_bits)[..axes.into()];
                            self.sample(
                                image,
                                taps(shape, sampler.addressing[0], linear, point, rest),
                                gather,
                            )
                        }
                        _ => self.read_texel(image, [-1; 3]),
                    }
                }
                ImageAccess::Offset => {
                    [shape.offset(at).and_then(|at| at.try_into().ok()).unwrap_or(POISON); 4]
                }
                ImageAccess::Read | ImageAccess::Extent => self.read_texel(image, at),
            };
            inst.results
                .into_iter()
                .zip(result)
                .for_each(|(reg, word)| self.registers.set(reg, lane, word));
        }
    }

    /// Checks an access, and gives the texel's offset in its region.
    fn locate(&mut self, image: Use, at: [i32; 3], kind: Kind) -> Option<usize> {
        let offset = image.shape.offset(at);
        if let Some(checker) = &mut self.checker {
            match offset {
                Some(offset) => {
                    let mut probe =
                        checker.probe(&mut self.reporter, image.variable, kind, image.site);
                    probe.one(image.lane as u16, offset as u64, image.shape.texel_bytes() as u64);
                }
                None => self.reporter.stray_texel(
                    image.site,
                    image.lane as u16,
                    kind,
                    at,
                    image.shape.extent,
                ),
            }
        }
        Some(self.views[image.variable].range.start + offset?)
    }

    fn read_texel(&mut self, image: Use, at: [i32; 3]) -> Texel {
        let (shape, mut texel) = (image.shape, image.shape.blank());
        if let Some(offset) = self.locate(image, at, Kind::Read) {
            let bytes = &self.memory[self.views[image.variable].region];
            for (word, at) in texel.iter_mut().zip(shape.channels_at(offset)) {
                *word =
                    shape.decode(memory::read(bytes, at, shape.channel_bytes).unwrap_or(0) as u32);
            }
        }
        texel
    }

    fn write_texel(&mut self, image: Use, at: [i32; 3], texel: Texel) {
        if let Some(offset) = self.locate(image, at, Kind::Write) {
            let bytes = self.memory[self.views[image.variable].region].writable(..);
            for (word, at) in texel.into_iter().zip(image.shape.channels_at(offset)) {
                memory::write(
                    bytes,
                    at,
                    image.shape.channel_bytes,
                    image.shape.encode(word).into(),
                );
            }
        }
    }

    /// Past the edges lies the border, which is no fault.
    fn texel_or_border(&mut self, image: Use, at: [i32; 3]) -> Texel {
        if image.shape.offset(at).is_some() {
            self.read_texel(image, at)
        } else {
            image.shape.blank()
        }
    }

    fn sample(&mut self, image: Use, taps: Taps, gather: Option<u8>) -> Texel {
        let corner = |bits: usize| {
            let tap = [0, 1, 2].map(|axis| taps[axis][bits >> axis & 1]);
            (tap.map(|(at, _)| at), tap[0].1 * tap[1].1 * tap[2].1)
        };
        if let Some(channel) = gather {
            let order = [0b10, 0b11, 0b01, 0b00];
            return order
                .map(|bits| self.texel_or_border(image, corner(bits).0)[usize::from(channel)]);
        }
        let mut sum = [0; 4];
        for (at, weight) in (0..8).map(corner).filter(|&(_, weight)| weight != 0.0) {
            let texel = self.texel_or_border(image, at);
            if weight == 1.0 {
                return texel;
            }
            sum = [0, 1, 2, 3].map(|i| Math::FMulAdd.narrow(texel[i], weight.to_bits(), sum[i]));
        }
        sum
    }
}
