//! The products of cooperative matrices that a physical device lists, in the core's terms.

use crate::instance::Instance;
use alloc::{vec, vec::Vec};
use ash::vk;
use core::ffi::{CStr, c_void};
use core::ptr::null_mut;
use tidegate_core::ScalarType::{self, Float, Sint, Uint};
use tidegate_core::{Feature, Features, MatrixShape};

/// `VkCooperativeMatrixPropertiesKHR`, and with one field more, which `ash` does not have yet,
/// `VkCooperativeMatrixFlexibleDimensionsPropertiesNV`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Listed<const EXTRA: usize> {
    s_type: vk::StructureType,
    next: *mut c_void,
    extent: [u32; 3],
    components: [i32; 4],
    saturating: vk::Bool32,
    scope: vk::ScopeKHR,
    workgroup_invocations: [u32; EXTRA],
}

/// `VkPhysicalDeviceCooperativeMatrix2PropertiesNV`.
#[repr(C)]
struct FlexibleLimits {
    s_type: vk::StructureType,
    next: *mut c_void,
    max_workgroup_size: u32,
    max_extent: u32,
    reserved_shared_bytes: u32,
}

const FLEXIBLE_SHAPE: vk::StructureType = vk::StructureType::from_raw(1_000_593_001);
const FLEXIBLE_LIMITS: vk::StructureType = vk::StructureType::from_raw(1_000_593_002);

/// By `VkComponentTypeKHR`.
fn component(number: i32) -> Option<ScalarType> {
    Some(match number {
        0..3 => Float(16 << number),
        3..7 => Sint(8 << (number - 3)),
        7..11 => Uint(8 << (number - 7)),
        1_000_141_000 => ScalarType::BFloat16,
        1_000_491_002 => ScalarType::Float8E4M3,
        1_000_491_003 => ScalarType::Float8E5M2,
        _ => return None,
    })
}

impl<const EXTRA: usize> Listed<EXTRA> {
    /// # Safety
    /// `function` lists structures of this type, and the device has its extension.
    unsafe fn query(
        instance: &Instance,
        physical: vk::PhysicalDevice,
        function: &CStr,
        s_type: vk::StructureType,
    ) -> Vec<Self> {
        type List<T> =
            unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut T) -> vk::Result;
        // SAFETY: the caller's promise. All zeros are a valid structure, and `count` says how many
        // there is room for.
        unsafe {
            let found =
                instance.entry.get_instance_proc_addr(instance.raw.handle(), function.as_ptr());
            let Some(found) = found else { return Vec::new() };
            let list = core::mem::transmute::<unsafe extern "system" fn(), List<Self>>(found);
            let mut count = 0;
            if list(physical, &mut count, null_mut()) != vk::Result::SUCCESS {
                return Vec::new();
            }
            let mut all = vec![Self { s_type, ..core::mem::zeroed() }; count as usize];
            let result = list(physical, &mut count, all.as_mut_ptr());
            all.truncate(if result.as_raw() < 0 { 0 } else { count as usize });
            all
        }
    }

    fn shape(&self, max_extent: Option<u32>) -> Option<MatrixShape> {
        let [a, b, c, result] = self.components.map(component);
        let mut shape = MatrixShape::new(self.extent, a?, c?);
        (shape.components, shape.max_extent) = ([a?, b?, c?, result?], max_extent);
        shape.saturating = self.saturating != vk::FALSE;
        if self.scope != vk::ScopeKHR::SUBGROUP {
            shape.workgroup_invocations = Some(*self.workgroup_invocations.first()?);
        }
        Some(shape)
    }
}

/// The shapes that kernels can use with these features enabled.
pub(crate) fn shapes(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    features: Features,
) -> Vec<MatrixShape> {
    let mut shapes = Vec::new();
    if features.has(Feature::CooperativeMatrix) {
        let function = c"vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";
        let s_type = vk::StructureType::COOPERATIVE_MATRIX_PROPERTIES_KHR;
        // SAFETY: the feature comes with the function's extension.
        let listed = unsafe { Listed::<0>::query(instance, physical, function, s_type) };
        shapes.extend(listed.iter().filter_map(|it| it.shape(None)));
    }
    if features.has(Feature::CooperativeMatrixFlexibleDimensionsNv) {
        let function = c"vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV";
        // SAFETY: the feature comes with the extension of the function and of both structures.
        let (listed, max_extent) = unsafe {
            let mut limits = FlexibleLimits { s_type: FLEXIBLE_LIMITS, ..core::mem::zeroed() };
            let p_next = (&raw mut limits).cast();
            let mut head = vk::PhysicalDeviceProperties2 { p_next, ..Default::default() };
            instance.raw.get_physical_device_properties2(physical, &mut head);
            (Listed::<1>::query(instance, physical, function, FLEXIBLE_SHAPE), limits.max_extent)
        };
        shapes.extend(listed.iter().filter_map(|it| it.shape(Some(max_extent))));
    }
    let spans_workgroups = features.has(Feature::CooperativeMatrixWorkgroupScopeNv);
    shapes.retain(|shape| spans_workgroups || shape.workgroup_invocations.is_none());
    shapes
}

const _: () = assert!(size_of::<Listed<0>>() == size_of::<vk::CooperativeMatrixPropertiesKHR>());
