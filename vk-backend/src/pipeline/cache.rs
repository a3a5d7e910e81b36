//! The saved form of the pipeline cache. Drivers trust what they are given, so only bytes that
//! this very driver wrote, and that are intact, ever reach one.
//!
//! The layout is in `docs/vulkan.md`.

use alloc::vec::Vec;
use ash::vk;
use core::fmt;

const MAGIC: [u8; 8] = *b"TIDEGATE";
const VERSION: u32 = 1;
const IDENTITY_BYTES: usize = 32;

/// Why a saved pipeline cache was ignored. Kernels are then compiled anew; nothing else changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheNotice {
    /// The bytes are not a pipeline cache of tidegate.
    Foreign,
    /// It is in a format that this release cannot read.
    OtherFormat,
    /// It was cut short or changed.
    Damaged,
    /// It was saved on another device or driver.
    Stale,
    /// The driver refused it.
    Refused,
}

impl fmt::Display for CacheNotice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the pipeline cache was ignored: ")?;
        f.write_str(match self {
            Self::Foreign => "it is not a tidegate pipeline cache",
            Self::OtherFormat => "it is in the format of another tidegate release",
            Self::Damaged => "it is damaged, since its checksum does not match",
            Self::Stale => "it was saved on another device or driver version",
            Self::Refused => "the driver refused it",
        })
    }
}

/// What tells one build of one driver from another. Some keep their UUID across versions.
fn identity(device: &vk::PhysicalDeviceProperties) -> Vec<u8> {
    let words = [device.vendor_id, device.device_id, device.driver_version, usize::BITS];
    [words.map(u32::to_le_bytes).as_flattened(), &device.pipeline_cache_uuid].concat()
}

/// 64-bit FNV-1a.
fn checksum(bytes: &[u8]) -> [u8; 8] {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step).to_le_bytes()
}

pub(crate) fn seal(device: &vk::PhysicalDeviceProperties, data: &[u8]) -> Vec<u8> {
    let mut saved = [&MAGIC[..], &VERSION.to_le_bytes(), &identity(device), data].concat();
    saved.extend(checksum(&saved));
    saved
}

/// The driver's data in `saved`.
pub(crate) fn unseal<'a>(
    device: &vk::PhysicalDeviceProperties,
    saved: &'a [u8],
) -> Result<&'a [u8], CacheNotice> {
    let rest = saved.strip_prefix(&MAGIC).ok_or(CacheNotice::Foreign)?;
    let (version, rest) = rest.split_first_chunk().ok_or(CacheNotice::Damaged)?;
    if u32::from_le_bytes(*version) != VERSION {
        return Err(CacheNotice::OtherFormat);
    }
    let (rest, sum) = rest.split_last_chunk().ok_or(CacheNotice::Damaged)?;
    if checksum(&saved[..saved.len() - sum.len()]) != *sum {
        return Err(CacheNotice::Damaged);
    }
    let (saved_on, data) = rest.split_at_checked(IDENTITY_BYTES).ok_or(CacheNotice::Damaged)?;
    if saved_on == identity(device) { Ok(data) } else { Err(CacheNotice::Stale) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device() -> vk::PhysicalDeviceProperties {
        vk::PhysicalDeviceProperties::default().vendor_id(1).device_id(2).driver_version(3)
    }

    #[test]
    fn the_checksum_is_fnv_1a() {
        assert_eq!(u64::from_le_bytes(checksum(b"a")), 0xaf63_dc4c_8601_ec8c);
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let saved = seal(&device(), b"driver data");
        assert_eq!(unseal(&device(), &saved), Ok(&b"driver data"[..]));
        for at in 0..saved.len() {
            let cut = if at < 8 { CacheNotice::Foreign } else { CacheNotice::Damaged };
            assert_eq!(unseal(&device(), &saved[..at]), Err(cut));
            let flipped = if (8..12).contains(&at) { CacheNotice::OtherFormat } else { cut };
            for bit in 0..8 {
                let mut changed = saved.clone();
                changed[at] ^= 1 << bit;
                assert_eq!(unseal(&device(), &changed), Err(flipped));
            }
        }
    }

    #[test]
    fn another_device_or_driver_makes_it_stale() {
        let (same, saved) = (device(), seal(&device(), b""));
        let uuid = same.pipeline_cache_uuid([1; 16]);
        for other in [same.vendor_id(9), same.device_id(9), same.driver_version(9), uuid] {
            assert_eq!(unseal(&other, &saved), Err(CacheNotice::Stale));
        }
    }
}
