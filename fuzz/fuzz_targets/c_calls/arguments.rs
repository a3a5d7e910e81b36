//! Arguments from the input's bytes: mostly right, and sometimes wrong in each way that C allows.

use std::ffi::c_char;
use std::ptr::null;
use tidegate_c::calls::*;

pub struct Choices<'a>(pub std::slice::Iter<'a, u8>);

impl Choices<'_> {
    /// 0 once the input has ended.
    pub fn below(&mut self, bound: usize) -> usize {
        usize::from(self.0.next().copied().unwrap_or(0)) % bound
    }

    pub fn rarely(&mut self) -> bool {
        self.below(32) == 31
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// A constant of a type that has `count`.
    pub fn constant(&mut self, count: usize) -> i32 {
        if self.rarely() { self.pick(&[-1, 99, i32::MIN]) } else { self.below(count) as i32 }
    }

    /// Sizes are small or absurd, so that no run takes the host's memory.
    pub fn bytes(&mut self) -> u64 {
        self.pick(&[16, 4, 64, 256, 0, 1, 1024, TG_WHOLE, TG_WHOLE - 1, 1 << 62])
    }

    pub fn offset(&mut self) -> u64 {
        if self.below(4) == 3 { self.bytes() } else { 0 }
    }

    pub fn size<T>(&mut self) -> usize {
        if self.rarely() { self.pick(&[0, size_of::<T>() - 1, usize::MAX]) } else { size_of::<T>() }
    }

    pub fn label(&mut self) -> *const c_char {
        let labels = [c"a", c"", c"{name}\n\"", c"\xff", c"größe"].map(|it| it.as_ptr());
        if self.below(2) == 0 { null() } else { self.pick(&labels) }
    }

    pub fn pointer<T>(&mut self, to: *const T) -> *mut T {
        if self.rarely() { null() } else { to }.cast_mut()
    }

    /// One of the latest that any context gave, live or not; or zeros, or one with a bit flipped.
    pub fn handle<T: Copy + Default>(&mut self, given: &[T]) -> T {
        let mut handle = given.iter().rev().nth(self.below(4) % given.len().max(1)).copied();
        if let (Some(handle), true) = (&mut handle, self.rarely()) {
            let (byte, bit) = (self.below(size_of::<T>()), self.below(8));
            // SAFETY: a handle is integers without padding.
            unsafe { *std::ptr::from_mut(handle).cast::<u8>().add(byte) ^= 1 << bit };
        }
        handle.filter(|_| !self.rarely()).unwrap_or_default()
    }
}
