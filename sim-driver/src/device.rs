//! Creates a `VkDevice`, and defines [`Call`], through which every other file reaches it.
//!
//! A device has two locks, taken in this order: that of its objects, and that of the simulated device.
//! The second is never held while the program's memory is touched, since a page fault may need it.

use ash::vk::{self, Handle as _};
use std::ffi::c_char;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use tidegate_core::Error;
use tidegate_core::backend::Origin;
use tidegate_sim::device::{self, Rule};
use tidegate_sim::{Finding, FindingKind};

use crate::entry::{Address, Subject};
use crate::failure::{Failure, Result, mistake};
use crate::gpu::{Gpu, Locked, hold};
use crate::objects::{Handle, Objects};
use crate::physical::{self, Physical};
use crate::pointers::{Allocator, Out, chain, list, text};
use crate::trace::Trace;
use crate::{registry, settings, table};

pub struct Device {
    pub gpu: Arc<Gpu>,
    pub physical: Arc<Physical>,
    trace: Option<Trace>,
    extensions: Vec<&'static str>,
    objects: Mutex<Objects>,
    /// The handle of each of the profile's queues.
    queues: OnceLock<Vec<vk::Queue>>,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub device: &'a Arc<Device>,
    /// The name of the Vulkan command.
    pub name: &'static str,
    /// The handle of the device, queue or command buffer that it is called on.
    pub subject: u64,
}

impl<'a> Call<'a> {
    pub fn objects(self) -> MutexGuard<'a, Objects> {
        hold(&self.device.objects)
    }

    pub fn gpu(self) -> Locked<'a> {
        self.device.gpu.lock()
    }

    /// The position in the profile of the queue that it is called on.
    pub fn queue(self) -> Result<usize> {
        let mut queues = self.device.queues.get().into_iter().flatten();
        queues
            .position(|queue| queue.as_raw() == self.subject)
            .ok_or_else(|| mistake("that is no queue"))
    }

    /// Counts a call that can fail, and fails it if an injected fault is due.
    pub fn attempt(self, class: device::Call) -> Result {
        Ok(self.gpu().attempt(class)?)
    }

    /// Gives the program a new object, or a null handle if `make` fails.
    pub fn create<H: Handle>(
        self,
        out: Out<H>,
        make: impl FnOnce() -> Result<H::Object>,
    ) -> Result {
        out.set(H::from_raw(0));
        self.attempt(device::Call::Create)?;
        let object = make()?;
        out.set(self.objects().add(object));
        Ok(())
    }

    /// Removes an object unless its handle is null, and lets `release` undo its part of the simulated
    /// device. That gets the object's name.
    pub fn destroy<H: Handle>(
        self,
        objects: &mut Objects,
        handle: H,
        release: impl FnOnce(&mut Locked<'_>, H::Object, &str) -> Rule,
    ) -> Result {
        if handle.is_null() {
            return Ok(());
        }
        let (object, name, last_use) = objects.remove(handle)?;
        let mut gpu = self.gpu();
        gpu.destroying(Some(last_use), || name.clone());
        Ok(release(&mut gpu, object, &name)?)
    }

    /// Reports it if work that uses the object may still run. `verb` says what is done to it.
    pub fn require_idle<H: Handle>(self, objects: &Objects, handle: H, verb: &str) -> Result {
        let entry = objects.entry(handle)?;
        self.gpu().require_idle(&entry.last_use, || entry.name(), verb);
        Ok(())
    }

    /// Writes out the commands that have run, if there is a trace.
    pub fn trace(self) {
        if let Some(trace) = &self.device.trace {
            let spans = self.gpu().spans.replace(Vec::new());
            trace.add(&spans.unwrap_or_default());
        }
    }

    /// Makes a failure known, and gives the code for the program.
    pub fn fail(self, failure: Failure) -> vk::Result {
        match failure {
            Failure::Code(code) => code,
            Failure::Refusal(code, text) => {
                let message = format!("{}: {text}", self.name);
                self.gpu().report(Finding::new(FindingKind::Contract, message));
                self.spoil(code);
                code
            }
            Failure::Mistake(kind, rule) => {
                let finding = mistake_at(crate::gpu::origin(self.name, ""), kind, &rule);
                let mut gpu = self.gpu();
                gpu.report(finding);
                if kind != FindingKind::Panic {
                    return vk::Result::SUCCESS;
                }
                let code = vk::Result::ERROR_DEVICE_LOST;
                gpu.lose(Error::failed(code.as_raw()));
                code
            }
        }
    }
}

pub fn mistake_at(origin: Origin, kind: FindingKind, rule: &str) -> Finding {
    Finding::new(kind, format!("`{}`: {rule}", origin.label)).at(origin)
}

pub fn create(
    physical: &physical::Handle,
    info: &vk::DeviceCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Device>,
) -> Result {
    let physical = physical.value.clone();
    let lacks = |code, name: &str| {
        Failure::Refusal(code, format!("`{}` lacks {name}", physical.profile.name))
    };
    let extensions =
        list(info.pp_enabled_extension_names, info.enabled_extension_count).iter().map(|&name| {
            let offered = physical.extensions.iter().find(|it| it.name == text(name));
            offered
                .map(|it| it.name)
                .ok_or_else(|| lacks(vk::Result::ERROR_EXTENSION_NOT_PRESENT, &text(name)))
        });
    let extensions = extensions.collect::<Result<_>>()?;
    let basic = (vk::StructureType::PHYSICAL_DEVICE_FEATURES_2, info.p_enabled_features.cast());
    let chained = chain(info.p_next).map(|(kind, at)| (kind, registry::body(at).cast_const()));
    let mut asked = chained.chain([basic]).filter(|(_, body)| !body.is_null());
    if let Some(feature) = asked.find_map(|(kind, body)| physical.values.first_missing(kind, body))
    {
        return Err(lacks(vk::Result::ERROR_FEATURE_NOT_PRESENT, feature));
    }
    for asked in list(info.p_queue_create_infos, info.queue_create_info_count) {
        let (family, count) = (asked.queue_family_index, asked.queue_count);
        if physical.families.get(family as usize).is_none_or(|it| it.queues.len() < count as usize)
        {
            let queues = format!("{count} queue(s) in family {family}");
            return Err(lacks(vk::Result::ERROR_INITIALIZATION_FAILED, &queues));
        }
    }
    let trace = settings::trace()?;
    let gpu = Gpu::open(physical.settings.clone())?;
    gpu.lock().spans = trace.as_ref().map(|_| Vec::new());
    let mut gpus = hold(&physical.gpus);
    gpus.retain(|gpu| gpu.strong_count() > 0);
    gpus.push(Arc::downgrade(&gpu));
    drop(gpus);
    let device = Arc::new(Device {
        gpu,
        physical,
        trace,
        extensions,
        objects: Mutex::default(),
        queues: OnceLock::new(),
    });
    let queues = device.physical.profile.queues.iter().map(|_| Subject::new(device.clone()).leak());
    device.queues.get_or_init(|| queues.collect());
    out.set(Subject::new(device).leak());
    Ok(())
}

pub fn destroy(call: Call<'_>, _: Allocator) -> Result {
    let objects = std::mem::take(&mut *call.objects());
    let mut gpu = call.gpu();
    let running = objects.entries.values().map(|entry| entry.last_use).find(|it| gpu.is_in_use(it));
    gpu.destroying(running, || "the device".into());
    // Pending work could reach inline blocks and imported memory, which end with this call.
    gpu.abandon();
    drop(gpu);
    call.device.gpu.leaks(&objects.leaks());
    let queues = call.device.queues.get().into_iter().flatten().map(|queue| queue.as_raw());
    for handle in queues.chain([call.subject]) {
        // SAFETY: `create` made these handles, and the program is done with them.
        unsafe { Subject::release(handle) };
    }
    Ok(())
}

/// Destroys an object that the simulated device does not know.
pub fn destroy_object<H: Handle>(call: Call<'_>, handle: H, _: Allocator) -> Result {
    call.destroy(&mut call.objects(), handle, |_, _, _| Ok(()))
}

pub fn address(call: Call<'_>, name: *const c_char) -> Result<Address> {
    let Device { physical, extensions, .. } = &**call.device;
    let is_enabled = |provider: &str| match provider.strip_prefix("1.") {
        Some(minor) => minor.parse().is_ok_and(|minor: u32| minor <= physical.minor),
        None => extensions.contains(&provider),
    };
    Ok(table::for_device(&text(name), is_enabled))
}

pub fn queue(call: Call<'_>, family: u32, index: u32, out: Out<vk::Queue>) -> Result {
    let family = call.device.physical.families.get(family as usize);
    let position = family.and_then(|family| family.queues.get(index as usize));
    let queue = position.zip(call.device.queues.get()).map(|(&position, queues)| queues[position]);
    out.set(queue.unwrap_or_default());
    queue.map(drop).ok_or_else(|| mistake("the device has no such queue"))
}

pub fn queue2(call: Call<'_>, info: &vk::DeviceQueueInfo2<'_>, out: Out<vk::Queue>) -> Result {
    queue(call, info.queue_family_index, info.queue_index, out)
}

/// For the commands that ask nothing of a lone simulated device.
pub fn ignore(_: Call<'_>) -> Result {
    Ok(())
}
