//! Gives each array of descriptors whose length the module leaves open the room that its layout has.

use super::{ArrayLength, BindingLayout, Slot};
use crate::error::{Error, Result};
use crate::info::DeviceInfo;
use crate::spirv::descriptor_limits;

/// Room costs a driver memory in every dispatch, also where it stays empty.
const USUAL_ROOM: u16 = 1024;

fn is_open(binding: &BindingLayout) -> bool {
    matches!(binding.array(), Some(ArrayLength::UpTo(_)))
}

/// Gives open arrays the lengths that are `asked`, and the others equal shares of what is left.
pub(crate) fn size_open_arrays(
    bindings: &mut [BindingLayout],
    asked: &[(Slot, u16)],
    info: &DeviceInfo,
) -> Result<()> {
    let length_of = |binding: &BindingLayout| asked.iter().rfind(|it| it.0 == binding.slot);
    let is_left = |binding: &BindingLayout| is_open(binding) && length_of(binding).is_none();
    for binding in bindings.iter_mut().filter(|binding| is_open(binding)) {
        let length = length_of(binding).map_or(USUAL_ROOM, |it| it.1);
        let name = "the longest array of descriptors";
        Error::check_limit(name, length.into(), ArrayLength::MAX.into())?;
        *binding = binding.array_of(ArrayLength::UpTo(length));
    }
    for (name, limit, counts) in descriptor_limits(info) {
        let counted = || bindings.iter().filter(|binding| counts(binding.kind));
        let room = |binding: &BindingLayout| binding.array().map_or(1, |it| u64::from(it.most()));
        let taken: u64 = counted().filter(|binding| !is_left(binding)).map(room).sum();
        let sharing = counted().filter(|binding| is_left(binding)).count() as u64;
        Error::check_limit(name, taken + sharing, limit.into())?;
        let share = (u64::from(limit) - taken) / sharing.max(1);
        for binding in bindings.iter_mut().filter(|it| counts(it.kind) && is_left(it)) {
            *binding = binding.array_of(ArrayLength::UpTo(share.min(room(binding)) as u16));
        }
    }
    Ok(())
}

/// Whether a variant leaves every array of fixed length as long as its kernel has it.
pub(crate) fn keeps_lengths(
    kernel: &[BindingLayout],
    variant: impl Iterator<Item = BindingLayout>,
) -> bool {
    kernel.iter().zip(variant).all(|(old, new)| is_open(old) || old.array() == new.array())
}
