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
    /// For a pointer that the program passes inside a structure.
    pub fn at(place: *mut T) -> Self {
        Self(place)
    }

    pub fn set(&self, value: T) {
        self.set_nth(0, value);
    }

    pub fn set_nth(&self, index: usize, value: T) {
        // SAFETY: callers stay below the count that the program gave with this pointer.
        unsafe { self.0.add(index).write_unaligned(value) }
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }
}

/// Vulkan ignores the pointer of an empty list, so it may hold anything.
pub fn list<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if count == 0 || first.is_null() {
        return &[];
    }
    // SAFETY: the program promises `count` aligned elements, which stay unchanged during its call.
    unsafe { slice::from_raw_parts(first, count as usize) }
}

pub fn bytes<'a>(first: *const c_void, count: usize) -> &'a [u8] {
    list(first.cast(), count.try_into().unwrap_or(u32::MAX))
}

/// The value at `offset` of the program's data, which need not be aligned.
pub fn read<T: Copy>(data: *const c_void, offset: usize) -> T {
    // SAFETY: the program promises a `T` there, and every `T` that is read takes any bits.
    unsafe { data.byte_add(offset).cast::<T>().read_unaligned() }
}

pub fn text<'a>(first: *const c_char) -> Cow<'a, str> {
    if first.is_null() {
        return "".into();
    }
    // SAFETY: the program promises a string that ends with a zero.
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
    // SAFETY: the structure's header names its type, and it lasts for the program's call.
    find(next).map(|at| unsafe { &*at })
}

pub fn chained_mut<'a, T: vk::TaggedStructure>(next: *mut c_void) -> Option<&'a mut T> {
    // SAFETY: as in `chained`. This chain is for the driver to fill, and has each type once.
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
    for (index, item) in items.iter().enumerate().take(*count as usize) {
        // SAFETY: the program has room for `count` elements.
        put(unsafe { &mut *out.0.add(index) }, item);
    }
    if (*count as usize) < items.len() {
        Err(Failure::Code(vk::Result::INCOMPLETE))
    } else {
        Ok(())
    }
}

pub fn enumerate<T: Copy>(items: &[T], count: &mut u32, out: Out<T>) -> Result {
    enumerate_into(items, count, out, |place, item| *place = *item)
}

/// Puts as much of `text` as fits into a zeroed array, and leaves a terminator.
pub fn put_text(place: &mut [c_char], text: &str) {
    let text = &text[..text.floor_char_boundary(place.len() - 1)];
    place.iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte as c_char);
}
