//! The features that work only on a device created with them, read and enabled by the table in
//! `generated.rs`. What is advertised is exactly what is enabled.
//!
//! Every feature structure is a header and then booleans, so one type serves for all of them, also
//! for those that are newer than `ash`.

use crate::extension::{Extension, Extensions};
use crate::generated::STRUCTURES;
use crate::instance::Instance;
use alloc::vec::Vec;
use ash::vk;
use core::ptr::{from_mut, null_mut};
use tidegate_core::{Feature, Features};

/// More booleans than any structure has.
const FLAGS: usize = 64;
/// Where `robustBufferAccess` is in the first structure.
const ROBUST_ACCESS: usize = 0;

pub(crate) struct Structure {
    pub(crate) s_type: vk::StructureType,
    /// The extension that adds it; `None` for a version's own.
    pub(crate) extension: Option<Extension>,
    /// Positions among its booleans, with the feature that each is part of.
    pub(crate) members: &'static [(u8, Feature)],
}

macro_rules! structures {
    ($($s_type:literal $(if $extension:ident)? { $($position:literal: $feature:ident,)* })*) => {
        pub(crate) const STRUCTURES: &[crate::features::Structure] = &[$(crate::features::Structure {
            s_type: ash::vk::StructureType::from_raw($s_type),
            extension: optional!($(Extension::$extension)?),
            members: &[$(($position, tidegate_core::Feature::$feature)),*],
        }),*];
    };
}

impl Structure {
    /// On Vulkan 1.2, that version's structure takes the place of those that it absorbed
    /// (VUID-VkDeviceCreateInfo-pNext-02830): only it can enable `subgroupBroadcastDynamicId`.
    fn is_used(&self, extensions: Extensions) -> bool {
        let has_1_2 = extensions.minor >= 2;
        match self.extension {
            Some(it) => extensions.has(it) && !(has_1_2 && it.core_minor() == Some(2)),
            None => has_1_2 || self.s_type == vk::StructureType::PHYSICAL_DEVICE_FEATURES_2,
        }
    }
}

/// The features of which every part is present.
pub(crate) fn whole(parts: impl Iterator<Item = (Feature, bool)> + Clone) -> Features {
    let named = parts.clone().map(|(feature, _)| feature).collect();
    let absent = parts.filter(|&(_, present)| !present).map(|(feature, _)| feature);
    absent.fold(named, Features::without)
}

#[repr(C)]
struct Raw {
    s_type: vk::StructureType,
    next: *mut Raw,
    flags: [vk::Bool32; FLAGS],
}

/// A `VkPhysicalDeviceFeatures2` and the structures behind it.
pub(crate) struct Chain(Vec<Raw>);

impl Chain {
    fn new(structures: &[&Structure], enabled: Features) -> Self {
        let raw = |structure: &&Structure| {
            let mut flags = [vk::FALSE; FLAGS];
            for &(position, feature) in structure.members {
                flags[usize::from(position)] = enabled.has(feature).into();
            }
            Raw { s_type: structure.s_type, next: null_mut(), flags }
        };
        Self(structures.iter().map(raw).collect())
    }

    /// Links the structures, and returns the first.
    pub(crate) fn head(&mut self) -> *mut vk::PhysicalDeviceFeatures2<'static> {
        let link = |next, raw: &mut Raw| {
            raw.next = next;
            from_mut(raw)
        };
        self.0.iter_mut().rev().fold(null_mut(), link).cast()
    }
}

/// All that a device has and that kernels can use. `QueueWaits` stands for `timelineSemaphore`.
#[derive(Clone, Copy)]
pub(crate) struct DeviceFeatures {
    pub(crate) set: Features,
    robust_access: bool,
}

impl DeviceFeatures {
    pub(crate) fn query(
        instance: &Instance,
        physical: vk::PhysicalDevice,
        extensions: Extensions,
    ) -> Self {
        let used: Vec<_> = STRUCTURES.iter().filter(|it| it.is_used(extensions)).collect();
        let mut chain = Chain::new(&used, Features::NONE);
        let query = instance.raw.fp_v1_1().get_physical_device_features2;
        // SAFETY: the device has Vulkan 1.1 and knows every linked structure, and none is larger
        // than a `Raw`.
        unsafe { query(physical, chain.head()) };
        let members = used.iter().zip(&chain.0).flat_map(|(structure, raw)| {
            structure.members.iter().map(|&(at, it)| (it, raw.flags[usize::from(at)] != vk::FALSE))
        });
        Self { set: whole(members), robust_access: chain.0[0].flags[ROBUST_ACCESS] != vk::FALSE }
    }

    /// What to give `vkCreateDevice`.
    pub(crate) fn chain(self, extensions: Extensions) -> Chain {
        let used: Vec<_> = STRUCTURES.iter().filter(|it| it.is_used(extensions)).collect();
        let mut chain = Chain::new(&used, self.set);
        chain.0[0].flags[ROBUST_ACCESS] = self.robust_access.into();
        chain
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use core::mem::offset_of;

    /// The generated positions, against what `ash` knows of the same structures.
    #[test]
    fn the_table_puts_features_where_vulkan_has_them() {
        let place = |s_type, feature| {
            let structure = STRUCTURES.iter().find(|it| it.s_type == s_type).unwrap();
            let (position, _) = structure.members.iter().find(|it| it.1 == feature).unwrap();
            offset_of!(Raw, flags) + 4 * usize::from(*position)
        };
        use vk::StructureType as Type;
        assert_eq!(
            place(Type::PHYSICAL_DEVICE_FEATURES_2, Feature::Int16),
            offset_of!(vk::PhysicalDeviceFeatures2, features.shader_int16)
        );
        assert_eq!(
            place(Type::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, Feature::DeviceAddresses),
            offset_of!(vk::PhysicalDeviceVulkan12Features, buffer_device_address)
        );
        assert_eq!(
            place(Type::PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, Feature::FullSubgroups),
            offset_of!(vk::PhysicalDeviceSubgroupSizeControlFeatures, compute_full_subgroups)
        );
        assert!(STRUCTURES[0].s_type == Type::PHYSICAL_DEVICE_FEATURES_2);
    }

    #[test]
    fn a_feature_of_two_parts_needs_both() {
        use Feature::{Int8, VulkanMemoryModel as Model};
        let parts = [(Model, true), (Int8, true), (Model, false)];
        assert_eq!(whole(parts.into_iter()), Features::NONE.with(Int8));
    }
}
