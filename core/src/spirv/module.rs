//! A borrowed SPIR-V module whose header is known to be sound.

use crate::error::{Error, Result};

const MAGIC: u32 = 0x0723_0203;
const HEADER_BYTES: usize = 20;

/// A SPIR-V module that may be run, in either byte order and at any alignment.
#[derive(Clone, Copy, Debug)]
pub struct Spirv<'a> {
    bytes: &'a [u8],
    big_endian: bool,
}

impl<'a> Spirv<'a> {
    /// The size past which a module is refused.
    pub const MAX_BYTES: u64 = 64 << 20;

    /// Takes a module on trust.
    ///
    /// # Safety
    /// The module must be valid for Vulkan, and stay within its bindings in every launch made.
    ///
    /// # Errors
    /// `Invalid` if the bytes are not SPIR-V; `TooLarge` past [`Self::MAX_BYTES`].
    #[allow(unsafe_code)]
    pub unsafe fn trusted(bytes: &'a [u8]) -> Result<Self> {
        Self::from_bytes(bytes)
    }

    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Error::check_limit("the size of a SPIR-V module", bytes.len() as u64, Self::MAX_BYTES)?;
        let big_endian = bytes.starts_with(&MAGIC.to_be_bytes());
        if !big_endian && !bytes.starts_with(&MAGIC.to_le_bytes()) {
            return Err(Error::invalid("not SPIR-V: the magic number is missing"));
        }
        if bytes.len() < HEADER_BYTES || !bytes.len().is_multiple_of(4) {
            let error = Error::invalid("the SPIR-V module is truncated at {asked} bytes");
            return Err(error.with_amounts(bytes.len() as u64, 0));
        }
        Ok(Self { bytes, big_endian })
    }

    /// The module as it was given.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The module's words, in the host's byte order.
    pub fn words(&self) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        let decode = if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        self.bytes.as_chunks().0.iter().map(move |&word| decode(word))
    }
}

/// Includes a SPIR-V file as bytes, for [`Spirv::trusted`].
#[macro_export]
macro_rules! include_spirv {
    ($path:expr) => {
        ::core::include_bytes!($path).as_slice()
    };
}
