//! Checks each command against the trait's contract, and records it in the device's terms.
//!
//! A command that breaks a rule is left out, and its batch fails to end.

use alloc::format;
use tidegate_core::backend::{self, Bound, Command, Grid, ImageRegion, Origin, Pitched};
use tidegate_core::{DeviceInfo, Feature};

use super::batch::{Batch, Stage};
use super::bindings::lower_bindings;
use super::{Adapter, SimBuffer, SimImage, SimKernel};
use crate::contract::{self, NOT_LIVE, Rule, require};
use crate::device::{Barrier, Dependency, Dispatch, Fill, Groups, Id, Layout, Recorder, Side};
use crate::finding::{Finding, FindingKind};
use crate::profile::Profile;

const COMPUTE_ONLY: &str = "a transfer queue only fills and copies buffers";

impl Adapter {
    pub(super) fn record(
        &mut self,
        id: Id,
        command: Command<'_, SimBuffer, SimImage>,
        origin: Origin,
    ) {
        let transfers = matches!(
            command,
            Command::Barrier(_)
                | Command::Fill { .. }
                | Command::Copy { .. }
                | Command::CopyStrided { .. }
        );
        let (profile, memory) = (self.device.profile(), &self.device.memory);
        let recorded = open(self.batches.get_mut(id), profile, transfers).and_then(|batch| {
            let mut recorder = Recorder { recording: &mut batch.open, memory, origin };
            let used = lower(&mut recorder, &profile.info, batch.queries, command)?;
            if used > batch.desc.timestamps.into() {
                let message =
                    format!("a batch made for {} timestamps uses {used}", batch.desc.timestamps);
                let finding = Finding::new(FindingKind::PoolOverflow, message).at(origin);
                batch.failure.get_or_insert(self.findings.refuse(finding));
            }
            Ok(())
        });
        self.note_breach(id, recorded, origin);
    }

    pub(super) fn record_dispatch<'a>(
        &mut self,
        id: Id,
        kernel: &SimKernel,
        grid: &Grid<'a, SimBuffer>,
        push: &[u8],
        bindings: &mut dyn Iterator<Item = Bound<'a, SimBuffer, SimImage>>,
        origin: Origin,
    ) {
        let lowered = &mut self.bindings;
        let recorded =
            open(self.batches.get_mut(id), self.device.profile(), false).and_then(|batch| {
                self.device.kernels.get(kernel.id).ok_or(NOT_LIVE)?;
                require(
                    push.len() == kernel.push_bytes as usize,
                    "its push size is not its kernel's",
                )?;
                let descriptors =
                    lower_bindings(&mut self.device, &kernel.bindings, bindings, lowered)?;
                batch.dispatches += 1;
                batch.descriptors += descriptors as u64;
                let groups = lower_grid(&self.device.profile().info, grid)?;
                let dispatch =
                    Dispatch { kernel: kernel.id, groups, first_group: [0; 3], reaches_all: false };
                Recorder { recording: &mut batch.open, memory: &self.device.memory, origin }
                    .dispatch(dispatch, push, lowered)
            });
        self.note_breach(id, recorded, origin);
    }

    #[inline]
    fn note_breach(&mut self, id: Id, recorded: Rule, origin: Origin) {
        let Err(rule) = recorded else { return };
        let finding = Finding::breach("a recorded command", rule).at(origin);
        match self.batches.get_mut(id).filter(|it| matches!(it.stage, Stage::Recording { .. })) {
            Some(batch) => _ = batch.failure.get_or_insert(self.findings.refuse(finding)),
            None => self.findings.report(finding),
        }
    }
}

/// A batch that takes a command now.
#[inline]
fn open<'a>(
    batch: Option<&'a mut Batch>,
    profile: &Profile,
    transfers: bool,
) -> Rule<&'a mut Batch> {
    let batch = batch.ok_or(NOT_LIVE)?;
    require(matches!(batch.stage, Stage::Recording { .. }), "the batch is not recording")?;
    require(transfers || profile.queues[batch.desc.queue as usize].compute, COMPUTE_ONLY)?;
    Ok(batch)
}

/// Returns how many of the timestamps in `queries` the command needs.
fn lower(
    recorder: &mut Recorder<'_>,
    info: &DeviceInfo,
    queries: Id,
    command: Command<'_, SimBuffer, SimImage>,
) -> Rule<u64> {
    match command {
        Command::Barrier(barrier) => {
            let to_host = barrier == backend::Barrier::Host;
            let dependency = if to_host { Dependency::TO_HOST } else { Dependency::FULL };
            recorder.barrier(&[], &[Barrier { dependency, covering: None }])
        }
        Command::Fill { buffer, offset, bytes, value } => {
            contract::aligned("the fill's offset", offset, 4)?;
            contract::aligned("the fill's size", bytes, 4)?;
            let discards = recorder.origin.label == Origin::DISCARD;
            let kind = if discards { Fill::Discard } else { Fill::Plain(Layout::UNDEFINED) };
            recorder.fill(
                buffer.id,
                offset..offset.saturating_add(bytes),
                &value.to_le_bytes(),
                kind,
            )
        }
        Command::Copy { from, from_offset, to, to_offset, bytes } => {
            let extent = [bytes, 1, 1];
            recorder.copy(packed(from, from_offset, extent), packed(to, to_offset, extent), extent)
        }
        Command::CopyStrided { from, from_rows, to, to_rows, extent } => {
            contract::feature(info, Feature::StridedCopies)?;
            recorder.copy(pitched(from, from_rows), pitched(to, to_rows), extent)
        }
        Command::InitializeImage(image) => {
            recorder.fill(image.id, 0..image.desc.packed_bytes(), &[0], Fill::Initialize)
        }
        Command::CopyToImage { from, offset, to, region } => {
            let (texels, bytes, extent) = with_buffer(to, region, from, offset)?;
            recorder.copy(bytes, texels, extent)
        }
        Command::CopyFromImage { from, region, to, offset } => {
            let (texels, bytes, extent) = with_buffer(from, region, to, offset)?;
            recorder.copy(texels, bytes, extent)
        }
        Command::CopyImage { from, region, to, to_origin } => {
            let kind = |image: &SimImage| {
                (image.desc.format(), image.desc.dimensions(), image.desc.is_arrayed())
            };
            require(kind(from) == kind(to), "the images differ in format or dimensions")?;
            let (target, extent) = region_of(to, ImageRegion { origin: to_origin, ..region })?;
            recorder.copy(region_of(from, region)?.0, target, extent)
        }
        Command::ResetTimestamps { count } => {
            recorder.reset_queries(queries, 0..count);
            return contract::feature(info, Feature::Timestamps).map(|()| count.into());
        }
        Command::Timestamp { index, .. } => {
            recorder.timestamp(queries, index);
            return contract::feature(info, Feature::Timestamps).map(|()| u64::from(index) + 1);
        }
        _ => Err("the simulator does not know this command".into()),
    }
    .map(|()| 0)
}

fn pitched(buffer: &SimBuffer, rows: Pitched) -> Side {
    Side { resource: buffer.id, rows, layout: Layout::UNDEFINED }
}

fn packed(buffer: &SimBuffer, offset: u64, [width, height, _]: [u64; 3]) -> Side {
    pitched(buffer, Pitched { offset, row_pitch: width, slice_pitch: width * height })
}

fn region_of(image: &SimImage, region: ImageRegion) -> Rule<(Side, [u64; 3])> {
    let [origin, extent, size] =
        [region.origin, region.extent, image.desc.extent()].map(|axes| axes.map(u64::from));
    let inside = (0..3).all(|axis| origin[axis] + extent[axis] <= size[axis]);
    require(inside, "the region reaches past the image")?;
    let texel = u64::from(image.desc.format().texel_bytes());
    let (row_pitch, slice_pitch) = (size[0] * texel, size[0] * size[1] * texel);
    let offset = origin[0] * texel + origin[1] * row_pitch + origin[2] * slice_pitch;
    let rows = Pitched { offset, row_pitch, slice_pitch };
    let side = Side { resource: image.id, rows, layout: Layout::GENERAL };
    Ok((side, [extent[0] * texel, extent[1], extent[2]]))
}

fn with_buffer(
    image: &SimImage,
    region: ImageRegion,
    buffer: &SimBuffer,
    offset: u64,
) -> Rule<(Side, Side, [u64; 3])> {
    let texel = image.desc.format().texel_bytes();
    contract::aligned("the buffer's offset", offset, texel.max(4).into())?;
    let (texels, extent) = region_of(image, region)?;
    Ok((texels, packed(buffer, offset, extent), extent))
}

#[inline]
fn lower_grid(info: &DeviceInfo, grid: &Grid<'_, SimBuffer>) -> Rule<Groups> {
    match *grid {
        Grid::Groups(groups) => {
            require(!groups.contains(&0), "the grid is empty")?;
            contract::groups(info, groups).map(|()| Groups::Direct(groups))
        }
        Grid::Indirect(buffer, offset) => {
            contract::feature(info, Feature::IndirectDispatch)?;
            contract::aligned("the grid's offset", offset, 4)?;
            Ok(Groups::Indirect(buffer.id, offset))
        }
    }
}
