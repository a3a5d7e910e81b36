//! Gives types to the tables from Khronos's registry, and fills in structures by their members' names.

use ash::vk;
use std::collections::BTreeMap;
use std::ffi::c_void;

use crate::entry::Address;

pub struct Extension {
    pub name: &'static str,
    pub revision: u32,
    /// The Vulkan 1.x that made it core.
    pub since: Option<u32>,
    pub features: &'static [&'static str],
}

/// A command of a device, a queue or a command buffer.
pub struct Command {
    pub name: &'static str,
    /// A version, such as `1.2`, or an extension.
    pub provider: &'static str,
    /// An entry point that refuses it.
    pub refusal: fn() -> Address,
}

pub struct Structure {
    number: i32,
    /// The name, the offset after the header, and the size.
    members: &'static [(&'static str, usize, usize)],
}

macro_rules! versions {
    ($({ $($feature:ident)* })*) => {
        /// The features that each Vulkan 1.x requires beyond the one before.
        pub const VERSIONS: &[&[&str]] = &[$(&[$(stringify!($feature)),*]),*];
    };
}

macro_rules! extensions {
    ($($name:ident = $revision:literal $(since $minor:literal)? { $($feature:ident)* })*) => {
        pub const EXTENSIONS: &[super::Extension] = &[$(super::Extension {
            name: stringify!($name),
            revision: $revision,
            since: [$($minor)?].first().copied(),
            features: &[$(stringify!($feature)),*],
        }),*];
    };
}

macro_rules! commands {
    ($($provider:literal { $($name:ident)* })*) => {
        pub const COMMANDS: &[super::Command] = &[$($(super::Command {
            name: stringify!($name),
            provider: $provider,
            refusal: || {
                // The caller removes the other arguments, in every 64-bit calling convention.
                extern "system" fn refusal(subject: *const crate::entry::Subject) -> ash::vk::Result {
                    crate::table::refuse(subject, stringify!($name))
                }
                refusal as _
            },
        },)*)*];
    };
}

macro_rules! structures {
    ($($number:literal { $(($kind:ty) $($member:ident)+)* })*) => {
        pub const STRUCTURES: &[super::Structure] = &[$({
            #[repr(C)]
            #[allow(non_snake_case, reason = "the names are Vulkan's")]
            struct Body { $($($member: $kind,)+)* }
            super::Structure {
                number: $number,
                members: &[$($((stringify!($member), std::mem::offset_of!(Body, $member), size_of::<$kind>()),)+)*],
            }
        }),*];
    };
}

macro_rules! formats {
    ($($name:ident = $number:literal,)*) => {
        /// Each `VkFormat` by the name that `Format` has or would have for it.
        pub const FORMATS: &[(&str, i32)] = &[$((stringify!($name), $number)),*];
    };
}

#[rustfmt::skip]
mod generated;
pub use generated::{COMMANDS, EXTENSIONS, FORMATS, VERSIONS};

/// What stands for `VkPhysicalDeviceLimits`, which has no type of its own.
pub const LIMITS: vk::StructureType = vk::StructureType::from_raw(-1);

pub enum Value {
    /// An integer or a flag. One that is too large for its member becomes the largest that fits.
    Number(u64),
    /// Floats, arrays or text.
    Bytes(Vec<u8>),
}

/// Features and properties by the names of their members. One that is missing is zero.
#[derive(Default)]
pub struct Values(pub BTreeMap<&'static str, Value>);

fn members(kind: vk::StructureType) -> &'static [(&'static str, usize, usize)] {
    let found = generated::STRUCTURES.iter().find(|it| it.number == kind.as_raw());
    found.map_or(&[], |structure| structure.members)
}

/// What follows the header of a structure in a chain.
pub fn body(structure: *mut c_void) -> *mut c_void {
    structure.wrapping_byte_add(size_of::<vk::BaseOutStructure<'_>>())
}

impl Values {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Gives one number to each of `names`, which have spaces between them.
    pub fn set(&mut self, names: &'static str, number: impl Into<u64>) {
        let number = number.into();
        self.0.extend(names.split_whitespace().map(|name| (name, Value::Number(number))));
    }

    pub fn set_all<T: bytemuck::NoUninit>(&mut self, names: &'static str, items: &[T]) {
        let bytes = || Value::Bytes(bytemuck::cast_slice(items).into());
        self.0.extend(names.split_whitespace().map(|name| (name, bytes())));
    }

    /// Fills the members of a structure. One of an unknown kind is left as it is.
    ///
    /// # Safety
    /// `body` is the writable first member after the header of a structure of this kind.
    pub unsafe fn fill(&self, kind: vk::StructureType, body: *mut c_void) {
        for &(name, offset, size) in members(kind) {
            let mut bytes = match self.0.get(name) {
                None => Vec::new(),
                Some(Value::Bytes(bytes)) => bytes.clone(),
                Some(&Value::Number(number)) if size == 8 => number.to_ne_bytes().into(),
                Some(&Value::Number(number)) => {
                    u32::try_from(number).unwrap_or(u32::MAX).to_ne_bytes().into()
                }
            };
            bytes.resize(size, 0);
            // SAFETY: the registry puts the member there.
            unsafe { body.byte_add(offset).cast::<u8>().copy_from(bytes.as_ptr(), size) };
        }
    }

    /// The first feature that the program's structure asks for and that is missing here.
    pub fn first_missing(
        &self,
        kind: vk::StructureType,
        body: *const c_void,
    ) -> Option<&'static str> {
        let is_asked = |offset| crate::pointers::read::<vk::Bool32>(body, offset) != 0;
        members(kind)
            .iter()
            .find(|&&(name, offset, _)| is_asked(offset) && !self.has(name))
            .map(|it| it.0)
    }
}
