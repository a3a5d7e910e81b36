//! Image accesses, addressing and filtering, by the rules of Vulkan's "Image Operations".

use alloc::{vec, vec::Vec};

use super::memory::{read, write};
use super::reach::{Lists, Part, Request, by_view};
use super::report::{Spot, Use};
use super::{Machine, Wave};
use crate::code::{ImageAccess, Inst, POISON};
use crate::math::Math;
use crate::race::Kind;
use crate::taint::Taint;
use crate::texel::{Addressing, Image, Sampler, Texel};

/// The texel that stands at `index`; a border gives one outside the image.
fn wrap(addressing: Addressing, index: i64, size: u32) -> i32 {
    let size = i64::from(size);
    (match addressing {
        Addressing::Repeat => index.rem_euclid(size),
        Addressing::MirroredRepeat => {
            index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size))
        }
        Addressing::ClampToZero => index.clamp(-1, size),
        Addressing::ClampToEdge => index.clamp(0, size - 1),
    }) as i32
}

/// For each axis, the two neighbours of a point and their weights.
type Taps = [[(i32, f32); 2]; 3];

/// `operands` are the coordinates, then a texel offset.
fn taps(shape: Image, sampler: Sampler, axes: usize, operands: [u32; 7]) -> Taps {
    [0, 1, 2].map(|axis| {
        let (coordinate, size) = (f32::from_bits(operands[axis]), shape.extent[axis]);
        if axis >= axes {
            let layer = wrap(Addressing::ClampToEdge, libm::rintf(coordinate) as i64, size);
            return [(layer, 1.0), (layer, 0.0)];
        }
        let scale = if sampler.unnormalized { 1.0 } else { size as f32 };
        let place = coordinate * scale - if sampler.linear { 0.5 } else { 0.0 };
        let floor = libm::floorf(place);
        let share = if sampler.linear && place.is_finite() { place - floor } else { 0.0 };
        let first = i64::from(floor as i32) + i64::from(operands[3 + axis].cast_signed());
        let wrap = |index| wrap(sampler.addressing[axis], index, size);
        [(wrap(first), 1.0 - share), (wrap(first + 1), share)]
    })
}

/// One of the eight texels around a point, and its weight.
fn corner(taps: &Taps, bits: usize) -> ([i32; 3], f32) {
    let tap = [0, 1, 2].map(|axis| taps[axis][bits >> axis & 1]);
    (tap.map(|(at, _)| at), tap[0].1 * tap[1].1 * tap[2].1)
}

/// A texel and its undefined bits.
type Color = (Texel, [Taint; 4]);

/// The lanes that use one image.
#[derive(Clone, Copy)]
struct Group<'g> {
    request: Request,
    view: u32,
    shape: Image,
    lanes: &'g [u16],
}

impl Machine<'_> {
    pub(super) fn image(&mut self, wave: &mut Wave, inst: &Inst, access: ImageAccess) {
        let [first, image, sampler, ..] = inst.args;
        self.expect_defined(
            wave,
            inst,
            [image, sampler, first, first + 1, first + 2],
            Use::Address,
        );
        let Wave { registers, lanes, scratch, seating, .. } = wave;
        let operands = |lane: usize| {
            core::array::from_fn::<_, 7, _>(|at| registers.get(first + at as u32, lane))
        };
        let place = |lane: usize| {
            Some([0, 1, 2].map(|axis| registers.get(first + axis, lane).cast_signed()))
        };
        let mut colors =
            vec![([0; 4], [Taint::NONE; 4]); usize::from(lanes.list()[lanes.list().len() - 1]) + 1];
        by_view(registers.operand(image), lanes.list(), |view, lanes| {
            let shape = self.view(view).1.image.unwrap_or(Image::MISSING);
            let kind =
                if matches!(access, ImageAccess::Write(_)) { Kind::Write } else { Kind::Read };
            let request = Request {
                seating: *seating,
                site: inst.site,
                kind,
                bytes: shape.texel_bytes() as u8,
                may_race: true,
            };
            let (group, lists, each) = (
                Group { request, view, shape, lanes },
                scratch.lists(),
                lanes.iter().map(|&lane| usize::from(lane)),
            );
            match access {
                ImageAccess::Extent => {
                    each.for_each(|lane| colors[lane].0[..3].copy_from_slice(&shape.extent))
                }
                ImageAccess::Offset => each.for_each(|lane| {
                    colors[lane].0[0] =
                        place(lane).and_then(|at| shape.offset(at)).unwrap_or(POISON)
                }),
                ImageAccess::Read => self.read_texels(group, lists, &place, &mut colors),
                ImageAccess::Write(components) => {
                    let color = |lane| {
                        (
                            [3, 4, 5, 6].map(|at| registers.get(first + at, lane)),
                            [3, 4, 5, 6].map(|at| registers.taint(first + at, lane)),
                        )
                    };
                    self.write_texels(group, lists, &place, &color, components);
                }
                ImageAccess::Sample { axes, gather } => {
                    by_view(registers.operand(sampler), lanes, |sampler, lanes| {
                        let group = Group { lanes, ..group };
                        let Some(mut sampler) =
                            self.view(sampler).1.sampler.filter(|_| shape.extent[0] > 0)
                        else {
                            return self.read_texels(group, lists, &|_| Some([-1; 3]), &mut colors);
                        };
                        sampler.linear = gather.is_some() || sampler.linear && !shape.is_integer();
                        let taps: Vec<_> = (0..colors.len())
                            .map(|lane| taps(shape, sampler, axes.into(), operands(lane)))
                            .collect();
                        self.sample(group, lists, &taps, gather, &mut colors);
                    })
                }
            }
        });
        for channel in (0..4).take_while(|_| !matches!(access, ImageAccess::Write(_))) {
            let result = first + 3 + channel as u32;
            registers.set_uniform(result, colors[usize::from(lanes.list()[0])].0[channel]);
            for lane in lanes
                .iter()
                .take_while(|_| {
                    !matches!(access, ImageAccess::Extent) || registers.uniform(image).is_none()
                })
                .collect::<Vec<_>>()
            {
                registers.set(result, lane, colors[lane].0[channel], colors[lane].1[channel]);
            }
        }
    }

    /// Reaches the texel of each lane that `place` gives one for, and reports those outside the image.
    fn reach_texels(
        &mut self,
        group: Group<'_>,
        lists: &mut Lists,
        place: &dyn Fn(usize) -> Option<[i32; 3]>,
        each: impl FnMut(&mut Self, Part<'_>),
    ) {
        let (mut inside, mut offsets) =
            (Vec::new(), vec![0; group.lanes.last().map_or(0, |&last| usize::from(last) + 1)]);
        let mut reported = !self.checks;
        for &lane in group.lanes {
            let Some(at) = place(lane.into()) else { continue };
            if let Some(offset) = group.shape.offset(at) {
                offsets[usize::from(lane)] = offset;
                inside.push(lane);
            } else if !core::mem::replace(&mut reported, true) {
                let spot = Spot {
                    site: group.request.site,
                    who: self.who(group.request.seating, lane),
                    view: group.view,
                };
                self.reporter.stray_texel(spot, group.request.kind, at, group.shape.extent);
            }
        }
        lists.missed.clear();
        self.reach_view(group.request, group.view, (&inside, &offsets, 0), lists, each);
    }

    fn read_texels(
        &mut self,
        group: Group<'_>,
        lists: &mut Lists,
        place: &dyn Fn(usize) -> Option<[i32; 3]>,
        colors: &mut [Color],
    ) {
        let (shape, size) = (group.shape, group.request.bytes);
        group
            .lanes
            .iter()
            .for_each(|&lane| colors[usize::from(lane)] = (shape.blank(), [Taint::NONE; 4]));
        self.reach_texels(group, lists, place, |this, part| {
            this.watch(&part, None);
            let store = &this.stores[part.area];
            let has_holes = store.may_have_holes(&this.map, || part.hull());
            for (index, &lane) in part.lanes.iter().enumerate() {
                let ((texel, taints), bits) =
                    (&mut colors[usize::from(lane)], read(store.bytes(), part.at(index), size));
                texel
                    .iter_mut()
                    .zip(shape.fields())
                    .for_each(|(word, field)| *word = shape.decode(field, bits));
                for skip in (0..size).step_by(4).take_while(|_| has_holes) {
                    let taint = this.taint(&part, index, skip.into(), (size - skip).min(4));
                    for (old, field) in taints.iter_mut().zip(shape.fields()) {
                        let own = Taint {
                            bits: field.get(u128::from(taint.bits) << (8 * skip)),
                            ..taint
                        };
                        *old = old.or(if shape.keeps_bits() { own } else { own.widened() });
                    }
                }
            }
        });
    }

    fn write_texels(
        &mut self,
        group: Group<'_>,
        lists: &mut Lists,
        place: &dyn Fn(usize) -> Option<[i32; 3]>,
        color: &dyn Fn(usize) -> Color,
        components: u8,
    ) {
        let (shape, size) = (group.shape, group.request.bytes);
        if components < shape.channels && shape.extent[0] > 0 && self.checks {
            let spot = Spot {
                site: group.request.site,
                who: self.who(group.request.seating, group.lanes[0]),
                view: group.view,
            };
            self.reporter.narrow_write(spot, components, shape.channels);
        }
        let encoded = |lane: u16| {
            shape
                .fields()
                .zip(color(lane.into()).0)
                .fold(0, |texel, (field, word)| texel | shape.encode(field, word))
        };
        self.reach_texels(group, lists, place, |this, part| {
            this.watch(&part, Some(&encoded));
            let (bytes, mut stores) = (this.stores[part.area].bytes_mut(), Vec::new());
            // Undefined bits are kept in pieces of at most a word.
            let piece = 1 << size.trailing_zeros().min(2);
            for (index, &lane) in part.lanes.iter().enumerate() {
                write(bytes, part.at(index), size, encoded(lane));
                let taints = shape.fields().zip(color(lane.into()).1);
                let (bits, any) = taints.fold((0, Taint::NONE), |(bits, any), (field, taint)| {
                    (
                        bits | field
                            .put(if shape.keeps_bits() { taint } else { taint.widened() }.bits),
                        any.or(taint),
                    )
                });
                let pieces = (0..usize::from(size)).step_by(piece.into());
                stores.extend(pieces.map(|skip| {
                    (part.at(index) + skip, Taint { bits: (bits >> (8 * skip)) as u32, ..any })
                }));
            }
            this.store_taints(&part, piece, stores);
        });
    }

    fn sample(
        &mut self,
        group: Group<'_>,
        lists: &mut Lists,
        taps: &[Taps],
        gather: Option<u8>,
        colors: &mut [Color],
    ) {
        let (mut texels, lanes) =
            (colors.to_vec(), group.lanes.iter().map(|&lane| usize::from(lane)));
        let corners: &[usize] =
            if gather.is_some() { &[0b10, 0b11, 0b01, 0b00] } else { &[0, 1, 2, 3, 4, 5, 6, 7] };
        for (turn, &bits) in corners.iter().enumerate() {
            let counts = |lane: usize| gather.is_some() || corner(&taps[lane], bits).1 != 0.0;
            if !lanes.clone().any(counts) {
                continue;
            }
            // Past the edges lies the border, which is no fault.
            let place = |lane: usize| {
                Some(corner(&taps[lane], bits).0)
                    .filter(|&at| counts(lane) && group.shape.offset(at).is_some())
            };
            self.read_texels(group, lists, &place, &mut texels);
            for lane in lanes.clone().filter(|&lane| counts(lane)) {
                let ((sums, spoiled), (texel, taints), weight) =
                    (&mut colors[lane], texels[lane], corner(&taps[lane], bits).1);
                match gather {
                    Some(channel) => {
                        (sums[turn], spoiled[turn]) =
                            (texel[usize::from(channel)], taints[usize::from(channel)])
                    }
                    None if weight == 1.0 => (*sums, *spoiled) = (texel, taints),
                    None => {
                        *sums = [0, 1, 2, 3]
                            .map(|i| Math::FMulAdd.narrow(texel[i], weight.to_bits(), sums[i]));
                        *spoiled = [0, 1, 2, 3].map(|i| spoiled[i].or(taints[i]).widened());
                    }
                }
            }
        }
    }
}
