//! Shares one simulated device among the program's threads. Each time its lock is released, pending
//! work runs, findings are reported and pages of mapped memory are closed or opened.

mod calls;
mod process;
mod report;
#[cfg_attr(not(target_os = "linux"), path = "traps/absent.rs")]
mod traps;
mod wait;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Instant;
use tidegate_core::{Error, ErrorKind, Result};
use tidegate_sim::device::{Awaited, Device, Footprint, Id, LastUse, Rule};
use tidegate_sim::{Finding, FindingKind, SimBuilder};

pub use calls::origin;
pub use report::say;
pub use traps::is_trapped;

/// Locks a mutex whose holder may have panicked: that call has failed, and the others go on.
pub fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct State {
    /// It is dropped before the mappings that it writes.
    device: Device,
    traps: traps::Traps,
    /// The debug names of timelines and events.
    names: BTreeMap<Awaited, String>,
    waiters: u32,
    /// The fallible calls and struck faults that the report has heard of.
    counted: [u64; 2],
}

/// What stands behind one `VkDevice`.
pub struct Gpu {
    state: Mutex<State>,
    changed: Condvar,
    /// When the program last made a call that is no wait or poll.
    active: Mutex<Instant>,
    seed: u64,
    this: Weak<Gpu>,
}

impl Gpu {
    /// Opens a device that finds hazards by the bytes that are touched.
    pub fn open(settings: SimBuilder) -> Result<Arc<Self>> {
        let seed = settings.current_seed();
        let device = Device::open(settings, Footprint::Touched)?;
        if !report::open_device() {
            return Err(Error::new(ErrorKind::Invalid, "the allowances cannot be read"));
        }
        let (traps, names) = Default::default();
        let state = Mutex::new(State { device, traps, names, waiters: 0, counted: [0; 2] });
        Ok(Arc::new_cyclic(|this| Self {
            state,
            changed: Condvar::new(),
            active: Mutex::new(Instant::now()),
            seed,
            this: this.clone(),
        }))
    }

    /// The device, for one call. The program's pointers should not be followed meanwhile, since an
    /// access to mapped memory could not be judged.
    pub fn lock(&self) -> Locked<'_> {
        let locked =
            Locked { state: hold(&self.state), gpu: self, _inside: traps::Inside::enter() };
        if locked.state.waiters > 0 {
            self.changed.notify_all();
        }
        locked
    }

    /// Reports what the program has left alive on a device that it destroys, if that is asked for.
    pub fn leaks(&self, names: &[String]) {
        if !names.is_empty() && report::wants_leaks() {
            let (count, first) = (names.len(), names[..names.len().min(8)].join(", "));
            let message =
                format!("{count} objects are alive when the device is destroyed: {first}");
            self.lock().report(Finding::new(FindingKind::Leak, message));
        }
    }

    /// Runs what can run, so that its hazards and hidden bytes are known, and reports.
    fn settle(&self, state: &mut State) {
        let device = &mut state.device;
        device.run_ahead();
        for mut finding in device.take_findings() {
            (finding.seed, finding.profile) = (self.seed, device.profile().name.clone());
            report::add(&finding);
        }
        let counters = device.counters();
        let counted = [counters.fallible_calls, counters.faults];
        if counted != state.counted {
            report::count(counted[0] - state.counted[0], counted[1] - state.counted[1]);
            state.counted = counted;
        }
        state.traps.set(&state.device);
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        report::close_device();
    }
}

/// The device while one thread has it.
pub struct Locked<'a> {
    state: MutexGuard<'a, State>,
    gpu: &'a Gpu,
    _inside: traps::Inside,
}

impl Deref for Locked<'_> {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.state.device
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Device {
        &mut self.state.device
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.gpu.settle(&mut self.state);
        }
    }
}

impl Locked<'_> {
    /// The program's pointer to the first byte of a host-visible block. It stays valid, and the
    /// same, until the block is freed.
    pub fn map(&mut self, block: Id) -> Option<NonNull<u8>> {
        let State { device, traps, .. } = &mut *self.state;
        // SAFETY: without a view, the device allocates the host's copy itself.
        traps.map(device, block, &self.gpu.this).or_else(|| unsafe { device.map(block, None) })
    }

    /// Frees a block, and ends its mapping.
    pub fn free(&mut self, block: Id) -> Rule {
        self.state.device.free(block).map(|()| self.state.traps.unmap(block))
    }

    /// Reports `deed`, such as "is reset", if the object that `name` gives is in use.
    pub fn require_idle(&mut self, last_use: &LastUse, name: impl FnOnce() -> String, deed: &str) {
        if self.is_in_use(last_use) {
            let message = format!(
                "{} {deed} while a submission may still use it. Wait for that submission's fence first",
                name()
            );
            let finding = Finding::new(FindingKind::InFlight, message);
            self.report(if last_use.by().label.is_empty() {
                finding
            } else {
                finding.at(last_use.by())
            });
        }
    }

    /// Gives a timeline or an event its debug name; an empty one forgets it.
    pub fn name(&mut self, object: Awaited, name: &str) {
        match name {
            "" => self.state.names.remove(&object),
            _ => self.state.names.insert(object, format!("`{}`", name.escape_debug())),
        };
    }
}
