//! Checks the ranges that a dispatch reaches by address, and writes their addresses into its push
//! constants. From there on they are uses like any other.
#![allow(unsafe_code, reason = "it asks the backend for addresses")]

use super::binding::{Binder, Misfit};
use super::check_offset;
use crate::backend::{Abilities, Backend};
use crate::command::{Bindable, Binding, BufferSlice, Given};
use crate::error::{Error, ErrorKind, Result};
use crate::info::Feature;
use crate::kernel::{Access, Slot};
use crate::memory::Memory;
use crate::order::log::Use;

type Addresses<'a> = [(Slot, Given<'a>)];

const ADDRESS_BYTES: usize = 8;

macro_rules! stale {
    ($what:literal) => {
        concat!($what, " is of a buffer that was freed, or is another context's")
    };
}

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

impl<B: Backend> Binder<'_, B> {
    /// Fills in a use for each range that is not empty, and writes the addresses that are pushed
    /// unless the kernel has no `payload`. Returns how many uses those are, and where the push
    /// constants end, counting the addresses that follow `end` without a gap.
    #[inline]
    pub fn check_addresses(
        &mut self,
        mut addresses: &Addresses<'_>,
        uses: &mut [Use],
        payload: &mut [u8],
        mut end: usize,
    ) -> Result<(usize, usize)> {
        let mut count = 0;
        while let [(_, Given::One(Binding(first))), rest @ ..] = addresses
            && let Bindable::Address { slice, access, pushed_at: Some(offset) } = first
        {
            let (at, stale) = (usize::from(*offset), stale!("the address at push offset {asked}"));
            self.add_use(slice, *access, uses, &mut count)
                .map_err(|it| explain(it, slice, stale, at))?;
            match payload.get_mut(at..).and_then(<[u8]>::first_chunk_mut).filter(|_| at % 4 == 0) {
                Some(room) => {
                    *room = checked_address(self.backend, self.memory, slice).to_le_bytes()
                }
                None => check_unwritten(at, payload.len())?,
            }
            if at <= end.next_multiple_of(ADDRESS_BYTES) {
                end = end.max(at + ADDRESS_BYTES);
            }
            addresses = rest;
        }
        if !addresses.is_empty() {
            count = self.check_declared(addresses, uses, count)?;
        }
        Ok((count, end))
    }

    /// Goes on from `count` uses with the ranges that are not pushed.
    #[inline(never)]
    fn check_declared(
        &mut self,
        declared: &Addresses<'_>,
        uses: &mut [Use],
        mut count: usize,
    ) -> Result<usize> {
        let elements = declared.iter().flat_map(|(_, given)| given.elements());
        for (index, Binding(element)) in elements.enumerate() {
            let Bindable::Address { slice, access, .. } = element else { continue };
            let added = self.add_use(&slice, access, uses, &mut count);
            added.map_err(|it| explain(it, &slice, stale!("declared range {asked}"), index))?;
        }
        Ok(count)
    }

    #[inline(always)]
    fn add_use(
        &mut self,
        slice: &BufferSlice,
        access: Access,
        uses: &mut [Use],
        count: &mut usize,
    ) -> Result<(), Misfit> {
        let range = self.check_buffer(slice, access, 0, [0, u64::MAX])?;
        if let Some(room) = uses.get_mut(*count).filter(|_| !range.is_empty()) {
            (*room, *count) = (Use::new(slice.buffer.0.id, range, access), *count + 1);
        }
        Ok(())
    }
}

/// Judges an address that has no place among `size` bytes of push constants.
#[cold]
fn check_unwritten(at: usize, size: usize) -> Result<()> {
    if size == 0 {
        return Ok(());
    }
    check_offset("a pushed address", at as u64, 4)?;
    let template = "an address at offset {asked} is past {allowed} bytes of push constants";
    Err(Error::invalid(template).with_amounts(at as u64, size as u64))
}

#[cold]
fn explain(misfit: Misfit, slice: &BufferSlice, stale: &'static str, place: usize) -> Error {
    match misfit {
        Misfit::Stale => Error::new(ErrorKind::StaleHandle, stale).with_amounts(place as u64, 0),
        Misfit::OutOfBounds { size } => slice.refusal(size),
        _ => Error::invalid("the buffer is read-only"),
    }
}
