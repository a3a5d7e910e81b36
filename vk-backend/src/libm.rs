//! Lets a software driver's kernels find the C library's mathematics.
//!
//! Lavapipe compiles `exp`, `log` and the like of 16-bit floats into calls of `libm`, which LLVM
//! looks up in the process's global scope. The loader opens drivers in a local one, and a Rust
//! program links `libm` only if it uses it, so such a kernel would call address 0.

use core::ffi::{c_char, c_int, c_void};

const RTLD_LAZY: c_int = 1;
const RTLD_GLOBAL: c_int =
    if cfg!(any(target_arch = "mips", target_arch = "mips64")) { 4 } else { 0x100 };

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
}

/// Puts `libm` in the global scope, for good. Without one, the driver could not have loaded.
pub(crate) fn make_global() {
    // SAFETY: the name is a C string, and this library is part of the C library already in use.
    unsafe { dlopen(c"libm.so.6".as_ptr(), RTLD_LAZY | RTLD_GLOBAL) };
}
