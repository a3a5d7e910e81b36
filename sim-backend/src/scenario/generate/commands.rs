//! Random fills, copies and dispatches, each with the resources that it uses.

use alloc::{vec, vec::Vec};
use tidegate_core::{Format, ImageDesc};

use super::{Buffer, GRID, GRID_USE, Generator, Kind, MAX_OBJECTS, Uses};
use crate::scenario::kernels::Builtin;
use crate::scenario::step::{Addresses, Axes, Bound, Grid, Launch, Op, Strides, Texels};

pub(super) type Command = Option<(Uses, Op)>;

fn image_use(number: usize) -> Uses {
    1 << (MAX_OBJECTS + number)
}

impl Generator<'_> {
    pub(super) fn buffer(&mut self, least: u64) -> Option<(usize, Buffer)> {
        self.buffers.choose(&mut self.dice, |buffer| buffer.len >= least)
    }

    /// An offset up to `room`, mostly on a word; now and then past it.
    fn offset(&mut self, room: u64) -> u64 {
        match self.dice.below(48) {
            47 => room + 1,
            0..16 => 0,
            16..24 => self.dice.below(room + 1),
            _ => self.dice.below(room / 4 + 1) * 4,
        }
    }

    /// An offset and length within `size`, mostly.
    pub(super) fn range(&mut self, size: u64) -> (u64, Option<u64>) {
        if self.dice.one_in(4) {
            return (0, None);
        }
        let offset = self.offset(size);
        let len = self.offset(size.saturating_sub(offset));
        (offset, (len > 0 || self.dice.one_in(8)).then_some(len))
    }

    pub(super) fn fill(&mut self) -> Command {
        let (number, buffer) = self.buffer(0)?;
        let ((offset, len), value) = (self.range(buffer.len), self.dice.word());
        Some((1 << number, Op::Fill { buffer: Kind::BUFFER.name(number), value, offset, len }))
    }

    pub(super) fn copy(&mut self) -> Command {
        let [(from, source), (to, target)] = [self.buffer(0)?, self.buffer(0)?];
        let most = if from == to { source.len / 2 } else { source.len.min(target.len) };
        let len = most.saturating_sub(self.offset(most));
        let [from_offset, to_offset] = match from == to && !self.dice.one_in(4) {
            true => self.dice.pick(&[[0, most], [most, 0]]),
            false => [self.offset(source.len - len), self.offset(target.len - len)],
        };
        let (uses, [from, to]) = (1 << from | 1 << to, [from, to].map(|it| Kind::BUFFER.name(it)));
        Some((uses, Op::Copy { from, to, from_offset, to_offset, len: Some(len) }))
    }

    pub(super) fn copy_strided(&mut self) -> Command {
        let extent = [self.dice.below(9), 1 + self.dice.below(3), 1 + self.dice.below(2)];
        let mut side = || {
            let row = (extent[0] + self.dice.below(12)).saturating_sub(self.dice.one_in(16).into());
            let slice = row * extent[1] + self.dice.below(6);
            let (number, buffer) = self.buffer(slice * extent[2])?;
            Some((number, self.offset(buffer.len.saturating_sub(slice * extent[2])), [row, slice]))
        };
        let [(from, from_offset, from_pitch), (to, to_offset, to_pitch)] = [side()?, side()?];
        let (uses, [from, to]) = (1 << from | 1 << to, [from, to].map(|it| Kind::BUFFER.name(it)));
        let strides = Strides { from, to, extent, from_offset, from_pitch, to_offset, to_pitch };
        Some((uses, Op::CopyStrided(strides)))
    }

    /// An offset that suits every device is rare in a small buffer, so some suit only a few.
    fn bound(&mut self, other_than: Option<usize>) -> Option<(usize, Bound)> {
        let (number, buffer) = self.buffer(4).filter(|&(number, _)| Some(number) != other_than)?;
        let offset = self.dice.pick(&[0, 0, 0, 0, 256, 256, 64, 16]);
        let offset =
            self.dice.maybe(50, &[2, 1024]).unwrap_or(if offset < buffer.len { offset } else { 0 });
        let len =
            self.dice.maybe(3, &[4, 16, 64]).map(|len| len.min(buffer.len.saturating_sub(offset)));
        Some((
            number,
            Bound { buffer: Some(Kind::BUFFER.name(number)), offset, len, ..Bound::default() },
        ))
    }

    /// Any whole words will do for an address, even none.
    fn reached(&mut self, other_than: Option<usize>) -> Option<(usize, Bound)> {
        let (number, buffer) = self.buffer(0).filter(|&(number, _)| Some(number) != other_than)?;
        let (offset, len) = self.range(buffer.len);
        let buffer = Some(Kind::BUFFER.name(number));
        Some((number, Bound { buffer, offset: offset & !3, len, ..Bound::default() }))
    }

    fn launch(
        &mut self,
        kernel: Builtin,
        mut uses: Uses,
        mut bind: Vec<Bound>,
        addresses: Option<Addresses>,
    ) -> Command {
        let is_indirect = self.settings.buffers.contains_key(GRID) && self.dice.one_in(2);
        let indirect = is_indirect
            .then(|| Grid { buffer: GRID.into(), offset: self.dice.pick(&[0, 0, 4, 4, 4, 8]) });
        let grids = [[1, 1, 1], [1, 1, 1], [2, 2, 1], [3, 1, 0], [1, 1 << 31, 1]];
        let groups = self.dice.maybe(8, &grids).filter(|_| !is_indirect).map(|it| Axes(it.into()));
        uses |= if is_indirect { GRID_USE } else { 0 };
        if addresses.is_none() && self.dice.one_in(80) {
            bind.pop();
        }
        let cost_ns = self.dice.maybe(8, &[400_000, 2_000_000]).unwrap_or(0);
        let (kernel, value, push) = (kernel.name().into(), self.dice.word(), Vec::new());
        let launch = Launch { kernel, bind, addresses, value, push, groups, indirect, cost_ns };
        Some((uses, Op::Dispatch(launch)))
    }

    pub(super) fn dispatch(&mut self) -> Command {
        let ways = [None, Some(Addresses::Pushed), Some(Addresses::Declared)];
        let addresses = if self.has_addresses { self.dice.pick(&ways) } else { None };
        let range = if addresses.is_some() { Self::reached } else { Self::bound };
        let (number, first) = range(self, None)?;
        let kernel = self.dice.pick(&[Builtin::Add, Builtin::Mix, Builtin::Mix, Builtin::Count]);
        if kernel != Builtin::Mix {
            return self.launch(kernel, 1 << number, vec![first], addresses);
        }
        let (other, second) = range(self, Some(number))?;
        self.launch(kernel, 1 << number | 1 << other, vec![first, second], addresses)
    }

    pub(super) fn fill_grid(&mut self) -> Command {
        self.settings.buffers.insert(GRID.into(), 16);
        let value = self.dice.pick(&[1, 1, 2, 2, 0]);
        Some((GRID_USE, Op::Fill { buffer: GRID.into(), value, offset: 0, len: None }))
    }

    pub(super) fn paint(&mut self) -> Command {
        let suits = |desc: &ImageDesc| (desc.format(), desc.dimensions()) == (Format::R32Uint, 2);
        let (number, _) = self.images.choose(&mut self.dice, suits)?;
        let bound = Bound { image: Some(Kind::IMAGE.name(number)), ..Bound::default() };
        self.launch(Builtin::Paint, image_use(number), vec![bound], None)
    }

    /// The origin of a box of `extent` in an image of `size`; now and then it sticks out.
    fn origin(&mut self, size: [u32; 3], extent: [u32; 3]) -> [u32; 3] {
        let slack = u32::from(self.dice.one_in(30));
        [0, 1, 2].map(|axis| self.dice.within(0..=size[axis].saturating_sub(extent[axis]) + slack))
    }

    fn extent(&mut self, size: [u32; 3]) -> [u32; 3] {
        let least = u32::from(!self.dice.one_in(20));
        if self.dice.one_in(3) {
            size
        } else {
            size.map(|size| self.dice.within(least.min(size)..=size))
        }
    }

    pub(super) fn copy_texels(&mut self) -> Command {
        let (image, desc) = self.images.choose(&mut self.dice, |_| true)?;
        let extent = self.extent(desc.extent());
        let bytes = ImageDesc::new_3d(desc.format(), extent).packed_bytes();
        let (buffer, Buffer { len, .. }) = self.buffer(bytes)?;
        let texels = Texels {
            image: Kind::IMAGE.name(image),
            buffer: Kind::BUFFER.name(buffer),
            offset: self.offset(len.saturating_sub(bytes)),
            origin: self.origin(desc.extent(), extent),
            extent: Some(extent),
        };
        let op =
            if self.dice.one_in(2) { Op::CopyToImage(texels) } else { Op::CopyFromImage(texels) };
        Some((image_use(image) | 1 << buffer, op))
    }

    pub(super) fn copy_image(&mut self) -> Command {
        let (from, source) = self.images.choose(&mut self.dice, |_| true)?;
        let (to, target) =
            self.images.choose(&mut self.dice, |it| it.format() == source.format())?;
        let extent =
            self.extent([0, 1, 2].map(|axis| source.extent()[axis].min(target.extent()[axis])));
        let [origin, to_origin] = [source, target].map(|desc| self.origin(desc.extent(), extent));
        let (uses, [from, to]) =
            (image_use(from) | image_use(to), [from, to].map(|it| Kind::IMAGE.name(it)));
        Some((uses, Op::CopyImage { from, to, origin, extent: Some(extent), to_origin }))
    }

    pub(super) fn read_image(&mut self) -> Command {
        let (image, _) = self.images.choose(&mut self.dice, |_| true)?;
        Some((image_use(image), Op::ReadImage { image: Kind::IMAGE.name(image) }))
    }
}
