//! Turns the steps that a list can hold into transfers and dispatches.

use alloc::vec::Vec;
use core::time::Duration;
use tidegate_core::{
    Address, Backend, Binding, BufferSlice, Constant, Dispatch, ErrorKind, ImageSlice, Kernel,
    KernelDesc, Result, Spirv, Strided, Transfer,
};

use super::{Outcome, Runner, Stop, Taken, label};
use crate::scenario::kernels::{AddressPush, BY_ADDRESS, Builtin, GROUP_WORDS};
use crate::scenario::step::{Addresses, Bound, Launch, Name, Op, Step, Texels};

impl<B: Backend> Runner<'_, B> {
    pub(super) fn slice(&self, name: &str, offset: u64, len: Option<u64>) -> Taken<BufferSlice> {
        let buffer = self.handles.buffers.get(name)?;
        Ok(len
            .map_or(buffer.slice(offset..), |len| buffer.slice(offset..offset.saturating_add(len))))
    }

    /// Without an extent, the box reaches the image's far corner.
    fn texels(&self, name: &str, origin: [u32; 3], extent: Option<[u32; 3]>) -> Taken<ImageSlice> {
        let image = self.handles.images.get(name)?;
        let size = self.context.image_desc(image).map_or([0; 3], |desc| desc.extent());
        let rest = core::array::from_fn(|axis| size[axis].saturating_sub(origin[axis]));
        Ok(image.slice(origin, extent.unwrap_or(rest)))
    }

    fn sides(&self, texels: &Texels) -> Taken<(BufferSlice, ImageSlice)> {
        let packed = self.slice(&texels.buffer, texels.offset, None)?;
        Ok((packed, self.texels(&texels.image, texels.origin, texels.extent)?))
    }

    fn transfer(&self, op: &Op) -> Taken<Transfer> {
        Ok(match op {
            Op::Fill { buffer, value, offset, len } => {
                Transfer::fill(self.slice(buffer, *offset, *len)?, *value)
            }
            Op::Copy { from, to, from_offset, to_offset, len } => Transfer::copy(
                self.slice(from, *from_offset, *len)?,
                self.slice(to, *to_offset, None)?,
            ),
            Op::CopyStrided(it) => {
                let side = |name: &str, offset, [row, slice]: [u64; 2]| {
                    self.handles.buffers.get(name).map(|it| Strided::slices(it, offset, row, slice))
                };
                let from = side(&it.from, it.from_offset, it.from_pitch)?;
                Transfer::copy_strided(from, side(&it.to, it.to_offset, it.to_pitch)?, it.extent)
            }
            Op::CopyToImage(texels) => {
                self.sides(texels).map(|(packed, image)| Transfer::copy_to_image(packed, image))?
            }
            Op::CopyFromImage(texels) => self
                .sides(texels)
                .map(|(packed, image)| Transfer::copy_from_image(image, packed))?,
            Op::CopyImage { from, to, origin, extent, to_origin } => {
                let from = self.texels(from, *origin, *extent)?;
                Transfer::copy_image(from, self.handles.images.get(to)?, *to_origin)
            }
            _ => return Err(Stop::Missing),
        })
    }

    /// Enqueues a command, or records it.
    pub(super) fn command(&mut self, step: &Step, outcome: &mut Outcome) -> Taken {
        let stream = self.stream(step)?;
        let list = step.place.into.as_ref().map(|name| self.handles.lists.get(name)).transpose()?;
        let Op::Dispatch(launch) = &step.op else {
            let transfer = self.transfer(&step.op)?;
            match list {
                Some(list) => _ = self.context.recorder(list).transfer(transfer)?,
                None => outcome.event = Some(self.context.on(stream).transfer(transfer)?),
            }
            return Ok(());
        };
        let mut push = AddressPush::default();
        let dispatch = self.dispatch(launch, &mut push)?;
        match (list, step.place.replace) {
            (Some(list), Some(index)) => self.context.update_list(list, index, &dispatch)?,
            (Some(list), None) => _ = self.context.recorder(list).dispatch(&dispatch)?,
            (None, _) => outcome.event = Some(self.context.on(stream).dispatch(&dispatch)?),
        }
        Ok(())
    }

    fn binding(&self, bound: &Bound) -> Taken<Binding> {
        Ok(match (&bound.buffer, &bound.image) {
            (Some(buffer), _) => self.slice(buffer, bound.offset, bound.len)?.into(),
            (_, image) => self.handles.images.get(image.as_deref().unwrap_or_default())?.into(),
        })
    }

    fn bytes_of(&self, bound: &Bound) -> Option<u64> {
        let bytes = match &bound.buffer {
            Some(name) => self.context.buffer_bytes(self.handles.buffers.get(name).ok()?).ok()?,
            None => {
                let image = self.handles.images.get(bound.image.as_ref()?).ok()?;
                self.context.image_desc(image).ok()?.packed_bytes()
            }
        };
        Some(bound.len.unwrap_or(bytes.saturating_sub(bound.offset)))
    }

    /// Enough workgroups of a built-in kernel for its first binding.
    fn groups_for(&self, bound: &Bound) -> Option<u32> {
        Some(self.bytes_of(bound)?.div_ceil(4 * GROUP_WORDS).try_into().unwrap_or(u32::MAX))
    }

    /// Gives `dispatch` the ranges of a built-in kernel by address, and returns its push constants.
    fn reach(&mut self, launch: &Launch, dispatch: &mut Dispatch<'_, 32>) -> Taken<AddressPush> {
        let kernel = Builtin::named(&launch.kernel).ok_or(Stop::Missing)?;
        let bytes = launch.bind.iter().filter_map(|bound| self.bytes_of(bound)).min().unwrap_or(0);
        let words = (bytes / 4).try_into().unwrap_or(u32::MAX);
        let mut push = [0, 0, 0, 0, words, launch.value, kernel as u32];
        for (word, (bound, layout)) in
            [2, 0].into_iter().zip(launch.bind.iter().zip(kernel.bindings()).rev())
        {
            let buffer = bound.buffer.as_deref().unwrap_or_default();
            let slice = self.slice(buffer, bound.offset, bound.len)?;
            if launch.addresses == Some(Addresses::Pushed) {
                dispatch.push_address(4 * word, Address::new(slice, layout.access));
            } else {
                let address = self.context.address(slice)?;
                [push[word], push[word + 1]] = [address as u32, (address >> 32) as u32];
                dispatch.declare(Address::new(slice, layout.access));
            }
        }
        Ok(push)
    }

    fn dispatch<'l>(
        &mut self,
        launch: &'l Launch,
        push: &'l mut AddressPush,
    ) -> Taken<Dispatch<'l, 32>> {
        let groups = launch.groups.as_ref().map(|groups| groups.all()).unwrap_or_else(|| {
            [launch.bind.first().and_then(|bound| self.groups_for(bound)).unwrap_or(1), 1, 1]
        });
        let name = Some(&launch.kernel).filter(|_| launch.addresses.is_none());
        let mut dispatch = Dispatch::with_capacity(self.kernel(name)?, groups);
        if launch.addresses.is_some() {
            *push = self.reach(launch, &mut dispatch)?;
            dispatch.push(push);
        } else {
            for (position, bound) in (0..).zip(&launch.bind) {
                dispatch.bind((bound.set, bound.binding.unwrap_or(position)), self.binding(bound)?);
            }
            match self.scenario.modules.contains_key(&launch.kernel) {
                true => dispatch.push_bytes(bytemuck::cast_slice(&launch.push)),
                false => dispatch.push(&launch.value),
            };
        }
        if let Some(grid) = &launch.indirect {
            // SAFETY: whoever plays a scenario promises that its grids are within the limits.
            unsafe { dispatch.indirect(self.handles.buffers.get(&grid.buffer)?, grid.offset) };
        }
        dispatch.cost(Duration::from_nanos(launch.cost_ns));
        Ok(dispatch)
    }

    /// A kernel is made at its first use. If the context has no room, the others make way. The one
    /// that takes addresses has no name.
    fn kernel(&mut self, name: Option<&Name>) -> Taken<Kernel> {
        let made = name.map_or(self.handles.by_address, |name| self.handles.kernels.get(name).ok());
        if let Some(kernel) = made {
            return Ok(kernel);
        }
        let mut created = self.create_kernel(name);
        if created.is_err_and(|error| error.kind() == ErrorKind::Full) {
            let named = core::mem::take(&mut self.handles.kernels.0);
            for kernel in named.values().copied().chain(self.handles.by_address.take()) {
                self.context.destroy_kernel(kernel)?;
            }
            created = self.create_kernel(name);
        }
        Ok(created.inspect(|&kernel| match name {
            Some(name) => self.handles.kernels.set(name, kernel),
            None => self.handles.by_address = Some(kernel),
        })?)
    }

    fn create_kernel(&mut self, name: Option<&Name>) -> Result<Kernel> {
        let Some(name) = name else {
            // SAFETY: our own shader, which stays within the ranges that `reach` declares.
            let module = unsafe { Spirv::trusted(BY_ADDRESS) }?;
            return self.context.create_kernel(KernelDesc::new(module).label("by address"));
        };
        let file = self.scenario.settings.kernels.get(name).zip(self.scenario.modules.get(name));
        let Some((file, bytes)) = file else {
            return self.create_builtin(Builtin::named(name).unwrap_or(Builtin::Add));
        };
        let constants = file.constants.iter();
        let constants: Vec<_> =
            constants.flat_map(|it| it.values().map(|value| Constant::new(it.id, value))).collect();
        // SAFETY: whoever plays a scenario answers for its kernels.
        let desc = KernelDesc::new(unsafe { Spirv::trusted(bytes) }?);
        let desc = desc.label(label(name)).constants(&constants);
        self.context.create_kernel(file.entry.as_ref().map_or(desc, |entry| desc.entry(entry)))
    }

    fn create_builtin(&mut self, kernel: Builtin) -> Result<Kernel> {
        if self.native {
            return self.context.create_native_kernel(kernel.native());
        }
        let claims: Vec<_> = kernel.bindings().iter().map(|it| (it.slot, it.access)).collect();
        // SAFETY: our own shaders, which check their index and write no binding that is only read.
        let desc = unsafe { KernelDesc::new(Spirv::trusted(kernel.spirv())?).access(&claims) };
        self.context.create_kernel(desc.label(kernel.name()))
    }
}
