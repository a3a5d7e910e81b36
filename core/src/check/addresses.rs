//! Checks the ranges that a dispatch reaches by address, and writes their addresses into its push
//! constants. From there on they are uses like any other.
#![allow(unsafe_code, reason = "it asks the backend for addresses")]

use super::binding::Binder;
use super::check_offset;
use crate::backend::{Abilities, Backend};
use crate::command::{Address, Bindable, Binding, BufferSlice, Given};
use crate::error::{Error, ErrorKind, Result};
use crate::info::Feature;
use crate::kernel::{Access, Slot};
use crate::memory::Memory;
use crate::order::log::Use;

type Addresses<'a> = [(Slot, Given<'a>)];

const ADDRESS_BYTES: usize = 8;

pub(crate) fn address_of<B: Backend>(
    backend: &B,
    memory: &Memory<B>,
    slice: BufferSlice,
) -> Result<u64> {
    backend.require(Feature::DeviceAddresses)?;
    memory.check_slice(slice, Access::Read)?;
    Ok(checked_address(backend, memory, &slice))
}

/// The address of a range that was checked, on a device with the feature.
#[inline]
fn checked_address<B: Backend>(backend: &B, memory: &Memory<B>, slice: &BufferSlice) -> u64 {
    // SAFETY: a buffer in the table has memory, and each caller has required the feature.
    unsafe { backend.buffer_address(memory[slice.buffer.0.id].buffer()) + slice.start }
}

/// The offset and range of each address that is pushed, by offset.
#[inline]
fn pushed<'a>(addresses: &'a Addresses<'_>) -> impl Iterator<Item = (usize, &'a BufferSlice)> {
    addresses.iter().filter_map(|(_, given)| match given {
        Given::One(Binding(Bindable::Address { slice, pushed_at: Some(at), .. })) => {
            Some((usize::from(*at), slice))
        }
        _ => None,
    })
}

impl<B: Backend> Binder<'_, B> {
    /// Fills in a use for each range that is not empty, and returns how many those are.
    #[inline]
    pub fn check_addresses(
        &mut self,
        addresses: &Addresses<'_>,
        uses: &mut [Use],
    ) -> Result<usize> {
        let (mut count, mut declared) = (0, 0);
        for Binding(element) in addresses.iter().flat_map(|(_, given)| given.elements()) {
            let Bindable::Address { slice, access, pushed_at } = element else { continue };
            let used = self.check_address(Address { slice, access });
            let used = used.map_err(|error| name_address(error, pushed_at, declared))?;
            declared += u64::from(pushed_at.is_none());
            if let Some(room) = uses.get_mut(count).filter(|_| used.bytes() > 0) {
                (*room, count) = (used, count + 1);
            }
        }
        Ok(count)
    }

    #[inline]
    fn check_address(&mut self, Address { slice, access }: Address) -> Result<Use> {
        let used = self.memory.check_slice(slice, access)?;
        self.writes_host |=
            access != Access::Read && self.memory[slice.buffer.0.id].is_host_visible();
        Ok(used)
    }

    /// Writes the addresses that are pushed, once their ranges are checked. Returns where the push
    /// constants end, counting the addresses that follow `given` bytes without a gap.
    #[inline]
    pub fn push_addresses(
        &self,
        addresses: &Addresses<'_>,
        payload: &mut [u8],
        given: usize,
    ) -> Result<usize> {
        let (size, mut end) = (payload.len() as u64, given);
        for (at, slice) in pushed(addresses) {
            check_offset("a pushed address", at as u64, 4)?;
            let Some(room) = payload.get_mut(at..).and_then(<[u8]>::first_chunk_mut) else {
                let template =
                    "an address at offset {asked} is past {allowed} bytes of push constants";
                return Err(Error::invalid(template).with_amounts(at as u64, size));
            };
            *room = checked_address(self.backend, self.memory, slice).to_le_bytes();
            if at <= end.next_multiple_of(ADDRESS_BYTES) {
                end = end.max(at + ADDRESS_BYTES);
            }
        }
        Ok(end)
    }
}

#[cold]
fn name_address(error: Error, pushed_at: Option<u16>, declared: u64) -> Error {
    macro_rules! stale {
        ($what:literal) => {
            concat!($what, " is of a buffer that was freed, or is another context's")
        };
    }
    let (template, place) = match pushed_at {
        _ if error.kind() != ErrorKind::StaleHandle => return error,
        Some(offset) => (stale!("the address at push offset {asked}"), offset.into()),
        None => (stale!("declared range {asked}"), declared),
    };
    error.with_template(template).with_amounts(place, 0)
}
