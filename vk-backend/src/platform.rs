//! All that differs with and without `std`: locks, the clock and the Vulkan loader.
//!
//! It also owns the one process-wide lock.

use core::ffi::{c_char, c_void};
use core::ops::DerefMut;
use tidegate_core::Result;

/// The type of `vkGetInstanceProcAddr`.
pub type GetInstanceProcAddr =
    unsafe extern "system" fn(*mut c_void, *const c_char) -> Option<unsafe extern "system" fn()>;

#[cfg(not(feature = "std"))]
use spin::mutex::SpinMutex as Mutex;
#[cfg(feature = "std")]
use std::sync::Mutex;

/// A mutex that is never poisoned: what it guards is consistent between any two statements.
#[derive(Debug, Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> impl DerefMut<Target = T> {
        let guard = self.0.lock();
        #[cfg(feature = "std")]
        let guard = guard.unwrap_or_else(std::sync::PoisonError::into_inner);
        guard
    }
}

/// Held while an instance or device is opened or closed: NVIDIA's driver crashes when threads do
/// that at once. It keeps the system's loader, which is never unloaded, since drivers leave
/// threads and thread-local destructors behind.
pub(crate) static OPENING: Lock<Option<ash::Entry>> = Lock::new(None);

/// Where Vulkan's functions and the time come from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Platform {
    #[cfg(feature = "std")]
    System {
        epoch: std::time::Instant,
    },
    Given {
        loader: GetInstanceProcAddr,
        clock: fn() -> u64,
    },
}

impl Platform {
    #[inline]
    pub(crate) fn now_ns(&self) -> u64 {
        match self {
            #[cfg(feature = "std")]
            Self::System { epoch } => epoch.elapsed().as_nanos() as u64,
            Self::Given { clock, .. } => clock(),
        }
    }

    /// Sleeps, if the clock is the system's, and returns whether it did.
    #[cfg_attr(not(feature = "std"), allow(unused_variables))]
    pub(crate) fn sleep(&self, duration_ns: u64) -> bool {
        #[cfg(feature = "std")]
        if let Self::System { .. } = self {
            std::thread::sleep(core::time::Duration::from_nanos(duration_ns));
            return true;
        }
        false
    }

    pub(crate) fn entry(&self) -> Result<ash::Entry> {
        match *self {
            #[cfg(feature = "std")]
            Self::System { .. } => system_entry(),
            // SAFETY: `VulkanOptions::with_loader` was promised a real loader.
            Self::Given { loader, .. } => Ok(unsafe { entry_of(loader) }),
        }
    }
}

#[cfg(feature = "std")]
fn system_entry() -> Result<ash::Entry> {
    use tidegate_core::{Error, ErrorKind};
    const MISSING: &str = "no Vulkan loader is installed (libvulkan.so.1 or vulkan-1.dll)";
    let mut loaded = OPENING.lock();
    if loaded.is_none() {
        // SAFETY: the system's loader is trusted like any system library, and stays loaded.
        *loaded = unsafe { ash::Entry::load() }.ok();
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if let Some(entry) = &*loaded {
            crate::resident::settle(entry, crate::resident::NVIDIA);
        }
    }
    loaded.clone().ok_or(Error::new(ErrorKind::NoDevice, MISSING))
}

/// # Safety
/// `loader` is a `vkGetInstanceProcAddr` that outlives all that is made from it.
pub(crate) unsafe fn entry_of(loader: GetInstanceProcAddr) -> ash::Entry {
    // SAFETY: the two types differ only in a transparent wrapper around the instance pointer.
    unsafe {
        let get_instance_proc_addr =
            core::mem::transmute::<GetInstanceProcAddr, ash::vk::PFN_vkGetInstanceProcAddr>(loader);
        ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
    }
}

pub(crate) fn loader_of(entry: &ash::Entry) -> GetInstanceProcAddr {
    // SAFETY: as in `entry_of`.
    unsafe { core::mem::transmute(entry.static_fn().get_instance_proc_addr) }
}
