//! Opening a device

use crate::boundary::guard;
use crate::hosted::{Hosted, Settings};
use crate::labels::Labels;
use crate::tg_vulkan_device;
use std::ffi::{c_char, c_void};
use tidegate::sim::Profile;
use tidegate::{AnyBackend, ErrorKind, Result, Sim, Vulkan};
use tidegate_c::arguments::{Output, described, described_or_zero, invalid, slice, text, unknown};
use tidegate_c::calls::*;

pub type tg_backend = i32;
/// Vulkan or, if there is no such device, the simulator.
pub const TG_BACKEND_ANY: tg_backend = 0;
pub const TG_BACKEND_VULKAN: tg_backend = 1;
pub const TG_BACKEND_SIMULATOR: tg_backend = 2;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_device_desc {
    pub size: usize,
    pub backend: tg_backend,
    /// Part of a Vulkan adapter's name. Null takes the best; a name rules out the simulator.
    pub adapter: *const c_char,
    /// The application's own device, in place of an adapter.
    pub lent: *const tg_vulkan_device,
    /// What tg_pipeline_cache_save gave. Stale or damaged bytes are ignored; forged ones are run.
    pub pipeline_cache: *const c_void,
    pub pipeline_cache_bytes: usize,
    /// The simulated device, such as "phone". Null means "discrete".
    pub profile: *const c_char,
    pub seed: u64,
}

pub(crate) fn profile_named(name: &str) -> Result<Profile> {
    let unknown = invalid("no profile has that name; `tidegate devices` lists them", "");
    Profile::named(name).ok_or(unknown)
}

impl tg_device_desc {
    unsafe fn open(&self) -> Result<AnyBackend> {
        let profile = profile_named(text(self.profile, "profile")?.unwrap_or("discrete"))?;
        let simulator = || Sim::builder().seed(self.seed).profile(profile).build().map(Into::into);
        let names_device = !self.adapter.is_null() || !self.lent.is_null();
        match self.backend {
            TG_BACKEND_SIMULATOR if names_device => {
                Err(invalid("the simulator takes no `adapter` or `lent` device", ""))
            }
            TG_BACKEND_SIMULATOR => simulator(),
            TG_BACKEND_ANY if !names_device => match self.open_vulkan() {
                Err(error) if error.kind() == ErrorKind::NoDevice => simulator(),
                opened => opened.map(Into::into),
            },
            TG_BACKEND_ANY | TG_BACKEND_VULKAN => self.open_vulkan().map(Into::into),
            backend => Err(unknown("backend", backend)),
        }
    }

    unsafe fn open_vulkan(&self) -> Result<Vulkan> {
        let cache = self.pipeline_cache.cast::<u8>();
        let cache = slice(cache, self.pipeline_cache_bytes, "pipeline_cache")?;
        let options = Vulkan::options().pipeline_cache(cache);
        match (text(self.adapter, "adapter")?, self.lent.is_null()) {
            (None, true) => options.open(),
            (Some(name), true) => options.adapter_name(name).open(),
            (None, false) => options.adopt(described(self.lent, "lent")?.get()?),
            (Some(_), false) => Err(invalid("`adapter` and `lent` both choose the device", "")),
        }
    }
}

/// Either description may be null.
/// Threads: any.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tg_context_create(
    device: *const tg_device_desc,
    config: *const tg_config,
    gpu: *mut tg_context,
) -> tg_result {
    guard(true, || {
        let (gpu, config) = (Output::required(gpu, "gpu")?, described_or_zero(config, "config")?);
        let settings = Settings::of(&config)?;
        let backend = described_or_zero(device, "device")?.open()?;
        gpu.set(Hosted::open(backend, settings, Labels::new(config.label_bytes)))
    })
}
