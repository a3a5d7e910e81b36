//! Asks the system about the program's threads and libraries, and ends the program.

use std::ffi::{CString, c_void};
use std::time::Duration;

/// False where the system does not tell.
pub fn has_one_thread() -> bool {
    std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1)
}

/// The CPU time that all threads have used; zero where the system does not tell.
pub fn cpu_time() -> Duration {
    #[cfg(unix)]
    // SAFETY: zeros are a time, and the call only fills it in.
    unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time);
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
    #[cfg(not(unix))]
    Duration::ZERO
}

/// The file and the first address of the program or library that holds `address`.
#[cfg(unix)]
pub fn module_of(address: *const c_void) -> Option<(CString, usize)> {
    let mut info = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` only looks the address up, and fills `info` if it finds it. The name is the
    // dynamic linker's and ends with its library, so it is copied at once.
    unsafe {
        let info = (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init())?;
        let name = (!info.dli_fname.is_null()).then(|| std::ffi::CStr::from_ptr(info.dli_fname))?;
        Some((name.into(), info.dli_fbase.addr()))
    }
}

#[cfg(not(unix))]
pub fn module_of(_address: *const c_void) -> Option<(CString, usize)> {
    None
}

/// The same for the driver.
pub fn own_module() -> Option<(CString, usize)> {
    module_of(own_module as *const c_void)
}

/// Runs `last` when the program exits. The driver stays loaded until then, although the loader
/// closes it with the last instance.
pub fn at_exit(last: extern "C" fn()) {
    #[cfg(unix)]
    if let Some((name, _)) = own_module() {
        // SAFETY: the library is loaded already, so nothing of it runs.
        unsafe {
            libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE)
        };
    }
    // SAFETY: `last` stays loaded, or else the C library runs it when the driver is unloaded.
    unsafe { libc::atexit(last) };
}

/// Ends the program with status 1. Its exit handlers could wait for the device, so none runs.
pub fn fail() -> ! {
    // Flushing every stream would wait for a thread that reads one.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let stream = {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
        }
        // SAFETY: the C library sets it before any other code runs.
        unsafe { stdout }
    };
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    let stream = std::ptr::null_mut();
    // SAFETY: a stream that is open, or all of them.
    unsafe {
        libc::fflush(stream);
        libc::_exit(1)
    }
}

/// The same from an exit handler, where the program expects all its streams to be flushed.
pub fn fail_at_exit() -> ! {
    // SAFETY: null stands for all streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    fail()
}
