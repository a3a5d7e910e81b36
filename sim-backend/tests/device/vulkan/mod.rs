//! The device in Vulkan's own terms, as the driver uses it: hazards by the bytes that are touched.

mod addresses;
mod images;
mod mapped;
mod objects;
mod oracle;
mod order;

use std::ops::Range;
use std::sync::Arc;
use tidegate_core::Access;
use tidegate_core::backend::{Origin, Pitched};
use tidegate_interpreter::Slot;
use tidegate_sim::device::*;
use tidegate_sim::{Finding, FindingKind, Profile, Sim};

/// A `VkPipelineStageFlags2` and a `VkAccessFlags2`.
type Scope = (u64, u64);

const TOP: u64 = 1;
const INDIRECT: u64 = 1 << 1;
const FRAGMENT: u64 = 1 << 7;
const COMPUTE: u64 = 1 << 11;
const TRANSFER: u64 = 1 << 12;
const BOTTOM: u64 = 1 << 13;
const COPY: u64 = 1 << 32;
const CLEAR: u64 = 1 << 35;

const INDIRECT_READ: Scope = (INDIRECT, 1);
const UNIFORM_READ: Scope = (COMPUTE, 1 << 3);
const SHADER_READ: Scope = (COMPUTE, 1 << 5);
const SHADER_WRITE: Scope = (COMPUTE, 1 << 6);
const TRANSFER_READ: Scope = (TRANSFER, 1 << 11);
const TRANSFER_WRITE: Scope = (TRANSFER, 1 << 12);
const HOST_READ: Scope = (1 << 14, 1 << 13);
const EVERYTHING: Scope = (ALL_COMMANDS, 3 << 15);

const BYTES: u64 = 64;

#[derive(Clone, Debug)]
enum Do {
    Fill(Id, Range<u64>),
    /// Copies a range of the first buffer to the same of the second.
    Copy(Id, Id, Range<u64>),
    /// A dispatch that binds the whole buffer for writing, and does only this to it.
    Load(Id, Range<u64>, Usage),
    Store(Id, Range<u64>),
    Add(Id, Range<u64>),
    Clear(Id, Layout),
    Download(Id, Layout, Id),
    Barriers(Vec<Id>, Vec<Barrier>),
    Set(Id, u64),
}

fn barrier(from: Scope, to: Scope) -> Do {
    Do::Barriers(vec![], vec![Barrier { dependency: Dependency::new(from, to), covering: None }])
}

fn part(resource: Id, range: Range<u64>) -> Covering {
    Covering { resource, range, layouts: Default::default(), families: None }
}

fn barrier_on(covering: Covering, from: Scope, to: Scope) -> Do {
    let barrier = Barrier { dependency: Dependency::new(from, to), covering: Some(covering) };
    Do::Barriers(vec![], vec![barrier])
}

struct Rig {
    device: Device,
    /// Coherent and host-visible.
    block: Id,
    used: u64,
    kernel: Id,
}

impl Rig {
    fn new(seed: u64) -> Self {
        let mut profile = Profile::discrete();
        profile.queues.truncate(2);
        (profile.queues[0].family, profile.queues[1].family) = (0, 1);
        let memory =
            *profile.memory_types.iter().find(|it| it.host_visible && it.coherent).unwrap();
        let settings = Sim::builder().seed(seed).profile(profile);
        let mut device = Device::open(settings, Footprint::Touched).unwrap();
        let kernel = Kernel::native("touch", |call| {
            let [kind, start, end]: [u64; 3] = bytemuck::pod_read_unaligned(call.push());
            for at in start / 4..end / 4 {
                match kind {
                    0 => _ = call.load::<u32>(0, at),
                    1 => call.store(0, at, 7u32),
                    _ => _ = call.update(0, at, |old: u32| old + 1),
                }
            }
        });
        let (block, kernel) =
            (device.allocate(&memory, 1 << 14).unwrap(), device.add_kernel(kernel, ""));
        Self { device, block, used: 0, kernel }
    }

    fn resource(&mut self, kind: Kind, exclusive: bool, offset: u64) -> Id {
        let id = self.device.memory.create(kind, BYTES, exclusive);
        self.device.memory.bind(id, self.block, offset).unwrap();
        self.used = offset + 1024;
        id
    }

    fn buffer(&mut self) -> Id {
        let buffer = self.resource(Kind::Buffer, false, self.used);
        self.host(buffer, Access::Write);
        buffer
    }

    fn host(&mut self, buffer: Id, access: Access) {
        self.device.host_access(buffer, &(0..BYTES), access).unwrap();
    }

    fn record(&self, commands: &[Do]) -> Arc<Recording> {
        let mut recording = Recording::default();
        for command in commands {
            let (memory, origin) = (&self.device.memory, Origin::new(0, "command"));
            let mut recorder = Recorder { recording: &mut recording, memory, origin };
            let side = |resource, offset, layout| Side {
                resource,
                rows: Pitched { offset, row_pitch: 0, slice_pitch: 0 },
                layout,
            };
            let mut touch = |kind, buffer, range: Range<u64>, read| {
                let slot = Slot::Descriptor { set: 0, binding: 0, element: 0 };
                let binding =
                    Binding { read, ..Binding::buffer(slot, buffer, 0..BYTES, Access::Write) };
                let (kernel, groups) = (self.kernel, Groups::Direct([1; 3]));
                let dispatch = Dispatch { kernel, groups, first_group: [0; 3], reaches_all: false };
                recorder.dispatch(
                    dispatch,
                    bytemuck::bytes_of(&[kind, range.start, range.end]),
                    &[binding],
                )
            };
            let none = Layout::UNDEFINED;
            match command.clone() {
                Do::Load(buffer, range, read) => touch(0, buffer, range, read),
                Do::Store(buffer, range) => touch(1, buffer, range, Usage::StorageRead),
                Do::Add(buffer, range) => touch(2, buffer, range, Usage::StorageRead),
                Do::Fill(buffer, range) => recorder.fill(buffer, range, &[1], Fill::Plain(none)),
                Do::Clear(image, layout) => {
                    recorder.fill(image, 0..BYTES, &[1], Fill::Plain(layout))
                }
                Do::Copy(from, to, Range { start, end }) => recorder.copy(
                    side(from, start, none),
                    side(to, start, none),
                    [end - start, 1, 1],
                ),
                Do::Download(image, layout, to) => {
                    recorder.copy(side(image, 0, layout), side(to, 0, none), [BYTES, 1, 1])
                }
                Do::Barriers(events, barriers) => recorder.barrier(&events, &barriers),
                Do::Set(event, stages) => {
                    recorder.set_event(event, stages);
                    Ok(())
                }
            }
            .unwrap();
        }
        Arc::new(recording)
    }

    fn submit(
        &mut self,
        queue: usize,
        waits: &[Point],
        commands: &[Do],
        signals: &[Point],
    ) -> Point {
        self.device.submit(queue, waits, self.record(commands), signals)
    }

    fn wait(&mut self, point: Point) {
        assert_eq!(self.device.wait(&[point], true, u64::MAX), Waited::Done);
        self.device.see(&point);
    }

    fn run(&mut self, queue: usize, commands: &[Do]) {
        let end = self.submit(queue, &[], commands, &[]);
        self.wait(end);
    }

    fn findings(&mut self) -> Vec<Finding> {
        self.device.run_to_end();
        self.device.take_findings()
    }
}

fn load(buffer: Id) -> Do {
    Do::Load(buffer, 0..BYTES, Usage::StorageRead)
}

fn store(buffer: Id) -> Do {
    Do::Store(buffer, 0..BYTES)
}

/// On every seed, `case` gives one finding of `kind` that says `words`, and none once repaired.
#[track_caller]
fn twins(kind: FindingKind, words: &str, case: impl Fn(&mut Rig, bool)) {
    for (seed, repaired) in (0..6).flat_map(|seed| [(seed, true), (seed, false)]) {
        let mut rig = Rig::new(seed);
        case(&mut rig, repaired);
        let findings = rig.findings();
        let found: Vec<_> =
            findings.iter().map(|it| (it.kind, it.message.contains(words))).collect();
        assert_eq!(found, Vec::from_iter((!repaired).then_some((kind, true))), "{findings:#?}");
    }
}
