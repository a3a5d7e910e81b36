//! Reads and writes through the pointers that a program passes.
//!
//! These functions get no other pointer, and what they return is not kept past the program's call.
//! They are sound because Vulkan makes the program promise that each such pointer is valid for its
//! count during that call.

use ash::vk;
use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::{iter, slice};

use crate::failure::{Failure, Result};

/// The program's allocation callbacks, which a driver may ignore.
pub type Allocator = *const c_void;

/// Where the program wants a result. It may hold no value yet.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(&self, value: T) {
        self.set_nth(0, value);
    }

    pub fn set_nth(&self, index: usize, value: T) {
        // SAFETY: see the top of this file.
        unsafe { self.0.add(index).write_unaligned(value) }
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }
}

pub fn list<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() {
        return &[];
    }
    // SAFETY: see the top of this file.
    unsafe { slice::from_raw_parts(first, count as usize) }
}

pub fn bytes<'a>(first: *const c_void, count: usize) -> &'a [u8] {
    list(first.cast(), count.try_into().unwrap_or(u32::MAX))
}

/// The value at `offset` of the program's data, which need not be aligned.
pub fn read<T: Copy>(data: *const c_void, offset: usize) -> T {
    // SAFETY: see the top of this file.
    unsafe { data.byte_add(offset).cast::<T>().read_unaligned() }
}

pub fn text<'a>(first: *const c_char) -> Cow<'a, str> {
    if first.is_null() {
        return "".into();
    }
    // SAFETY: see the top of this file.
    unsafe { CStr::from_ptr(first) }.to_string_lossy()
}

/// The structures of a `pNext` chain, each with its type.
pub fn chain(next: *const c_void) -> impl Iterator<Item = (vk::StructureType, *mut c_void)> {
    let link =
        |at: *const c_void| (!at.is_null()).then(|| (read::<vk::BaseInStructure<'_>>(at, 0), at));
    iter::successors(link(next), move |(header, _)| link(header.p_next.cast()))
        .map(|(header, at)| (header.s_type, at.cast_mut()))
}

fn find<T: vk::TaggedStructure>(next: *const c_void) -> Option<*mut T> {
    chain(next).find(|(kind, _)| *kind == T::STRUCTURE_TYPE).map(|(_, at)| at.cast())
}

pub fn chained<'a, T: vk::TaggedStructure>(next: *const c_void) -> Option<&'a T> {
    // SAFETY: see the top of this file; the structure's header names its type.
    find(next).map(|at| unsafe { &*at })
}

pub fn chained_mut<'a, T: vk::TaggedStructure>(next: *mut c_void) -> Option<&'a mut T> {
    // SAFETY: the same, and this chain is for the driver to fill.
    find(next).map(|at| unsafe { &mut *at })
}

/// Answers a call that asks for a count or for a list. `put` gets the elements that the program has
/// prepared, whose headers must stay.
pub fn enumerate_into<T, U>(
    items: &[U],
    count: &mut u32,
    out: Out<T>,
    put: impl Fn(&mut T, &U),
) -> Result {
    if out.is_null() {
        *count = items.len() as u32;
        return Ok(());
    }
    *count = (items.len() as u32).min(*count);
    // SAFETY: see the top of this file.
    let places = unsafe { slice::from_raw_parts_mut(out.0, *count as usize) };
    places.iter_mut().zip(items).for_each(|(place, item)| put(place, item));
    if places.len() < items.len() { Err(Failure::Code(vk::Result::INCOMPLETE)) } else { Ok(()) }
}

pub fn enumerate<T: Copy>(items: &[T], count: &mut u32, out: Out<T>) -> Result {
    enumerate_into(items, count, out, |place, item| *place = *item)
}

/// Puts as much of `text` as fits into a zeroed array, and leaves a terminator.
pub fn put_text(place: &mut [c_char], text: &str) {
    let text = &text[..text.floor_char_boundary(place.len() - 1)];
    place.iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte as c_char);
}
