//! The decoded form of a kernel: straight-line scalar instructions over registers.
//!
//! A register holds one 32-bit word for every invocation (lane) of a workgroup. Narrower values are
//! zero-extended, a 64-bit value takes two registers, and composites are flattened. Calls are inlined
//! and blocks lie in structured order, so running the lowest waiting position first makes lanes meet
//! again at every merge block.

use alloc::{string::String, vec::Vec};

use super::math::Math;

/// The index of a register.
pub type Reg = u32;

/// Always zero; pads [`Inst::args`].
pub const ZERO: Reg = 0;
/// Pads [`Inst::results`]; holds nothing from one instruction to the next.
pub const SINK: Reg = 1;
/// The lane's number, `gl_LocalInvocationIndex`.
pub const LANE: Reg = 2;
/// `gl_LocalInvocationID`, set only where the workgroup has several rows.
pub const LOCAL_ID: [Reg; 3] = [3, 4, 5];
/// `gl_WorkGroupID`.
pub const GROUP_ID: [Reg; 3] = [6, 7, 8];
/// `gl_NumWorkGroups`.
pub const GROUP_COUNT: [Reg; 3] = [9, 10, 11];
/// How many registers the constants above take.
pub const RESERVED: usize = 12;

/// The most invocations in a workgroup.
pub const MAX_LANES: usize = 2048;
/// The offset that an index past the end of its array gives; it saturates, so it is never in bounds.
pub const POISON: u32 = u32::MAX;

/// One instruction. [`Operation`] says what its registers mean.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub operation: Operation,
    pub results: [Reg; 4],
    pub args: [Reg; 7],
    /// Index into [`Code::sites`].
    pub site: u16,
}

/// Positions are label numbers while decoding and instruction indices afterwards.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// A function of three words. Like all operations that compute, it may overwrite inactive lanes.
    Narrow(Math),
    /// A function of three pairs of words, low word first.
    Wide(Math),
    /// Copies the active lanes and leaves the others.
    Keep,
    /// Hands a value to a phi of the block at `target`, leaving the lanes that already wait there.
    Pass {
        target: u32,
    },
    /// Receives what was passed; its argument is dead afterwards.
    Take,
    /// Reads word `args[0] + offset` of the variable in the `len` registers from `args[1]`.
    Pick {
        offset: u32,
        len: u32,
    },
    /// Writes `args[2]` there.
    Place {
        offset: u32,
        len: u32,
    },
    /// Reads memory at the sum of `args[0]`, `args[1]` and the constant part.
    Load(Address),
    /// Writes `args[2]` there.
    Store(Address),
    /// Takes the offset, a value pair and a comparator pair; gives the old value.
    Atomic(Address, Atomic),
    /// The bytes bound to a variable.
    Length {
        variable: u32,
    },
    /// Orders earlier accesses to the classes in the bit set, for the invocations in `scope`.
    Fence {
        scope: Scope,
        classes: u8,
    },
    /// Waits for the invocations in the scope.
    Barrier(Scope),
    /// Reads `args[0]` from the lane of the subgroup numbered `args[1]`.
    Shuffle,
    /// Combines a pair over the active lanes of each cluster, starting from a second pair.
    Fold {
        combine: Combine,
        scan: Scan,
        cluster: u8,
    },
    /// An operation on the image in `variable`, at the coordinates in `args[..3]`.
    Image {
        variable: u32,
        access: ImageAccess,
    },
    /// Marks a position; gone after decoding.
    Label(u32),
    Jump(u32),
    /// Goes to the first position where `args[0]` is set, else to the second.
    Branch(u32, u32),
    /// Ends the active invocations.
    Exit,
}

/// The constant part of a memory access.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub variable: u32,
    pub offset: u32,
    pub bytes: u8,
}

/// A function of two values at one of the two widths.
#[derive(Clone, Copy, Debug)]
pub struct Combine {
    pub math: Math,
    pub wide: bool,
}

impl Combine {
    pub fn apply(self, a: u64, b: u64) -> u64 {
        if self.wide {
            self.math.wide(a, b, 0)
        } else {
            self.math.narrow(a as u32, b as u32, 0).into()
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Atomic {
    Load,
    Store,
    Exchange,
    CompareExchange,
    Update(Combine),
}

/// Which lanes of a cluster a fold covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    All,
    Inclusive,
    Exclusive,
}

#[derive(Clone, Copy, Debug)]
pub enum ImageAccess {
    Read,
    /// Takes the texel in `args[3..]`.
    Write,
    /// Takes a texel offset in `args[3..6]`.
    Sample {
        sampler: u32,
        axes: u8,
        /// Give this channel of the four nearest texels instead of filtering.
        gather: Option<u8>,
    },
    Extent,
    /// The byte offset of a texel, for atomics.
    Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Subgroup,
    Workgroup,
    Device,
}

/// The kinds of memory that a fence can cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Buffer,
    Shared,
    Image,
}

impl Operation {
    /// The steps that one lane is charged: roughly the time taken, so that the limit bounds time.
    pub fn steps(self) -> u64 {
        use Operation::*;
        match self {
            Narrow(math) if !math.is_looped() => 8,
            Wide(_) | Pick { .. } | Place { .. } | Load(_) | Store(_) | Shuffle | Fold { .. } => 8,
            Atomic(..) | Image { .. } => 32,
            _ => 1,
        }
    }

    /// Whether the instruction can be dropped if nothing reads its results.
    pub fn is_pure(self) -> bool {
        use Operation::*;
        match self {
            Narrow(_) | Wide(_) | Take | Pick { .. } | Load(_) | Length { .. } => true,
            Shuffle | Fold { .. } => true,
            Image { access, .. } => !matches!(access, ImageAccess::Write),
            _ => false,
        }
    }
}

impl Inst {
    pub fn new(operation: Operation, results: &[Reg], args: &[Reg], site: u16) -> Self {
        let mut inst = Self { operation, results: [SINK; 4], args: [ZERO; 7], site };
        inst.results[..results.len()].copy_from_slice(results);
        inst.args[..args.len()].copy_from_slice(args);
        inst
    }
}

/// A variable in memory.
#[derive(Clone, Debug)]
pub struct Variable {
    pub home: Home,
    pub class: Class,
    /// Bytes of the narrowest access; `None` if the code never mentions the variable.
    pub narrowest: Option<u8>,
    pub written: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Home {
    Bound { set: u32, binding: u32 },
    Push,
    Shared { bytes: u32, zeroed: bool },
}

/// A place in the source, as indices into [`Code::names`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub variable: Option<u32>,
    pub file: Option<u32>,
    pub line: Option<u32>,
}

/// A whole kernel.
#[derive(Debug)]
pub struct Code {
    pub insts: Vec<Inst>,
    /// The value that each register starts with, in every lane.
    pub registers: Vec<u32>,
    pub variables: Vec<Variable>,
    pub sites: Vec<Site>,
    pub names: Vec<String>,
    pub workgroup_size: [u32; 3],
    pub subgroup_size: usize,
}

impl Code {
    pub fn lanes(&self) -> usize {
        self.workgroup_size.iter().product::<u32>() as usize
    }
}

/// The coordinates of the `index`th cell of a grid, x first.
pub fn coordinates(index: u128, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u128::from);
    [index % x, index / x % y, index / (x * y)].map(|axis| axis as u32)
}
