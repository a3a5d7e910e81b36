//! What a module's capabilities and extensions ask of a device, by the tables in `generated.rs`.
//!
//! One that Vulkan does not allow is refused, also where the module never uses it
//! (VUID-VkShaderModuleCreateInfo-pCode-08739 to 08742).

use super::generated::{of_capability, of_extension};
use super::index::refused;
use super::instruction::{Instruction, Name};
use crate::error::{Error, ErrorKind, Result};
use crate::info::Feature;
use spirv::{Capability, Op};

/// Features of which a device needs any one. It is never empty.
pub(super) type AnyOf = &'static [Feature];

/// What allows a declaration, or else its name.
pub(super) type Verdict = Result<AnyOf, &'static str>;

macro_rules! capabilities {
    ($($name:ident => $($feature:ident)|+,)* ; $($refused:ident,)*) => {
        pub(super) fn of_capability(it: spirv::Capability) -> super::declaration::Verdict {
            match it {
                $(spirv::Capability::$name => Ok(&[$(crate::Feature::$feature),+]),)*
                $(spirv::Capability::$refused => Err(stringify!($refused)),)*
            }
        }
    };
}

macro_rules! extensions {
    ($($name:ident => $($feature:ident)|+,)* ; $($refused:ident,)*) => {
        pub(super) fn of_extension(name: &str) -> Option<super::declaration::Verdict> {
            match name {
                $(stringify!($name) => Some(Ok(&[$(crate::Feature::$feature),+])),)*
                $(stringify!($refused) => Some(Err(stringify!($refused))),)*
                _ => None,
            }
        }
    };
}

/// What an instruction needs, if it declares a capability or an extension.
pub(super) fn needs(found: Instruction<'_>) -> Option<Result<AnyOf>> {
    let unknown =
        |template, asked| Err(Error::new(ErrorKind::Unsupported, template).with_amounts(asked, 0));
    Some(match found.op {
        Op::Capability => match Capability::from_u32(found.operand(0)) {
            Some(known) => of_capability(known).map_err(|name| {
                let template =
                    "the kernel uses the capability {name}, which tidegate does not support";
                refused(name).with_template(template)
            }),
            None => unknown(
                "the kernel uses capability {asked}, which is newer than tidegate's tables",
                found.operand(0).into(),
            ),
        },
        Op::Extension => match of_extension(&Name::read(found.operands)) {
            Some(verdict) => verdict.map_err(refused),
            None => unknown(
                "the kernel uses a SPIR-V extension that is not Vulkan's, or is newer than \
                 tidegate's tables: see the OpExtension at byte {asked}",
                found.at as u64 * 4,
            ),
        },
        _ => return None,
    })
}
