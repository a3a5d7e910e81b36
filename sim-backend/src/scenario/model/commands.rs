//! What a fill, copy or dispatch means, or the documented rule that it breaks.

use smallvec::SmallVec;
use tidegate_core::{Format, ImageDesc};

use super::memory::{Command, Groups, Rows, Span};
use super::objects::{Objects, Valid, require};
use crate::scenario::kernels::{Builtin, GROUP_WORDS};
use crate::scenario::step::{Bound, Launch, Op, Strides, Texels};

/// A box of an image, with its extent in bytes, rows and slices.
struct Region {
    desc: ImageDesc,
    rows: Rows,
    extent: [usize; 3],
}

fn copy(from: Rows, to: Rows, extent: [usize; 3]) -> Command {
    if extent.contains(&0) { Command::Nothing } else { Command::Copy { from, to, extent } }
}

fn apart(from: &Span, to: &Span) -> Valid {
    require(!from.overlaps(to), "its source and destination overlap")
}

impl Objects<'_> {
    pub fn span(&self, buffer: &str, offset: u64, len: Option<u64>) -> Valid<Span> {
        let resource = self.live(&self.buffers, buffer)?;
        let size = self.resources[resource].len as u64;
        let end = len.map_or(size, |len| offset.saturating_add(len));
        require(offset <= end && end <= size, "its range is out of bounds")?;
        Ok(Span { resource, range: offset as usize..end as usize })
    }

    pub fn whole_image(&self, image: &str) -> Valid<(Span, ImageDesc)> {
        let resource = self.live(&self.images, image)?;
        let desc = self.resources[resource].image.ok_or("it names no image")?;
        Ok((Span { resource, range: 0..self.resources[resource].len }, desc))
    }

    pub fn command(&self, op: &Op, in_list: bool) -> Valid<Command> {
        match op {
            Op::Fill { buffer, value, offset, len } => {
                let to = self.span(buffer, *offset, *len)?;
                let whole_words = to.range.is_empty() || (to.range.start | to.range.end) % 4 == 0;
                require(whole_words || !in_list, "a fill in a list covers part of a word")?;
                Ok(Command::Store(to, value.to_le_bytes()[..].into()))
            }
            Op::Copy { from, to, from_offset, to_offset, len } => {
                let from = self.span(from, *from_offset, *len)?;
                let bytes = from.range.len();
                let to = self.span(to, *to_offset, Some(bytes as u64))?;
                apart(&from, &to)?;
                let [from, to] = [from, to].map(|span| Rows { span, pitch: [0; 2] });
                Ok(copy(from, to, [bytes, 1, 1]))
            }
            Op::CopyStrided(Strides {
                from,
                to,
                extent,
                from_offset,
                from_pitch,
                to_offset,
                to_pitch,
            }) => {
                let from = self.strided(from, *from_offset, *from_pitch, *extent)?;
                let to = self.strided(to, *to_offset, *to_pitch, *extent)?;
                apart(&from.span, &to.span)?;
                Ok(copy(from, to, extent.map(|size| size as usize)))
            }
            Op::CopyToImage(texels) => {
                self.packed(texels).map(|(packed, it)| copy(packed, it.rows, it.extent))
            }
            Op::CopyFromImage(texels) => {
                self.packed(texels).map(|(packed, it)| copy(it.rows, packed, it.extent))
            }
            Op::CopyImage { from, to, origin, extent, to_origin } => {
                let source = self.region(from, *origin, *extent)?;
                let texel = source.desc.format().texel_bytes() as usize;
                let [width, rows, slices] = source.extent;
                let extent = [width / texel, rows, slices].map(|size| size as u32);
                let target = self.region(to, *to_origin, Some(extent))?;
                let shape = |it: &Region| (it.desc.format(), it.desc.dimensions());
                require(shape(&source) == shape(&target), "its images differ in kind")?;
                let is_apart =
                    (0..3).any(|axis| origin[axis].abs_diff(to_origin[axis]) >= extent[axis]);
                require(from != to || is_apart, "its source and destination overlap")?;
                Ok(copy(source.rows, target.rows, source.extent))
            }
            Op::Dispatch(launch) => self.dispatch(launch),
            _ => Ok(Command::Nothing),
        }
    }

    fn strided(&self, buffer: &str, offset: u64, pitch: [u64; 2], extent: [u64; 3]) -> Valid<Rows> {
        let mut reach = if extent.contains(&0) { 0 } else { extent[0] };
        for (pitch, count) in pitch.into_iter().zip([extent[1], extent[2]]) {
            if reach > 0 && count > 1 {
                require(pitch >= reach, "its rows or slices overlap")?;
                reach = reach.saturating_add(pitch.saturating_mul(count - 1));
            }
        }
        Ok(Rows {
            span: self.span(buffer, offset, Some(reach))?,
            pitch: pitch.map(|it| it as usize),
        })
    }

    fn region(&self, image: &str, origin: [u32; 3], extent: Option<[u32; 3]>) -> Valid<Region> {
        let (whole, desc) = self.whole_image(image)?;
        let size = desc.extent();
        let extent =
            extent.unwrap_or([0, 1, 2].map(|axis| size[axis].saturating_sub(origin[axis])));
        let fits =
            |axis: usize| u64::from(origin[axis]) + u64::from(extent[axis]) <= size[axis].into();
        require((0..3).all(fits), "its region is out of bounds")?;
        let [size, [x, y, z], [width, rows, slices]] =
            [size, origin, extent].map(|it| it.map(|n| n as usize));
        let texel = desc.format().texel_bytes() as usize;
        let pitch = [texel * size[0], texel * size[0] * size[1]];
        let start = x * texel + y * pitch[0] + z * pitch[1];
        let range = match extent.contains(&0) {
            true => 0..0,
            false => start..start + width * texel + (rows - 1) * pitch[0] + (slices - 1) * pitch[1],
        };
        Ok(Region {
            desc,
            rows: Rows { span: Span { range, ..whole }, pitch },
            extent: [width * texel, rows, slices],
        })
    }

    fn packed(&self, texels: &Texels) -> Valid<(Rows, Region)> {
        let region = self.region(&texels.image, texels.origin, texels.extent)?;
        let [width, rows, slices] = region.extent;
        let span =
            self.span(&texels.buffer, texels.offset, Some((width * rows * slices) as u64))?;
        let alignment = region.desc.format().texel_bytes().max(4);
        require(
            texels.offset.is_multiple_of(alignment.into()),
            "its packed texels are misaligned",
        )?;
        Ok((Rows { span, pitch: [width, width * rows] }, region))
    }

    /// The bytes of a binding, and whether it is an image that `paint` takes.
    fn bound(&self, bound: &Bound) -> Valid<(Span, Option<bool>)> {
        match (&bound.buffer, &bound.image) {
            (Some(buffer), _) => Ok((self.span(buffer, bound.offset, bound.len)?, None)),
            (_, image) => {
                let (span, desc) = self.whole_image(image.as_deref().unwrap_or_default())?;
                Ok((span, Some((desc.format(), desc.dimensions()) == (Format::R32Uint, 2))))
            }
        }
    }

    fn dispatch(&self, launch: &Launch) -> Valid<Command> {
        let kernel = Builtin::named(&launch.kernel).ok_or("its kernel is unknown")?;
        let (mut spans, by_address) = (SmallVec::<[_; 2]>::new(), launch.addresses.is_some());
        for binding in 0..kernel.bindings().len() as u16 {
            let given = (0..)
                .zip(&launch.bind)
                .filter(|(at, it)| (it.set, it.binding.unwrap_or(*at)) == (0, binding));
            let (_, bound) = given.last().ok_or("a binding is missing")?;
            let (span, image) = self.bound(bound)?;
            require(
                image == (kernel == Builtin::Paint).then_some(true),
                "a binding is of the wrong kind",
            )?;
            let is_aligned = bound.offset.is_multiple_of(self.info.storage_alignment.max(4));
            require(is_aligned || by_address, "a binding is misaligned")?;
            spans.push(span);
        }
        let groups = match (&launch.indirect, &launch.groups) {
            (Some(grid), _) => {
                require(grid.offset % 4 == 0, "its grid is misaligned")?;
                Groups::Indirect(self.span(&grid.buffer, grid.offset, Some(12))?)
            }
            (_, Some(groups)) => Groups::Direct(groups.all()),
            _ => {
                let first = launch.bind.first().and_then(|bound| self.bound(bound).ok());
                let bytes = first.map_or(1, |(span, _)| span.range.len() as u64);
                Groups::Direct([bytes.div_ceil(4 * GROUP_WORDS) as u32, 1, 1])
            }
        };
        if let Groups::Direct(groups) = groups {
            require(
                (0..3).all(|axis| groups[axis] <= self.info.max_groups[axis]),
                "its grid is too large",
            )?;
            if groups.contains(&0) {
                return Ok(Command::Nothing);
            }
        }
        require(
            by_address || spans.iter().all(|span| !span.range.is_empty()),
            "a binding is empty",
        )?;
        let (first, last) = (spans[0].clone(), spans[spans.len() - 1].clone());
        Ok(Command::Kernel { kernel, first, last, value: launch.value, groups })
    }
}
