//! A borrowed SPIR-V module whose header is sound and whose instructions fill it exactly.

use super::instruction::{Instruction, Instructions, Name, Words};
use crate::error::{Error, ErrorKind, Result};
use spirv::{ExecutionModel, MAGIC_NUMBER, Op};

const HEADER_WORDS: usize = 5;
/// Reflection reads the instructions before the first function many times over.
const MAX_DECLARATIONS: usize = 1 << 20;

/// A SPIR-V module that may be run, in either byte order and at any alignment.
#[derive(Clone, Copy, Debug)]
pub struct Spirv<'a> {
    words: Words<'a>,
}

impl<'a> Spirv<'a> {
    /// The size past which a module is refused.
    pub const MAX_BYTES: u64 = 64 << 20;

    /// Takes a module on trust. There is no safe way to give one to a real device:
    ///
    /// ```
    /// let module = unsafe { tidegate_core::Spirv::trusted(&[]) };
    /// ```
    /// ```compile_fail,E0133
    /// let module = tidegate_core::Spirv::trusted(&[]);
    /// ```
    ///
    /// # Safety
    /// If a kernel is made from the module, it must be valid for Vulkan with every set of constants
    /// given. In every launch made it must end, stay within its bindings and arrays, follow addresses
    /// only into the ranges declared and as they are declared, and use a linear sampler only on a
    /// format that can be filtered. Variants and launches are safe calls, so this covers all code
    /// that gets the module or its kernels. Reflection alone is safe on any bytes.
    ///
    /// # Errors
    /// `Invalid` if the bytes are not SPIR-V or are cut short; `TooLarge` past [`Self::MAX_BYTES`],
    /// or past 2^20 instructions before the first function.
    #[allow(unsafe_code)]
    pub unsafe fn trusted(bytes: &'a [u8]) -> Result<Self> {
        Self::from_bytes(bytes)
    }

    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        let size = bytes.len() as u64;
        Error::check_limit("the most bytes in a SPIR-V module", size, Self::MAX_BYTES)?;
        let big_endian = bytes.starts_with(&MAGIC_NUMBER.to_be_bytes());
        if !big_endian && !bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) {
            return Err(Error::invalid("not SPIR-V: the magic number is missing"));
        }
        let (raw, rest) = bytes.as_chunks();
        let module = Self { words: Words { raw, big_endian } };
        if module.preamble().nth(MAX_DECLARATIONS).is_some() {
            let template = "the SPIR-V module has over {allowed} instructions before its functions";
            let error = Error::new(ErrorKind::TooLarge, template);
            return Err(error.with_amounts(0, MAX_DECLARATIONS as u64));
        }
        let end = module.instructions().last().map_or(HEADER_WORDS, Instruction::end);
        if end < raw.len() && module.words.get(end) >> 16 == 0 {
            let error = Error::invalid("the SPIR-V module is damaged at byte {asked} of {allowed}");
            return Err(error.with_amounts(end as u64 * 4, size));
        }
        if end != raw.len() || !rest.is_empty() {
            return Err(module.truncated().with_amounts(size, 0));
        }
        Ok(module)
    }

    pub(super) fn truncated(&self) -> Error {
        Error::invalid("the SPIR-V module is truncated at {asked} bytes")
            .with_amounts(self.bytes().len() as u64, 0)
    }

    /// The module as it was given.
    pub fn bytes(&self) -> &'a [u8] {
        self.words.raw.as_flattened()
    }

    /// The module's words, in the host's byte order.
    pub fn words(&self) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        self.words.iter()
    }

    /// The version of SPIR-V, as (major, minor).
    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words.get(1).to_be_bytes();
        (major, minor)
    }

    /// The names of the compute entry points, in the order that [`Self::reflect`] numbers them.
    pub fn entry_names(&self) -> impl Iterator<Item = Name> + use<'a> {
        self.entries().map(|entry| Name::read(entry.operands.skip(2)))
    }

    /// The number of the compute entry point called `name`, or of the only one.
    ///
    /// # Errors
    /// `Invalid` if there is none, or if there are several and no name chooses.
    pub fn find_entry(&self, name: Option<&str>) -> Result<u32> {
        let count = self.entries().count() as u64;
        let found = match name {
            _ if count == 0 => Err("the SPIR-V module has no compute entry point"),
            None if count == 1 => Ok(0),
            None => Err("the module has {asked} compute entry points: name one"),
            Some(name) => self
                .entries()
                .position(|entry| entry.operands.skip(2).string().eq(name.bytes()))
                .ok_or("none of the module's {asked} compute entry points has that name"),
        };
        found
            .map(|index| index as u32)
            .map_err(|template| Error::new(ErrorKind::Invalid, template).with_amounts(count, 0))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        self.preamble().filter(|instruction| {
            instruction.op == Op::EntryPoint
                && instruction.operand(0) == ExecutionModel::GLCompute as u32
        })
    }

    /// Everything before the first function.
    pub(super) fn preamble(&self) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        self.instructions().take_while(|instruction| instruction.op != Op::Function)
    }

    pub(super) fn instructions(&self) -> Instructions<'a> {
        self.instructions_from(HEADER_WORDS)
    }

    pub(super) fn instructions_from(&self, at: usize) -> Instructions<'a> {
        Instructions { words: self.words, at }
    }
}

/// Includes a SPIR-V file as bytes, for [`Spirv::trusted`].
#[macro_export]
macro_rules! include_spirv {
    ($path:expr) => {
        ::core::include_bytes!($path).as_slice()
    };
}
