//! Checks what C passes: pointers, sizes, strings and constants. Each error names its argument.

use core::ffi::{CStr, c_char};
use core::ptr::NonNull;
use tidegate_core::{Error, ErrorKind, Result};

/// No description will be this large, so such a `size` was never set.
const MAX_DESCRIPTION_BYTES: usize = 1024;

#[inline(always)]
pub const fn invalid(template: &'static str, name: &'static str) -> Error {
    Error::new(ErrorKind::Invalid, template).with_name(name)
}

#[inline(always)]
pub const fn null(name: &'static str) -> Error {
    invalid("`{name}` is null", name)
}

/// For a value that is none of its type's constants.
#[inline(always)]
pub const fn unknown(name: &'static str, value: i32) -> Error {
    invalid("`{name}` cannot be {code}", name).with_code(value)
}

/// The value of a constant that counts from 0.
#[inline(always)]
pub fn choose<T: Copy>(all: &[T], index: i32, name: &'static str) -> Result<T> {
    all.get(index as usize).copied().ok_or(unknown(name, index))
}

#[inline(always)]
pub fn check_flags(flags: u32, known: u32) -> Result<()> {
    let error = Error::new(ErrorKind::Unsupported, "this library lacks the flags {asked}");
    if flags & !known == 0 { Ok(()) } else { Err(error.with_amounts((flags & !known).into(), 0)) }
}

#[inline(always)]
fn checked<T>(pointer: *const T, name: &'static str) -> Result<NonNull<T>> {
    let pointer = NonNull::new(pointer.cast_mut()).ok_or(null(name))?;
    if pointer.is_aligned() { Ok(pointer) } else { Err(invalid("`{name}` is misaligned", name)) }
}

/// `count` values, which may be null if there are none.
#[inline(always)]
pub fn array<T>(start: *const T, count: usize, name: &'static str) -> Result<NonNull<[T]>> {
    if count > isize::MAX as usize / size_of::<T>() {
        let error = invalid("`{name}` cannot have {asked} elements", name);
        return Err(error.with_amounts(count as u64, 0));
    }
    let start = if count == 0 { NonNull::dangling() } else { checked(start, name)? };
    Ok(NonNull::slice_from_raw_parts(start, count))
}

#[inline(always)]
pub unsafe fn slice<'a, T>(start: *const T, count: usize, name: &'static str) -> Result<&'a [T]> {
    Ok(array(start, count, name)?.as_ref())
}

/// A string, or `None` for null.
pub unsafe fn text<'a>(start: *const c_char, name: &'static str) -> Result<Option<&'a str>> {
    if start.is_null() {
        return Ok(None);
    }
    let bytes = CStr::from_ptr(start).to_bytes();
    // The check of UTF-8 takes 0.5 kB of flash, so a build without messages takes only ASCII.
    let text = match cfg!(feature = "error-details") {
        true => str::from_utf8(bytes).ok(),
        // SAFETY: ASCII is UTF-8.
        false => bytes.iter().all(u8::is_ascii).then(|| str::from_utf8_unchecked(bytes)),
    };
    text.map(Some).ok_or(invalid("`{name}` is not UTF-8", name))
}

/// Copies as much of `text` as fits, in whole characters, and ends it with a zero.
pub fn cut<const N: usize>(text: &str) -> [c_char; N] {
    let mut letters = [0; N];
    let kept = text.bytes().take(text.floor_char_boundary(N - 1));
    letters.iter_mut().zip(kept).for_each(|(to, from)| *to = from as c_char);
    letters
}

/// The `size` that a `T` starts with, if it has at least this release's fields.
#[inline(always)]
unsafe fn size_field<T>(start: NonNull<T>, name: &'static str) -> Result<usize> {
    // SAFETY: even the shortest description has its `size`, and `start` is aligned.
    let size = start.cast::<usize>().read();
    if (size_of::<T>()..=MAX_DESCRIPTION_BYTES).contains(&size) {
        return Ok(size);
    }
    let error = invalid("`{name}.size` is {asked}; set it to the struct's size, {allowed}", name);
    Err(error.with_amounts(size as u64, size_of::<T>() as u64))
}

/// A description, whose first field is its size. A later release's is taken if its new fields are zero.
#[inline(always)]
pub unsafe fn described<'a, T>(start: *const T, name: &'static str) -> Result<&'a T> {
    let start = checked(start, name)?;
    let newer = size_field(start, name)? - size_of::<T>();
    if newer > 0 && !is_zero(slice(start.add(1).cast().as_ptr(), newer, name)?) {
        let error = Error::new(ErrorKind::Unsupported, "`{name}` sets a later release's fields");
        return Err(error.with_name(name));
    }
    // SAFETY: `size` covers a whole `T`, whose fields take any bits.
    Ok(start.as_ref())
}

#[cold]
fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

/// Like [`described`], where null stands for all defaults. A `T` must be valid as zeros.
#[inline(always)]
pub unsafe fn described_or_zero<T: Copy>(start: *const T, name: &'static str) -> Result<T> {
    if start.is_null() { Ok(core::mem::zeroed()) } else { described(start, name).copied() }
}

/// Where a call puts a result. It is checked before the call has any effect.
pub struct Output<T>(Option<NonNull<T>>);

impl<T> Output<T> {
    #[inline(always)]
    pub unsafe fn required(place: *mut T, name: &'static str) -> Result<Self> {
        checked(place, name).map(|place| Self(Some(place)))
    }

    #[inline(always)]
    pub unsafe fn optional(place: *mut T, name: &'static str) -> Result<Self> {
        if place.is_null() { Ok(Self(None)) } else { Self::required(place, name) }
    }

    /// For a struct whose first field is its size, which it also gives.
    #[inline(always)]
    pub unsafe fn sized(place: *mut T, name: &'static str) -> Result<(Self, usize)> {
        let place = checked(place, name)?;
        Ok((Self(Some(place)), size_field(place, name)?))
    }

    /// Stores the value of a call that succeeded.
    #[inline(always)]
    pub fn set(&self, result: Result<impl Into<T>>) -> Result<()> {
        let value = result?;
        if let Some(place) = self.0 {
            // SAFETY: whoever made this promised room for a `T`, and it is aligned.
            unsafe { place.write(value.into()) };
        }
        Ok(())
    }
}
