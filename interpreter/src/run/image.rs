//! Image accesses, addressing and filtering, by the rules of Vulkan's "Image Operations".

use alloc::{vec, vec::Vec};

use super::memory::write;
use super::reach::{Lists, Part, Request, by_view};
use super::registers::Registers;
use super::{Machine, Wave};
use super::{Spot, report::Use};
use crate::chunk::{CHUNK, flat_mut};
use crate::code::{ImageAccess, Inst, POISON, Reg};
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

/// A texel for each lane, channel by channel.
struct Colors {
    channels: [Vec<u32>; 4],
    /// Empty while all are defined.
    taints: Vec<[Taint; 4]>,
}

impl Colors {
    fn new(lanes: usize) -> Self {
        Self { channels: [(); 4].map(|()| vec![0; lanes]), taints: Vec::new() }
    }

    fn fill(&mut self, lanes: &[u16], texel: Texel) {
        for (channel, word) in self.channels.iter_mut().zip(texel) {
            lanes.iter().for_each(|&lane| channel[usize::from(lane)] = word);
        }
    }

    fn spoil(&mut self, lane: usize, channel: usize, taint: Taint) {
        if taint.bits != 0 {
            self.taints.resize(self.channels[0].len(), [Taint::NONE; 4]);
            self.taints[lane][channel] = self.taints[lane][channel].or(taint);
        }
    }

    fn taint(&self, lane: usize, channel: usize) -> Taint {
        self.taints.get(lane).map_or(Taint::NONE, |taints| taints[channel])
    }
}

/// The lanes that use one image.
#[derive(Clone, Copy)]
struct Group<'g> {
    request: Request,
    view: u32,
    shape: Image,
    lanes: &'g [u16],
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn image(&mut self, wave: &mut Wave, inst: &Inst, access: ImageAccess) {
        let [first, image, sampler, ..] = inst.args;
        self.expect_defined(
            wave,
            inst,
            [image, sampler, first, first + 1, first + 2],
            Use::Address,
        );
        let Wave { registers, lanes, scratch, seating, .. } = wave;
        if let (ImageAccess::Extent, Some(view)) = (access, registers.uniform(image)) {
            let extent = self.view(view).1.image.unwrap_or(Image::MISSING).extent;
            return (first + 3..)
                .zip(extent)
                .for_each(|(reg, size)| registers.set_uniform(reg, size));
        }
        let operands: [_; 7] = core::array::from_fn(|at| registers.operand(first + at as u32));
        let place =
            |lane: usize| Some([0, 1, 2].map(|axis| operands[axis].get(lane).cast_signed()));
        let width = lanes.span().end * CHUNK;
        let mut colors = Colors::new(width);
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
            let (group, lists) = (Group { request, view, shape, lanes }, scratch.lists());
            match access {
                ImageAccess::Extent => {
                    colors.fill(lanes, [0, 1, 2, 2].map(|axis| shape.extent[axis]))
                }
                ImageAccess::Offset => {
                    for lane in lanes.iter().map(|&lane| usize::from(lane)) {
                        colors.channels[0][lane] =
                            place(lane).and_then(|at| shape.offset(at)).unwrap_or(POISON);
                    }
                }
                ImageAccess::Read => self.read_texels(group, lists, place, &mut colors),
                ImageAccess::Write(components) => {
                    self.write_texels(group, lists, place, (registers, first + 3), components)
                }
                ImageAccess::Sample { axes, gather } => {
                    by_view(registers.operand(sampler), lanes, |sampler, lanes| {
                        let group = Group { lanes, ..group };
                        let Some(mut sampler) =
                            self.view(sampler).1.sampler.filter(|_| shape.extent[0] > 0)
                        else {
                            return self.reach_texels(
                                group,
                                lists,
                                |_| Some([-1; 3]),
                                &mut |_, _| {},
                            );
                        };
                        sampler.linear = gather.is_some() || sampler.linear && !shape.is_integer();
                        let taps = |lane| {
                            taps(
                                shape,
                                sampler,
                                axes.into(),
                                operands.map(|operand| operand.get(lane)),
                            )
                        };
                        self.sample(
                            group,
                            lists,
                            &(0..width).map(taps).collect::<Vec<_>>(),
                            gather,
                            &mut colors,
                        );
                    })
                }
            }
        });
        for (channel, result) in (first + 3..first + 7).enumerate() {
            registers.overwrite(result, |out, _| {
                flat_mut(out)[..width].copy_from_slice(&colors.channels[channel])
            });
            let spoiled =
                colors.taints.iter().enumerate().filter(|(_, taints)| taints[channel].bits != 0);
            spoiled.for_each(|(lane, taints)| registers.set_taint(result, lane, taints[channel]));
        }
    }

    /// Reaches the texel of each lane that `place` gives one for, and reports those outside the image.
    fn reach_texels(
        &mut self,
        group: Group<'_>,
        lists: &mut Lists,
        place: impl Fn(usize) -> Option<[i32; 3]>,
        each: &mut dyn FnMut(&mut Self, Part<'_>),
    ) {
        let mut offsets = vec![0; group.lanes.last().map_or(0, |&last| usize::from(last) + 1)];
        let (mut inside, mut stray) = (Vec::with_capacity(group.lanes.len()), None);
        for &lane in group.lanes {
            let Some(at) = place(lane.into()) else { continue };
            if let Some(offset) = group.shape.offset(at) {
                offsets[usize::from(lane)] = offset;
                inside.push(lane);
            } else {
                stray.get_or_insert((lane, at));
            }
        }
        if let Some((lane, at)) = stray.filter(|_| self.checks) {
            let spot = Spot {
                site: group.request.site,
                who: self.who(group.request.seating, lane),
                view: group.view,
            };
            self.reporter.stray_texel(spot, group.request.kind, at, group.shape.extent);
        }
        lists.missed.clear();
        self.reach_view(group.request, group.view, (&inside, &offsets, 0), lists, each);
    }

    fn read_texels(
        &mut self,
        group: Group<'_>,
        lists: &mut Lists,
        place: impl Fn(usize) -> Option<[i32; 3]>,
        colors: &mut Colors,
    ) {
        let (shape, piece) = (group.shape, group.request.bytes.min(4));
        colors.fill(group.lanes, shape.blank());
        self.reach_texels(group, lists, place, &mut |this, part| {
            this.watch(&part, None);
            let has_holes = this.stores[part.area].may_have_holes(&this.map, || part.hull());
            for (channel, field) in shape.fields().enumerate() {
                let (skip, field) = field.within_word();
                part.offsets.gather(
                    &mut this.words[..part.lanes.len()],
                    &this.stores[part.area].bytes()[part.base + skip..],
                );
                for (&lane, &word) in part.lanes.iter().zip(&this.words) {
                    colors.channels[channel][usize::from(lane)] = shape.decode(field, word);
                }
                for (index, &lane) in part.lanes.iter().enumerate().take_while(|_| has_holes) {
                    let taint = this.taint(&part, index, skip, piece);
                    let own = Taint { bits: field.get(taint.bits), ..taint };
                    colors.spoil(
                        lane.into(),
                        channel,
                        if shape.keeps_bits() { own } else { own.widened() },
                    );
                }
            }
        });
    }

    /// The texel is in the four registers from `first`.
    fn write_texels(
        &mut self,
        group: Group<'_>,
        lists: &mut Lists,
        place: impl Fn(usize) -> Option<[i32; 3]>,
        (registers, first): (&Registers, Reg),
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
        let fields: Vec<_> = shape.fields().zip(first..).collect();
        let encoded = |lane: u16| {
            fields.iter().fold(0, |texel, &(field, reg)| {
                texel | shape.encode(field, registers.get(reg, lane.into()))
            })
        };
        let may_be_undefined = fields.iter().any(|&(_, reg)| registers.may_be_undefined(reg));
        self.reach_texels(group, lists, place, &mut |this, part| {
            this.watch(&part, Some(&encoded));
            let bytes = this.stores[part.area].bytes_mut();
            part.lanes
                .iter()
                .enumerate()
                .for_each(|(index, &lane)| write(bytes, part.at(index), size, encoded(lane)));
            // Undefined bits are kept word by word.
            let words = (0..part.lanes.len())
                .flat_map(|index| (0..usize::from(size)).step_by(4).map(move |skip| (index, skip)));
            if !may_be_undefined {
                return this.define(
                    part.area,
                    size.min(4),
                    words.map(|(index, skip)| part.at(index) + skip),
                );
            }
            let store = |(index, skip): (usize, usize)| {
                let taints = fields.iter().map(|&(field, reg)| {
                    let taint = registers.taint(reg, part.lanes[index].into());
                    let bits =
                        field.put(if shape.keeps_bits() { taint } else { taint.widened() }.bits);
                    Taint { bits: (bits >> (8 * skip)) as u32, ..taint }
                });
                (part.at(index) + skip, taints.fold(Taint::NONE, Taint::or))
            };
            this.store_taints(&part, size.min(4), words.map(store).collect());
        });
    }

    fn sample(
        &mut self,
        group: Group<'_>,
        lists: &mut Lists,
        taps: &[Taps],
        gather: Option<u8>,
        colors: &mut Colors,
    ) {
        let lanes = group.lanes.iter().map(|&lane| usize::from(lane));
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
            let mut texels = Colors::new(taps.len());
            self.read_texels(group, lists, place, &mut texels);
            for lane in lanes.clone().filter(|&lane| counts(lane)) {
                let weight = if gather.is_some() { 1.0 } else { corner(&taps[lane], bits).1 };
                for from in gather.map_or(0..4, |channel| channel.into()..usize::from(channel) + 1)
                {
                    let (to, word, taint) = (
                        gather.map_or(from, |_| turn),
                        texels.channels[from][lane],
                        texels.taint(lane, from),
                    );
                    let sum = &mut colors.channels[to][lane];
                    *sum = if weight == 1.0 {
                        word
                    } else {
                        Math::FMulAdd.narrow(word, weight.to_bits(), *sum)
                    };
                    colors.spoil(lane, to, if weight == 1.0 { taint } else { taint.widened() });
                }
            }
        }
    }
}
