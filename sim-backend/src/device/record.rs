//! Checks each command against the trait's contract and lowers it to an [`Action`].
//!
//! A command that breaks a rule is left out, and its batch fails to end.

use alloc::format;
use tidegate_core::backend::{Bound, Command, Grid, ImageRegion, Origin, Pitched};
use tidegate_core::{Access, BindingKind, BindingLayout, Feature, ImageDesc};

use super::recording::{Action, Binding, Dispatch, Groups, Side, Stage};
use super::resource::NOT_LIVE;
use super::{Device, SimBuffer, SimImage};
use crate::checker::contract::{self, Rule, require};
use crate::finding::{Finding, FindingKind};
use crate::table::Id;

const COMPUTE_ONLY: &str = "a transfer queue only fills and copies buffers";

fn packed(resource: Id, offset: u64, [width, height, _]: [u64; 3]) -> Side {
    Side { resource, rows: Pitched { offset, row_pitch: width, slice_pitch: width * height } }
}

/// The same copy in as few rows as possible.
fn joined(from: Side, to: Side, [mut width, mut height, mut depth]: [u64; 3]) -> Action {
    if height == 1 || from.rows.row_pitch == width && to.rows.row_pitch == width {
        (width, height) = (width * height, 1);
        if from.rows.slice_pitch == width && to.rows.slice_pitch == width {
            (width, depth) = (width * depth, 1);
        }
    }
    Action::Copy { from, to, extent: [width, height, depth] }
}

impl Device {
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
        let action = self.check_open(id, transfers).and_then(|()| self.lower(&command));
        let used = match action {
            Ok(Action::ResetTimestamps(count)) => count.into(),
            Ok(Action::Timestamp(index)) => u64::from(index) + 1,
            _ => 0,
        };
        if used > 0
            && let Some(batch) = self.batches.get_mut(id)
            && used > batch.desc.timestamps.into()
        {
            let message =
                format!("a batch made for {} timestamps uses {used}", batch.desc.timestamps);
            let finding = Finding::new(FindingKind::PoolOverflow, message).at(origin);
            batch.failure.get_or_insert(self.findings.refuse(finding));
            return;
        }
        self.append(id, action, origin);
    }

    pub(super) fn record_dispatch<'a>(
        &mut self,
        id: Id,
        kernel: Id,
        grid: &Grid<'a, SimBuffer>,
        push: &[u8],
        bindings: &mut dyn Iterator<Item = Bound<'a, SimBuffer, SimImage>>,
        origin: Origin,
    ) {
        let batch = self.batches.get_mut(id);
        let mut lowered =
            batch.map(|batch| core::mem::take(&mut batch.open.bindings)).unwrap_or_default();
        let first = lowered.len();
        let groups = self.check_open(id, false).and_then(|()| {
            let code = self.kernels.get(kernel).ok_or(NOT_LIVE)?;
            require(push.len() == code.push_bytes as usize, "its push size is not its kernel's")?;
            for layout in &code.bindings {
                let bound = bindings.next().ok_or("it has fewer bindings than its kernel")?;
                lowered.push(self.lower_binding(layout, &bound)?);
            }
            require(bindings.next().is_none(), "it has more bindings than its kernel")?;
            self.lower_grid(grid)
        });
        let (bindings, mut pushed) = (first..lowered.len(), 0..0);
        if let Some(batch) = self.batches.get_mut(id) {
            pushed = batch.open.push.len()..batch.open.push.len() + push.len();
            batch.open.push.extend_from_slice(push);
            (batch.open.bindings, batch.dispatches) = (lowered, batch.dispatches + 1);
        }
        let action = groups
            .map(|groups| Action::Dispatch(Dispatch { kernel, groups, push: pushed, bindings }));
        self.append(id, action, origin);
    }

    fn check_open(&self, id: Id, transfers: bool) -> Rule {
        let batch = self.batches.get(id).ok_or(NOT_LIVE)?;
        require(matches!(batch.stage, Stage::Recording { .. }), "the batch is not recording")?;
        let queue = self.settings.profile.queues[batch.desc.queue as usize];
        require(transfers || queue.compute, COMPUTE_ONLY)
    }

    fn append(&mut self, id: Id, action: Rule<Action>, origin: Origin) {
        match (action, self.batches.get_mut(id)) {
            (Ok(action), Some(batch)) => batch.open.commands.push((action, origin)),
            (Ok(_), None) => {}
            (Err(rule), batch) => {
                let finding = Finding::breach("a recorded command", rule).at(origin);
                match batch.filter(|batch| matches!(batch.stage, Stage::Recording { .. })) {
                    Some(batch) => _ = batch.failure.get_or_insert(self.findings.refuse(finding)),
                    None => self.findings.report(finding),
                }
            }
        }
    }

    #[inline]
    fn size(&self, id: Id) -> Rule<u64> {
        Ok(self.placed(id)?.0.bytes)
    }

    fn shape(&self, image: &SimImage) -> Rule<ImageDesc> {
        Ok(self.placed(image.0)?.0.image.ok_or(NOT_LIVE)?)
    }

    fn lower(&self, command: &Command<'_, SimBuffer, SimImage>) -> Rule<Action> {
        let info = &self.settings.profile.info;
        match *command {
            Command::Barrier(barrier) => Ok(Action::Barrier(barrier)),
            Command::Fill { buffer, offset, bytes, value } => {
                contract::aligned("the fill's offset", offset, 4)?;
                contract::aligned("the fill's size", bytes, 4)?;
                let range = contract::range(offset, bytes, self.size(buffer.0)?)?;
                Ok(Action::Fill { resource: buffer.0, range, value })
            }
            Command::Copy { from, from_offset, to, to_offset, bytes } => {
                let extent = [bytes, 1, 1];
                self.copy(
                    packed(from.0, from_offset, extent),
                    packed(to.0, to_offset, extent),
                    extent,
                )
            }
            Command::CopyStrided { from, from_rows, to, to_rows, extent } => {
                contract::feature(info, Feature::StridedCopies)?;
                let from = Side { resource: from.0, rows: from_rows };
                self.copy(from, Side { resource: to.0, rows: to_rows }, extent)
            }
            Command::InitializeImage(image) => {
                Ok(Action::Fill { resource: image.0, range: 0..self.size(image.0)?, value: 0 })
            }
            Command::CopyToImage { from, offset, to, region } => {
                let (texels, bytes, extent) = self.with_buffer(to, region, from, offset)?;
                self.copy(bytes, texels, extent)
            }
            Command::CopyFromImage { from, region, to, offset } => {
                let (texels, bytes, extent) = self.with_buffer(from, region, to, offset)?;
                self.copy(texels, bytes, extent)
            }
            Command::CopyImage { from, region, to, to_origin } => {
                let kind = |image| self.shape(image).map(|desc| (desc.format(), desc.dimensions()));
                require(kind(from)? == kind(to)?, "the images differ in format or dimensions")?;
                let (target, extent) =
                    self.texels(to, ImageRegion { origin: to_origin, ..region })?;
                self.copy(self.texels(from, region)?.0, target, extent)
            }
            Command::ResetTimestamps { count } => contract::feature(info, Feature::Timestamps)
                .map(|()| Action::ResetTimestamps(count)),
            Command::Timestamp { index, .. } => {
                contract::feature(info, Feature::Timestamps).map(|()| Action::Timestamp(index))
            }
            _ => Err("the simulator does not know this command".into()),
        }
    }

    fn texels(&self, image: &SimImage, region: ImageRegion) -> Rule<(Side, [u64; 3])> {
        let desc = self.shape(image)?;
        let [origin, extent, size] =
            [region.origin, region.extent, desc.extent()].map(|axes| axes.map(u64::from));
        let inside = (0..3).all(|axis| origin[axis] + extent[axis] <= size[axis]);
        require(inside, "the region reaches past the image")?;
        let texel = u64::from(desc.format().texel_bytes());
        let (row_pitch, slice_pitch) = (size[0] * texel, size[0] * size[1] * texel);
        let offset = origin[0] * texel + origin[1] * row_pitch + origin[2] * slice_pitch;
        let side = Side { resource: image.0, rows: Pitched { offset, row_pitch, slice_pitch } };
        Ok((side, [extent[0] * texel, extent[1], extent[2]]))
    }

    fn with_buffer(
        &self,
        image: &SimImage,
        region: ImageRegion,
        buffer: &SimBuffer,
        offset: u64,
    ) -> Rule<(Side, Side, [u64; 3])> {
        let texel = self.shape(image)?.format().texel_bytes();
        contract::aligned("the buffer's offset", offset, texel.max(4).into())?;
        let (texels, extent) = self.texels(image, region)?;
        Ok((texels, packed(buffer.0, offset, extent), extent))
    }

    fn copy(&self, from: Side, to: Side, extent: [u64; 3]) -> Rule<Action> {
        let (source, source_place) = self.placed(from.resource)?;
        let (target, target_place) = self.placed(to.resource)?;
        contract::rows(&from.rows, extent, source.bytes)?;
        contract::rows(&to.rows, extent, target.bytes)?;
        if source_place.block == target_place.block {
            // Both lists of rows ascend, so one pass finds any overlap.
            let mut targets = to.rows(extent).map(|row| row.start + target_place.offset).peekable();
            for start in from.rows(extent).map(|row| row.start + source_place.offset) {
                while targets.next_if(|other| other + extent[0] <= start).is_some() {}
                let apart = targets.peek().is_none_or(|&other| other >= start + extent[0]);
                require(apart, "the two ranges of the copy overlap")?;
            }
        }
        Ok(joined(from, to, extent))
    }

    fn lower_grid(&self, grid: &Grid<'_, SimBuffer>) -> Rule<Groups> {
        let info = &self.settings.profile.info;
        match *grid {
            Grid::Groups(groups) => {
                require(!groups.contains(&0), "the grid is empty")?;
                contract::groups(info, groups).map(|()| Groups::Direct(groups))
            }
            Grid::Indirect(buffer, offset) => {
                contract::feature(info, Feature::IndirectDispatch)?;
                contract::aligned("the grid's offset", offset, 4)?;
                contract::range(offset, 12, self.size(buffer.0)?)?;
                Ok(Groups::Indirect(buffer.0, offset))
            }
        }
    }

    fn lower_binding(
        &self,
        layout: &BindingLayout,
        bound: &Bound<'_, SimBuffer, SimImage>,
    ) -> Rule<Binding> {
        let (profile, slot) = (&self.settings.profile, layout.slot);
        match *bound {
            Bound::Buffer { buffer, offset, bytes, access } => {
                let range = contract::range(offset, bytes, self.size(buffer.0)?)?;
                contract::buffer_binding(&profile.info, layout.kind, &range, access)?;
                Ok(Binding { slot, resource: Some(buffer.0), range, access, sampler: None })
            }
            Bound::Image { image, sampler, access } => {
                let desc = self.shape(image)?;
                contract::image_binding(profile, layout.kind, &desc, sampler)?;
                let range = 0..desc.packed_bytes();
                Ok(Binding { slot, resource: Some(image.0), range, access, sampler })
            }
            Bound::Sampler(sampler) if layout.kind == BindingKind::Sampler => {
                let (access, sampler) = (Access::Read, Some(sampler));
                Ok(Binding { slot, resource: None, range: 0..0, access, sampler })
            }
            _ => Err("a sampler is bound where the kernel expects something else".into()),
        }
    }
}
