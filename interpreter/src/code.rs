//! The decoded form of a kernel: scalar instructions over registers, in blocks.
//!
//! A register holds one 32-bit word for every lane. Narrower values are zero-extended, a 64-bit value
//! takes two registers, and composites are flattened. Calls are inlined and blocks lie in structured
//! order, so running the lowest waiting position first makes lanes meet again at every merge block.

use alloc::{string::String, sync::Arc, vec::Vec};

use crate::fault::Place;
use crate::math::Math;
use crate::race::{Class, Model, Scope, Semantics};
use crate::taint::Known;
use crate::target::Target;

/// The index of a register.
pub type Reg = u32;

/// Always zero; pads [`Inst::args`].
pub const ZERO: Reg = 0;
/// Pads [`Inst::results`]; holds nothing from one instruction to the next.
pub const SINK: Reg = 1;
/// What an invocation's own variable holds before it is written.
pub const UNWRITTEN: Reg = 2;
/// The lane's position in its workgroup. Subgroups are consecutive positions.
pub const POSITION: Reg = 3;
/// `gl_LocalInvocationIndex`.
pub const LOCAL_INDEX: Reg = 4;
/// `gl_LocalInvocationID`.
pub const LOCAL_ID: [Reg; 3] = [5, 6, 7];
/// `gl_WorkGroupID`.
pub const GROUP_ID: [Reg; 3] = [8, 9, 10];
/// How many registers the constants above take.
pub const RESERVED: usize = 11;

/// The most invocations in a workgroup.
pub const MAX_LANES: usize = 2048;
/// The offset that an index past the end of its array gives; it saturates, so it is never in bounds.
pub const POISON: u32 = u32::MAX;

/// The variable behind a null pointer.
pub const NULL: u32 = 0;
/// The variable behind an address whose fault has been reported.
pub const NOWHERE: u32 = 1;

/// One instruction. [`Operation`] says what its registers mean.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub operation: Operation,
    pub results: [Reg; 2],
    pub args: [Reg; 6],
    /// Index into [`Code::sites`].
    pub site: u16,
    /// At the end of a block, the steps that the block costs each lane.
    pub cost: u32,
}

/// Positions are block numbers while decoding and instruction indices afterwards.
///
/// An operation that computes may overwrite inactive lanes. One with more operands than an instruction
/// holds finds them in the pinned registers from `args[0]`, and leaves its results there.
#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// A function of three words, and the bits that its result can have.
    Narrow(Math, u32),
    /// A function of three pairs of words, low word first.
    Wide(Math),
    /// Gives `args[0]`, or an undefined value where `args[1]` is set.
    Guard,
    /// Reads a variable that may be unwritten, which makes this site the origin of its value.
    Claim,
    Copy,
    /// Copies the active lanes and leaves the others.
    Keep,
    /// Hands a value to the block at this position, leaving the lanes that already wait there.
    Pass(u32),
    /// Makes this many registers from `args[0]` unwritten.
    Forget(u32),
    /// Reads word `args[1] + offset` of the variable in the `len` registers from `args[0]`.
    Pick {
        offset: u32,
        len: u32,
    },
    /// Writes `args[2]` there.
    Place {
        offset: u32,
        len: u32,
    },
    /// Reads view `args[0]` at the sum of `args[1]`, `args[2]` and the constant part.
    Load(Address),
    /// Writes `args[3]` there.
    Store(Address),
    /// Takes a view, an offset, a value pair and a comparator pair; gives the old value. The number
    /// is an index into [`Code::atomics`].
    Atomic(Address, u32),
    /// The bytes of view `args[0]`.
    Length,
    /// Gives the view and the offset of the device address in the first pair plus `args[2]`.
    Resolve {
        bytes: u32,
        alignment: u32,
        /// The widest scalar. A misaligned access is still made if its address is a multiple of this.
        width: u8,
        write: bool,
    },
    Fence(Semantics),
    /// Waits for the invocations in the scope.
    Barrier(Scope, Semantics),
    /// Checks that whole subgroups are active.
    Converged,
    /// Checks that the start `args[0]` and the stride `args[1]` of a cooperative matrix are multiples
    /// of so many bytes, and the same throughout each subgroup.
    Aligned(u8),
    /// Reads `args[0]` from the lane of the subgroup numbered `args[1]`.
    Shuffle,
    /// Combines a pair over the active lanes of each cluster, starting from a second pair.
    Fold {
        combine: Combine,
        scan: Scan,
        cluster: u8,
    },
    /// An index into [`Code::products`].
    Product(u32),
    /// Works on the image in view `args[1]`, with the sampler in view `args[2]`. Its operands are three
    /// coordinates and four more words; its results take the place of those four.
    Image(ImageAccess),
    /// An index into [`Code::prints`].
    Print(u32),
    Jump(u32),
    /// Goes to the first position where `args[0]` is set, else to the second.
    Branch(u32, u32),
    /// Ends the active invocations.
    Exit,
}

/// The constant part of a memory access.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub offset: u32,
    pub bytes: u8,
    /// False if the access is known not to race.
    pub may_race: bool,
}

/// A function of two values at one of the two widths.
#[derive(Clone, Copy, Debug)]
pub struct Combine {
    pub math: Math,
    pub wide: bool,
}

impl Combine {
    pub fn apply(self, a: Known, b: Known) -> Known {
        let undefined = self.math.undefined([a, b, Known { value: 0, undefined: 0 }], self.wide);
        if self.wide {
            return Known { value: self.math.wide(a.value, b.value, 0), undefined };
        }
        let value = self.math.narrow(a.value as u32, b.value as u32, 0).into();
        Known { value, undefined: undefined & u64::from(u32::MAX) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    pub effect: Effect,
    pub semantics: Semantics,
    /// Those of a compare-and-swap that fails.
    pub unequal: Semantics,
}

#[derive(Clone, Copy, Debug)]
pub enum Effect {
    Load,
    Exchange,
    CompareExchange,
    Update(Combine),
    /// The same on a 16-bit float.
    UpdateHalf(Math),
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
    /// With the number of components that it is given.
    Write(u8),
    /// Takes a texel offset.
    Sample {
        axes: u8,
        /// Give this channel of the four nearest texels instead of filtering.
        gather: Option<u8>,
    },
    Extent,
    /// The byte offset of a texel, for atomics.
    Offset,
}

/// Which element of a cooperative matrix each lane of a subgroup holds.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    pub rows: u32,
    pub columns: u32,
    /// Elements in each lane.
    pub held: u32,
    /// The number of a lane's `i`th element, row after row, is `first + lane * lane_step + i * step`,
    /// modulo their count.
    pub first: u32,
    pub lane_step: u32,
    pub step: u32,
}

/// A cooperative `a * b + c` on 32-bit elements. The result takes the place of `c`.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub tiles: [Tile; 3],
    pub float: bool,
}

/// A call of `debugPrintfEXT`.
#[derive(Clone, Debug)]
pub struct Print {
    pub format: String,
    /// The components of each argument. Each takes two registers, and floats have 64 bits.
    pub arguments: Vec<PrintArgument>,
}

#[derive(Clone, Copy, Debug)]
pub struct PrintArgument {
    pub components: u32,
    pub float: bool,
    pub bits: u32,
}

impl Operation {
    /// The steps that one lane is charged: roughly the time taken, so that the limit bounds time.
    pub fn steps(self, products: &[Product]) -> u32 {
        use Operation::*;
        match self {
            Narrow(math, _) if !math.is_looped() => 8,
            Wide(_) | Pick { .. } | Place { .. } | Load(_) | Store(_) => 8,
            Resolve { .. } | Shuffle | Fold { .. } => 8,
            Atomic(..) | Image(_) | Print(_) => 32,
            Forget(len) => 1 + len / 16,
            Product(index) => {
                let [a, _, c] = products[index as usize].tiles;
                a.columns.saturating_mul(c.held)
            }
            _ => 1,
        }
    }

    /// Whether the instruction can be dropped if nothing reads its results. An access stays, since it
    /// may be at fault.
    pub fn is_pure(self) -> bool {
        use Operation::*;
        matches!(self, Narrow(..) | Wide(_) | Guard | Claim | Copy | Keep | Pass(_) | Length)
            || matches!(self, Shuffle | Fold { .. })
    }

    /// Where the end of a block may go.
    pub fn targets(self) -> impl Iterator<Item = u32> {
        let targets = match self {
            Self::Jump(target) => [Some(target), None],
            Self::Branch(yes, no) => [Some(yes), Some(no)],
            _ => [None; 2],
        };
        targets.into_iter().flatten()
    }
}

impl Inst {
    pub fn new(operation: Operation, results: &[Reg], args: &[Reg], site: u16) -> Self {
        let mut inst = Self { operation, results: [SINK; 2], args: [ZERO; 6], site, cost: 0 };
        inst.results[..results.len()].copy_from_slice(results);
        inst.args[..args.len()].copy_from_slice(args);
        inst
    }
}

/// What a register holds when a dispatch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Initial {
    /// Nothing that matters: instructions write it.
    Variable,
    Constant(u32),
    /// Push constants; the site reports their absence.
    Push {
        offset: u32,
        bytes: u8,
        site: u16,
    },
    /// An axis of `gl_NumWorkGroups`.
    Groups(u8),
    /// The view of the first descriptor in this variable's array.
    FirstElement(u32),
    /// The length of that array.
    Elements(u32),
}

/// A variable in memory. Its index is also that of its view.
#[derive(Clone, Debug)]
pub struct Variable {
    pub home: Home,
    pub class: Class,
    pub name: Arc<str>,
    pub usage: Usage,
}

/// How the code accesses a variable.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub mentioned: bool,
    pub read: bool,
    pub written: bool,
    /// The sizes of its accesses in bytes, or-ed together.
    pub sizes: u8,
}

impl Usage {
    pub fn add(&mut self, other: Self) {
        self.mentioned |= other.mentioned;
        self.read |= other.read;
        self.written |= other.written;
        self.sizes |= other.sizes;
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Home {
    /// [`NULL`] and [`NOWHERE`].
    Absent,
    Bound {
        set: u32,
        binding: u32,
        array: bool,
    },
    Push,
    /// Blocks with an explicit layout all start at one place.
    Shared {
        bytes: u32,
        zeroed: bool,
        block: bool,
    },
}

/// An instruction as a report sees it.
#[derive(Clone, Debug)]
pub struct Site {
    pub variable: Option<Arc<str>>,
    pub place: Option<Place>,
    /// Why the result may be undefined; empty for a read of a variable.
    pub cause: &'static str,
    /// The size of an access.
    pub bytes: u8,
    /// The first site with this variable, place and cause. A fault is reported once for each.
    pub key: u16,
}

/// A whole kernel.
#[derive(Debug)]
pub struct Code {
    pub insts: Vec<Inst>,
    pub registers: Vec<Initial>,
    pub variables: Vec<Variable>,
    /// What is done through device addresses.
    pub addressed: Usage,
    pub atomics: Vec<Atomic>,
    pub products: Vec<Product>,
    pub prints: Vec<Print>,
    pub sites: Vec<Site>,
    pub model: Model,
    pub workgroup_size: [u32; 3],
    pub target: Target,
}

impl Code {
    pub fn lanes(&self) -> usize {
        self.workgroup_size.iter().product::<u32>() as usize
    }

    /// The registers that may come to hold a word for each lane.
    pub fn written_registers(&self) -> usize {
        self.registers.iter().filter(|&&initial| initial == Initial::Variable).count()
    }

    pub fn subgroup_size(&self) -> usize {
        self.target.subgroup_size as usize
    }
}

/// The coordinates of the `index`th cell of a grid, x first.
pub fn coordinates(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    [index % x, index / x % y, index / (x * y)].map(|axis| axis as u32)
}
