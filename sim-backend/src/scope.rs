//! The scopes of barriers and semaphore operations. Vulkan's stage and access masks are reduced to
//! what a device without graphics can tell apart.

use crate::table::Id;

/// A pipeline stage. Sets of them are bit masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Indirect,
    Compute,
    Copy,
    Clear,
    /// Every stage that runs nothing here. Dependencies can still chain through it.
    Idle,
    /// Where barriers themselves run. Only `ALL_COMMANDS` names it.
    Unnamed,
}

pub(crate) const STAGES: usize = 6;
pub(crate) const ALL_STAGES: u8 = (1 << STAGES) - 1;

impl Stage {
    pub const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// One kind of access in one stage. Sets of them are bit masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// The grid of an indirect dispatch.
    IndirectRead,
    /// A uniform buffer.
    UniformRead,
    /// A sampled image or uniform texel buffer.
    SampledRead,
    /// A load from a storage buffer, storage image or address.
    StorageRead,
    /// The source of a copy.
    CopyRead,
    /// A kernel's store or atomic.
    StorageWrite,
    /// The target of a copy.
    CopyWrite,
    /// The target of a fill, update or clear.
    ClearWrite,
    /// A barrier's change of an image's layout, or any access by the host.
    Unstaged,
}

/// The usages that read come first.
pub(crate) const READS: usize = 5;
pub(crate) const WRITES: [Usage; 3] = [Usage::StorageWrite, Usage::CopyWrite, Usage::ClearWrite];
pub(crate) const ALL_READS: u8 = (1 << READS) - 1;
pub(crate) const ALL_WRITES: u8 = !ALL_READS;

/// For each usage: its stage, the bits of `VkAccessFlags2` that name it, and both in words.
const USAGES: [(Stage, u64, &str, &str); 9] = [
    (Stage::Indirect, 1 | MEMORY_READ, "DRAW_INDIRECT", "INDIRECT_COMMAND_READ"),
    (Stage::Compute, 1 << 3 | MEMORY_READ, "COMPUTE_SHADER", "UNIFORM_READ"),
    (Stage::Compute, 1 << 32 | SHADER_READ | MEMORY_READ, "COMPUTE_SHADER", "SHADER_READ"),
    (Stage::Compute, 1 << 33 | SHADER_READ | MEMORY_READ, "COMPUTE_SHADER", "SHADER_READ"),
    (Stage::Copy, 1 << 11 | MEMORY_READ, "TRANSFER", "TRANSFER_READ"),
    (Stage::Compute, 1 << 34 | 1 << 6 | MEMORY_WRITE, "COMPUTE_SHADER", "SHADER_WRITE"),
    (Stage::Copy, TRANSFER_WRITE | MEMORY_WRITE, "TRANSFER", "TRANSFER_WRITE"),
    (Stage::Clear, TRANSFER_WRITE | MEMORY_WRITE, "TRANSFER", "TRANSFER_WRITE"),
    (Stage::Unnamed, 0, "ALL_COMMANDS", "NONE"),
];

impl Usage {
    #[inline]
    pub(crate) const fn stage(self) -> Stage {
        USAGES[self as usize].0
    }

    /// Its bit in a set; [`Self::Unstaged`] is in none.
    pub(crate) const fn bit(self) -> u8 {
        (1u16 << self as u8) as u8
    }

    /// Its stage and access as a barrier names them.
    pub(crate) const fn names(self) -> (&'static str, &'static str) {
        (USAGES[self as usize].2, USAGES[self as usize].3)
    }
}

const TOP_OF_PIPE: u64 = 1;
const DRAW_INDIRECT: u64 = 1 << 1;
const COMPUTE_SHADER: u64 = 1 << 11;
const TRANSFER: u64 = 1 << 12;
const BOTTOM_OF_PIPE: u64 = 1 << 13;
const HOST: u64 = 1 << 14;
const ALL_GRAPHICS: u64 = 1 << 15;
/// `VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT`.
pub const ALL_COMMANDS: u64 = 1 << 16;
const COPY: u64 = 1 << 32;
const CLEAR: u64 = 1 << 35;

const SHADER_READ: u64 = 1 << 5;
const TRANSFER_WRITE: u64 = 1 << 12;
const HOST_READ_OR_WRITE: u64 = 3 << 13;
const MEMORY_READ: u64 = 1 << 15;
const MEMORY_WRITE: u64 = 1 << 16;

/// The stages that a `VkPipelineStageFlags2` names, without those that they imply.
fn named(mask: u64) -> u8 {
    let not_idle = TOP_OF_PIPE | BOTTOM_OF_PIPE | HOST | DRAW_INDIRECT | COMPUTE_SHADER;
    let stages = [
        (DRAW_INDIRECT | ALL_GRAPHICS, Stage::Indirect.bit()),
        (COMPUTE_SHADER, Stage::Compute.bit()),
        (COPY | TRANSFER, Stage::Copy.bit()),
        (CLEAR | TRANSFER, Stage::Clear.bit()),
        (!(not_idle | TRANSFER | COPY | CLEAR), Stage::Idle.bit()),
        (ALL_COMMANDS, ALL_STAGES),
    ];
    stages.into_iter().filter(|(bits, _)| mask & bits != 0).fold(0, |all, (_, stage)| all | stage)
}

const AFTER_INDIRECT: u8 = Stage::Compute.bit() | Stage::Idle.bit();

/// A source mask includes the logically earlier stages.
pub(crate) fn first_stages(mask: u64) -> u8 {
    match named(mask) {
        _ if mask & BOTTOM_OF_PIPE != 0 => ALL_STAGES,
        stages if stages & AFTER_INDIRECT != 0 => stages | Stage::Indirect.bit(),
        stages => stages,
    }
}

/// A destination mask includes the logically later stages.
pub(crate) fn second_stages(mask: u64) -> u8 {
    let stages = match named(mask) {
        _ if mask & TOP_OF_PIPE != 0 => ALL_STAGES,
        stages if stages & Stage::Indirect.bit() != 0 => stages | AFTER_INDIRECT,
        stages => stages,
    };
    stages | Stage::Unnamed.bit()
}

/// The usages in `stages` that `accesses` names.
pub(crate) fn usages(stages: u8, accesses: u64) -> u8 {
    let is_named = |&at: &usize| stages & USAGES[at].0.bit() != 0 && accesses & USAGES[at].1 != 0;
    (0..8).filter(is_named).fold(0, |all, at| all | 1 << at)
}

/// The four masks of a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub(crate) first_stages: u8,
    /// The usages that it makes available.
    pub(crate) writes: u8,
    pub(crate) second_stages: u8,
    /// The usages that it makes available writes visible to.
    pub(crate) reads: u8,
    pub(crate) to_host: bool,
}

impl Dependency {
    /// Everything later on the device comes after everything earlier, and sees it.
    pub const FULL: Self = Self {
        first_stages: ALL_STAGES,
        writes: ALL_WRITES,
        second_stages: ALL_STAGES,
        reads: ALL_READS,
        to_host: false,
    };

    /// Makes every earlier write available to the host, and orders no command.
    pub const TO_HOST: Self =
        Self { second_stages: Stage::Unnamed.bit(), reads: 0, to_host: true, ..Self::FULL };

    /// From pairs of `VkPipelineStageFlags2` and `VkAccessFlags2`, or the older flags widened.
    pub fn new((from_stages, from): (u64, u64), (to_stages, to): (u64, u64)) -> Self {
        let host_accesses = HOST_READ_OR_WRITE | MEMORY_READ | MEMORY_WRITE;
        Self {
            first_stages: first_stages(from_stages),
            writes: usages(named(from_stages), from) & ALL_WRITES,
            second_stages: second_stages(to_stages),
            reads: usages(named(to_stages), to) & ALL_READS,
            to_host: to_stages & HOST != 0 && to & host_accesses != 0,
        }
    }

    /// Whether any later command has to wait for it.
    pub(crate) fn holds_commands(&self) -> bool {
        self.second_stages != Stage::Unnamed.bit()
    }
}

/// A value of a timeline, to be signalled or waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// The timeline.
    pub timeline: Id,
    /// The value.
    pub value: u64,
    /// The `VkPipelineStageFlags2` that a queue's signal follows, or that its wait holds.
    pub stages: u64,
}

impl Point {
    /// For all stages.
    pub fn new(timeline: Id, value: u64) -> Self {
        Self { timeline, value, stages: ALL_COMMANDS }
    }
}
