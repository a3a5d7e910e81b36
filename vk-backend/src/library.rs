//! Finds the system's Vulkan loader. It is never unloaded, since drivers leave threads and
//! thread-local destructors behind.
//!
//! Two system calls do this; a crate for them would put the smallest program over its budget.

use crate::platform::GetInstanceProcAddr;
use core::ffi::{CStr, c_char, c_void};

const NAMES: &[&CStr] = if cfg!(windows) {
    &[c"vulkan-1.dll"]
} else if cfg!(target_vendor = "apple") {
    &[c"libvulkan.1.dylib", c"libvulkan.dylib", c"libMoltenVK.dylib"]
} else {
    &[c"libvulkan.so.1", c"libvulkan.so"]
};

#[cfg(unix)]
unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: core::ffi::c_int) -> *mut c_void;
    #[link_name = "dlsym"]
    fn symbol(library: *mut c_void, name: *const c_char) -> Option<GetInstanceProcAddr>;
}

#[cfg(windows)]
#[link(name = "kernel32")]
unsafe extern "system" {
    fn LoadLibraryExA(name: *const c_char, file: *mut c_void, flags: u32) -> *mut c_void;
    #[link_name = "GetProcAddress"]
    fn symbol(library: *mut c_void, name: *const c_char) -> Option<GetInstanceProcAddr>;
}

/// Null if there is no such library.
fn open(name: &CStr) -> *mut c_void {
    #[cfg(unix)]
    {
        const RTLD_LAZY: core::ffi::c_int = 1;
        // SAFETY: the loader is trusted like any system library.
        unsafe { dlopen(name.as_ptr(), RTLD_LAZY) }
    }
    #[cfg(windows)]
    {
        // The program's folder and the system's, but not the current one.
        const SEARCH_DEFAULT_DIRS: u32 = 0x1000;
        // SAFETY: the loader is trusted like any system library.
        unsafe { LoadLibraryExA(name.as_ptr(), core::ptr::null_mut(), SEARCH_DEFAULT_DIRS) }
    }
}

pub(crate) fn system_loader() -> Option<GetInstanceProcAddr> {
    let library = NAMES.iter().map(|name| open(name)).find(|library| !library.is_null())?;
    // SAFETY: the library is loaded, and Vulkan gives the function of this name this type.
    unsafe { symbol(library, c"vkGetInstanceProcAddr".as_ptr()) }
}
