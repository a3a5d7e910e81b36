//! Checks a fill or copy, straight into the log's draft.

use super::check_offset;
use crate::backend::{Abilities, Backend};
use crate::command::{BufferSlice, ImageSlice, Movement, Strided, Transfer};
use crate::config::cost_ns;
use crate::error::{Error, Result};
use crate::format::{ImageDesc, packed_bytes};
use crate::info::Feature;
use crate::kernel::Access;
use crate::memory::Memory;
use crate::order::log::{ImagePayload, Log, Op, StridedPayload, Use};

/// Each row is a region of its own for the driver.
const MAX_STRIDED_ROWS: u64 = 1 << 20;
/// A transfer's cost assumes 32 bytes a nanosecond, about what a bus moves.
const BYTES_PER_NS_SHIFT: u32 = 5;

/// A checked box of an image.
pub(crate) struct Texels {
    used: Use,
    desc: ImageDesc,
    origin: [u32; 3],
    extent: [u32; 3],
}

impl Texels {
    /// Its size when tightly packed.
    pub fn bytes(&self) -> u64 {
        packed_bytes(self.desc.format(), self.extent)
    }
}

pub(crate) struct TransferCheck<'a, B: Backend> {
    pub backend: &'a B,
    pub memory: &'a Memory<B>,
    pub log: &'a mut Log,
    /// The size from which a copy over the bus goes to a transfer queue, if any does.
    pub bulk_bytes: Option<u64>,
}

impl<B: Backend> TransferCheck<'_, B> {
    /// Drafts a transfer. A fill may come out unaligned.
    pub fn draft(&mut self, &Transfer { movement, label }: &Transfer) -> Result<()> {
        match movement {
            Movement::Fill(slice, value) => {
                let to = self.memory.check_slice(slice, Access::Write)?;
                self.draft_movement(Op::Fill { value }, label, &[to], to.bytes());
                Ok(())
            }
            Movement::Copy(from, to) => {
                let from = self.memory.check_slice(from, Access::Read)?;
                let to = self.memory.check_slice(to.of_length(from.bytes())?, Access::Write)?;
                check_apart(&from, &to)?;
                self.draft_movement(Op::Copy, label, &[from, to], from.bytes());
                Ok(())
            }
            Movement::CopyStrided(from, to, extent) => {
                self.backend.require(Feature::StridedCopies)?;
                self.draft_strided(label, from, to, extent)
            }
            _ => {
                self.backend.require(Feature::Images)?;
                self.draft_image_copy(label, movement)
            }
        }
    }

    /// Drafts a checked transfer whose last use is its destination.
    pub fn draft_movement(&mut self, op: Op, label: &'static str, uses: &[Use], bytes: u64) {
        if bytes == 0 {
            self.log.start_draft(Op::Marker, label, &[]);
            return;
        }
        let mut resources = uses.iter().filter_map(|used| Some(&self.memory[used.resource?]));
        let crosses_bus = resources.clone().filter(|resource| resource.is_mapped()).count() == 1;
        let writes_host = resources.next_back().is_some_and(|resource| resource.is_host_visible());
        let is_large = self.bulk_bytes.is_some_and(|least| bytes >= least);
        let bulk = is_large && crosses_bus && matches!(op, Op::Copy);
        let entry = self.log.start_draft(op, label, uses);
        (entry.writes_host, entry.bulk) = (writes_host, bulk);
        entry.cost_ns = cost_ns(bytes >> BYTES_PER_NS_SHIFT);
    }

    fn draft_strided(
        &mut self,
        label: &'static str,
        from: Strided,
        to: Strided,
        extent: [u64; 3],
    ) -> Result<()> {
        let [width, rows, slices] = extent;
        let (source, target) = (
            self.check_strided(from, extent, Access::Read)?,
            self.check_strided(to, extent, Access::Write)?,
        );
        let all_rows = if width == 0 { 0 } else { rows.saturating_mul(slices) };
        Error::check_limit("the most rows in a strided copy", all_rows, MAX_STRIDED_ROWS)?;
        check_apart(&source, &target)?;
        let payload: StridedPayload =
            [from.row_pitch, from.slice_pitch, to.row_pitch, to.slice_pitch, width, rows, slices];
        self.log.set_draft_payload(&payload)?;
        self.draft_movement(
            Op::CopyStrided,
            label,
            &[source, target],
            width.saturating_mul(all_rows),
        );
        Ok(())
    }

    fn check_strided(
        &self,
        side: Strided,
        [width, rows, slices]: [u64; 3],
        access: Access,
    ) -> Result<Use> {
        let mut bytes = if rows == 0 || slices == 0 { 0 } else { width };
        for (name, pitch, count) in
            [("row", side.row_pitch, rows), ("slice", side.slice_pitch, slices)]
        {
            if bytes > 0 && count > 1 {
                if pitch < bytes {
                    let error = Error::invalid(
                        "a {name} pitch of {asked} is less than a {name} of {allowed} bytes",
                    );
                    return Err(error.with_name(name).with_amounts(pitch, bytes));
                }
                bytes = pitch.saturating_mul(count - 1).saturating_add(bytes);
            }
        }
        self.memory.check_slice(side.buffer.slice(side.offset..).of_length(bytes)?, access)
    }

    fn draft_image_copy(&mut self, label: &'static str, movement: Movement) -> Result<()> {
        let (op, uses, texels, to_origin) = match movement {
            Movement::ToImage(from, to) => {
                let to = check_texels(self.memory, to, Access::Write)?;
                (
                    Op::CopyToImage,
                    [self.check_packed(from, &to, Access::Read)?, to.used],
                    to,
                    [0; 3],
                )
            }
            Movement::FromImage(from, to) => {
                let from = check_texels(self.memory, from, Access::Read)?;
                (
                    Op::CopyFromImage,
                    [from.used, self.check_packed(to, &from, Access::Write)?],
                    from,
                    [0; 3],
                )
            }
            Movement::BetweenImages(from, to, origin) => {
                let from = check_texels(self.memory, from, Access::Read)?;
                let to = check_texels(self.memory, to.slice(origin, from.extent), Access::Write)?;
                check_compatible(&from, &to)?;
                (Op::CopyImage, [from.used, to.used], from, origin)
            }
            _ => return Ok(()),
        };
        self.log.set_draft_payload::<ImagePayload>(&[texels.origin, texels.extent, to_origin])?;
        self.draft_movement(op, label, &uses, texels.bytes());
        Ok(())
    }

    fn check_packed(&self, slice: BufferSlice, texels: &Texels, access: Access) -> Result<Use> {
        let used = self.memory.check_slice(slice.of_length(texels.bytes())?, access)?;
        check_offset(
            "an image's data",
            used.start,
            texels.desc.format().texel_bytes().max(4).into(),
        )?;
        Ok(used)
    }
}

pub(crate) fn check_texels<B: Backend>(
    memory: &Memory<B>,
    slice: ImageSlice,
    access: Access,
) -> Result<Texels> {
    let resource = memory.get(slice.image.0, "image")?;
    let desc = *resource.image().1;
    let (origin, extent) = (slice.origin, slice.extent.unwrap_or(desc.extent()));
    for (((origin, extent), size), axis) in
        origin.iter().zip(extent).zip(desc.extent()).zip(["x", "y", "z"])
    {
        let end = u64::from(*origin) + u64::from(extent);
        if end > size.into() {
            let error = Error::invalid(
                "the region reaches {asked} on axis {name} of an image of {allowed}",
            );
            return Err(error.with_name(axis).with_amounts(end, size.into()));
        }
    }
    Ok(Texels { used: Use::new(slice.image.0.id, 0..resource.bytes, access), desc, origin, extent })
}

/// The range and value of the draft, if it is a fill that no backend takes.
pub(crate) fn unaligned_fill(log: &Log) -> Option<(Use, u32)> {
    let Op::Fill { value } = log[log.draft()].op else { return None };
    log.uses(log.draft()).first().filter(|to| (to.start | to.end) & 3 != 0).map(|&to| (to, value))
}

const OVERLAP: Error = Error::invalid("the source and destination of a copy overlap");

fn check_apart(from: &Use, to: &Use) -> Result<()> {
    if from.conflicts_with(to) { Err(OVERLAP) } else { Ok(()) }
}

fn check_compatible(from: &Texels, to: &Texels) -> Result<()> {
    if (from.desc.format(), from.desc.dimensions()) != (to.desc.format(), to.desc.dimensions()) {
        let error = Error::invalid("the destination must be a {allowed}-D image in format {name}");
        let dimensions = (to.desc.dimensions().into(), from.desc.dimensions().into());
        return Err(error
            .with_name(from.desc.format().name())
            .with_amounts(dimensions.0, dimensions.1));
    }
    if from.desc.is_arrayed() != to.desc.is_arrayed() {
        return Err(Error::invalid("only one of the two images has layers"));
    }
    let mut axes = from.origin.iter().zip(to.origin).zip(from.extent);
    let overlap = axes.all(|((from, to), extent)| from.abs_diff(to) < extent);
    if overlap && from.used.resource == to.used.resource { Err(OVERLAP) } else { Ok(()) }
}
