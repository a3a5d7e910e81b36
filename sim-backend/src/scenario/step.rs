//! The steps of a scenario as data. Names of variants and fields are those of the file format, which
//! is frozen: add, but never rename.

use alloc::{borrow::Cow, vec::Vec};
use serde::{Deserialize, Serialize};
use tidegate_core::{ErrorKind, Format, ImageDesc};

pub(super) type Name = Cow<'static, str>;

/// Whether the writer can leave a key out.
pub(super) fn unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a table of the file, whose keys after the `;` can be left out.
macro_rules! table {
    ($($(#[$doc:meta])* $name:ident { $($key:ident: $ty:ty),*; $($optional:ident: $other:ty),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub(in crate::scenario) struct $name {
            $(pub $key: $ty,)*
            $(
                #[serde(default, skip_serializing_if = "crate::scenario::step::unset")]
                pub $optional: $other,
            )*
        }
    )*};
}
pub(super) use table;

/// An operation with the keys that any step can have.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Step {
    pub place: Place,
    pub op: Op,
}

table! {
    /// Where a step goes: `on` a stream, or `into` a list, perhaps to `replace` a command there.
    Place { ; on: Option<Name>, into: Option<Name>, replace: Option<u32>, fails: Option<Refused> }
    /// Values at a place in a buffer, in one of the four types.
    Data {
        buffer: Name;
        offset: u64, mapped: bool,
        u32: Option<Vec<u32>>, i32: Option<Vec<i32>>, f32: Option<Vec<f32>>, u8: Option<Vec<u8>>
    }
    Bound {
        ; set: u16, binding: Option<u16>,
        buffer: Option<Name>, offset: u64, len: Option<u64>, image: Option<Name>
    }
    Grid { buffer: Name; offset: u64 }
    Launch {
        kernel: Name;
        bind: Vec<Bound>, addresses: Option<Addresses>, value: u32, push: Vec<u32>,
        groups: Option<Axes>, indirect: Option<Grid>, cost_ns: u64
    }
    Strides {
        from: Name, to: Name, extent: [u64; 3];
        from_offset: u64, from_pitch: [u64; 2], to_offset: u64, to_pitch: [u64; 2]
    }
    /// A box of an image, and the place of its packed texels in a buffer.
    Texels { image: Name, buffer: Name; offset: u64, origin: [u32; 3], extent: Option<[u32; 3]> }
}

impl Place {
    pub const KEYS: [&str; 4] = ["on", "into", "replace", "fails"];
}

/// Declares the operations as `table!` does its tables.
macro_rules! operations {
    (
        $($shared:ident($table:ty)),*;
        $($name:ident { $($key:ident: $ty:ty),*; $($optional:ident: $other:ty),* })*
    ) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case", deny_unknown_fields)]
        pub(super) enum Op {
            $($shared($table),)*
            $($name {
                $($key: $ty,)*
                $(#[serde(default, skip_serializing_if = "unset")] $optional: $other,)*
            },)*
        }
    };
}

operations! {
    Write(Data), Expect(Data), Upload(Data), Dispatch(Launch), CopyStrided(Strides),
    CopyToImage(Texels), CopyFromImage(Texels);

    Fill { buffer: Name, value: u32; offset: u64, len: Option<u64> }
    Copy { from: Name, to: Name; from_offset: u64, to_offset: u64, len: Option<u64> }
    CopyImage { from: Name, to: Name; origin: [u32; 3], extent: Option<[u32; 3]>, to_origin: [u32; 3] }
    Read { buffer: Name; offset: u64, len: Option<u64>, mapped: bool, ticket: Option<Name> }
    ReadImage { image: Name; }
    Take { ticket: Name; }
    Discard { ticket: Name; }

    Allocate { buffer: Name, len: u64; memory: Memory, uninitialized: bool }
    Free { buffer: Name; }
    CreateImage { image: Name, format: TexelFormat, extent: Axes; }
    FreeImage { image: Name; }
    Trim { ; }

    CreateStream { stream: Name; priority: i32, blocking: bool, budget: Option<u32> }
    DestroyStream { stream: Name; }
    Record { event: Name; }
    Wait { event: Name; }
    Await { events: Vec<Name>; any: bool, timeout_ns: Option<u64> }
    Query { event: Name; }
    Sync { ; all: bool, timeout_ns: Option<u64> }
    Flush { ; all: bool }
    Recover { ; }
    Cancel { after: Name, until: Name; }

    Gate { gate: Name; }
    HostStep { gate: Name; }
    Open { gate: Name; }
    Fail { gate: Name; code: i32 }
    Notify { ; }
    Poll { ; until: Option<Name> }

    Begin { list: Name; }
    End { list: Name; }
    Replay { list: Name; }
    DestroyList { list: Name; }

    Profile { enabled: bool; }
    Fault { kind: FaultKind; nth: u64, one_in: Option<u32>, delay_ns: u64 }
    StopFaults { ; }
    Sleep { ns: u64; }
    Quit { ; }
}

impl Op {
    /// Whether a list can hold it.
    pub fn is_command(&self) -> bool {
        use Op::*;
        matches!(self, Fill { .. } | Copy { .. } | CopyImage { .. } | Dispatch(_) | CopyStrided(_))
            || matches!(self, CopyToImage(_) | CopyFromImage(_))
    }
}

impl From<Op> for Step {
    fn from(op: Op) -> Self {
        Self { place: Place::default(), op }
    }
}

fn values<T>(given: &Option<Vec<T>>) -> &[T] {
    given.as_deref().unwrap_or_default()
}

impl Data {
    pub fn len(&self) -> usize {
        let words = values(&self.u32).len() + values(&self.i32).len() + values(&self.f32).len();
        4 * words + values(&self.u8).len()
    }

    /// The values in little-endian order. A step that was checked has only one type.
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        let words: &[u32] = match (&self.u32, &self.i32, &self.f32) {
            (Some(words), ..) => words,
            (_, Some(words), _) => bytemuck::cast_slice(words),
            (.., Some(words)) => bytemuck::cast_slice(words),
            _ => return values(&self.u8).into(),
        };
        match cfg!(target_endian = "little") {
            true => Cow::Borrowed(bytemuck::cast_slice(words)),
            false => words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        }
    }

    pub fn types_given(&self) -> usize {
        let given = [self.u32.is_some(), self.i32.is_some(), self.f32.is_some(), self.u8.is_some()];
        given.into_iter().filter(|&given| given).count()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Memory {
    #[default]
    Device,
    Upload,
    Readback,
}

/// How a built-in kernel gets the addresses of its ranges, which are then not bound.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Addresses {
    /// By `Dispatch::push_address`.
    Pushed,
    /// As plain numbers, with `Dispatch::declare`.
    Declared,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FaultKind {
    OutOfHostMemory,
    OutOfDeviceMemory,
    FailedSubmit,
    FailedCompile,
    FailedCall,
    SlowKernel,
    HungKernel,
    DeviceLoss,
}

macro_rules! refusals {
    ($($kind:ident),*) => {
        /// The kind of error that a step says it gives.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub(super) enum Refused { $($kind),* }

        impl Refused {
            pub fn kind(self) -> ErrorKind {
                match self { $(Self::$kind => ErrorKind::$kind),* }
            }
        }
    };
}

refusals! {
    Invalid, StaleHandle, Unsupported, Busy, Full, TooLarge, OutOfMemory, Compile, Timeout, Stalled,
    Failed, Expired, DeviceLost
}

/// One to three sizes; an axis that is left out has size 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<u32>")]
pub(super) struct Axes(pub Vec<u32>);

impl TryFrom<Vec<u32>> for Axes {
    type Error = &'static str;

    fn try_from(sizes: Vec<u32>) -> Result<Self, Self::Error> {
        (1..=3).contains(&sizes.len()).then_some(Self(sizes)).ok_or("expected one to three sizes")
    }
}

impl Axes {
    pub fn all(&self) -> [u32; 3] {
        core::array::from_fn(|axis| self.0.get(axis).copied().unwrap_or(1))
    }

    pub fn image(&self, TexelFormat(format): TexelFormat) -> ImageDesc {
        match self.all() {
            extent if self.0.len() == 3 => ImageDesc::new_3d(format, extent),
            [width, height, _] => ImageDesc::new_2d(format, [width, height]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Name", into = "Name")]
pub(super) struct TexelFormat(pub Format);

impl TryFrom<Name> for TexelFormat {
    type Error = alloc::string::String;

    fn try_from(name: Name) -> Result<Self, Self::Error> {
        let known = Format::ALL.iter().find(|format| format.name().eq_ignore_ascii_case(&name));
        known.copied().map(Self).ok_or_else(|| {
            let names: Vec<_> = Format::ALL.iter().map(|format| format.name()).collect();
            alloc::format!("unknown format {name:?}, expected one of {}", names.join(", "))
        })
    }
}

impl From<TexelFormat> for Name {
    fn from(format: TexelFormat) -> Self {
        format.0.name().into()
    }
}
