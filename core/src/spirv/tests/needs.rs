//! What a module needs of a device beyond its capabilities.

use super::builder::Builder;
use super::*;
use crate::info::{DeviceInfo, Feature, Feature::*};
use spirv::{Capability, Decoration, Op, StorageClass};
use std::vec::Vec;

const UINT: u32 = 2;
const SHORT: u32 = 3;
const LONG: u32 = 4;
const HALF: u32 = 5;
const FLOAT: u32 = 6;
const DOUBLE: u32 = 7;
const HALVES: u32 = 8;
const BOOL: u32 = 9;
const THREE: u32 = 10;

type Lines<'a> = &'a [(Op, &'a [u32])];

/// Reflects an empty entry point beside `globals` and a function, never called, with `body`.
fn reflect_beside(globals: Lines<'_>, body: Lines<'_>) -> Reflection {
    let types: Lines<'_> = &[
        (Op::TypeInt, &[SHORT, 16, 1]),
        (Op::TypeInt, &[LONG, 64, 0]),
        (Op::TypeFloat, &[HALF, 16]),
        (Op::TypeFloat, &[FLOAT, 32]),
        (Op::TypeFloat, &[DOUBLE, 64]),
        (Op::TypeVector, &[HALVES, HALF, 2]),
        (Op::TypeBool, &[BOOL]),
        (Op::Constant, &[UINT, THREE, 3]),
    ];
    let open: Lines<'_> =
        &[(Op::Function, &[0, 1, 0, 0]), (Op::FunctionEnd, &[]), (Op::Function, &[0, 99, 0, 0])];
    let mut module = Builder::new();
    for (op, operands) in [types, globals, open, body, &[(Op::FunctionEnd, &[])]].concat() {
        module.add(op, operands);
    }
    reflect(bytemuck::cast_slice(&module.0), &[]).unwrap()
}

fn needs(globals: Lines<'_>, body: Lines<'_>) -> Result<Vec<Feature>> {
    let kernel = reflect_beside(globals, body);
    kernel.check(&capable())?;
    Ok(kernel.features().without(Feature::Spirv).iter().collect())
}

/// Whether a device with no other features takes the kernel.
fn takes(kernel: &Reflection, features: &[Feature]) -> bool {
    let features = features.iter().copied().chain([Feature::Spirv]).collect();
    kernel.check(&DeviceInfo { features, ..capable() }).is_ok()
}

fn extension(name: &str) -> Vec<u32> {
    let bytes = [name.as_bytes(), &[0; 4]].concat();
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[test]
fn subgroup_operations_on_narrow_and_wide_types_need_their_feature() {
    let extended = [SHORT, LONG, HALF, HALVES];
    for ty in [UINT, FLOAT, DOUBLE, BOOL].into_iter().chain(extended) {
        let expected = Vec::from_iter(extended.contains(&ty).then_some(SubgroupExtendedTypes));
        for (op, gives) in [(Op::GroupNonUniformShuffle, ty), (Op::GroupNonUniformAllEqual, BOOL)] {
            // Neither a line's number nor a store is the definition of the value.
            let body: Lines<'_> = &[
                (Op::Line, &[UINT, 20, 0]),
                (Op::FunctionCall, &[ty, 20, 1]),
                (Op::Store, &[UINT, 20]),
                (op, &[gives, 21, THREE, 20, THREE]),
            ];
            assert_eq!(needs(&[], body), Ok(expected.clone()), "{op:?} on %{ty}");
        }
    }
}

#[test]
fn a_broadcast_from_a_computed_lane_needs_its_feature() {
    for op in [Op::GroupNonUniformBroadcast, Op::GroupNonUniformQuadBroadcast] {
        let from = |lane| {
            needs(&[], &[(Op::IAdd, &[UINT, 20, THREE, THREE]), (op, &[UINT, 21, THREE, 20, lane])])
        };
        assert_eq!((from(THREE), from(20)), (Ok([].into()), Ok([SubgroupDynamicBroadcast].into())));
    }
}

#[test]
fn an_atomic_needs_the_feature_of_its_type_and_memory() {
    use StorageClass::{Image, StorageBuffer, Workgroup};
    let of = |op, ty, class: StorageClass| {
        let operands: &[u32] = if op == Op::AtomicStore { &[21] } else { &[ty, 22, 21] };
        let body: Lines<'_> = &[(Op::AccessChain, &[20, 21]), (op, operands)];
        needs(&[(Op::TypePointer, &[20, class as u32, ty])], body)
    };
    for (op, ty, class, feature) in [
        (Op::AtomicStore, UINT, Workgroup, None),
        (Op::AtomicIAdd, LONG, StorageBuffer, Some(Int64Atomics)),
        (Op::AtomicIAdd, LONG, Workgroup, Some(SharedInt64Atomics)),
        (Op::AtomicStore, LONG, Workgroup, Some(SharedInt64Atomics)),
        (Op::AtomicFAddEXT, FLOAT, StorageBuffer, Some(Float32AtomicAdd)),
        (Op::AtomicExchange, FLOAT, StorageBuffer, Some(Float32Atomics)),
        (Op::AtomicFAddEXT, FLOAT, Workgroup, Some(SharedFloat32Atomics)),
        (Op::AtomicLoad, FLOAT, Image, Some(ImageFloat32Atomics)),
        (Op::AtomicFMaxEXT, FLOAT, Image, Some(ImageFloat32AtomicMinMax)),
        (Op::AtomicFMinEXT, HALF, Workgroup, Some(SharedFloat16AtomicMinMax)),
        (Op::AtomicExchange, DOUBLE, StorageBuffer, Some(BufferFloat64Atomics)),
        (Op::AtomicFAddEXT, HALVES, StorageBuffer, Some(Float16VectorAtomicsNv)),
    ] {
        assert_eq!(of(op, ty, class), Ok(Vec::from_iter(feature)), "{op:?} on %{ty} in {class:?}");
    }
}

#[test]
fn an_extension_needs_its_feature_or_is_refused() {
    let of = |name| needs(&[(Op::Extension, &extension(name))], &[]);
    assert_eq!(of("SPV_KHR_storage_buffer_storage_class"), Ok([].into()));
    assert_eq!(of("SPV_KHR_non_semantic_info"), Ok([NonSemanticInfo].into()));
    assert_eq!(of("SPV_GOOGLE_user_type"), Ok([HlslDecorations].into()));
    assert_eq!(of("SPV_AMD_gcn_shader"), Ok([GcnShaderAmd].into()));
    assert_eq!(of("SPV_KHR_ray_query").unwrap_err().name(), "SPV_KHR_ray_query");
    assert!(refusal(of("SPV_KHR_unheard_of")).contains("OpExtension at byte"));
}

#[test]
fn a_float_control_needs_the_feature_of_its_width_or_else_of_any() {
    let declared = (Op::Capability, &[Capability::DenormPreserve as u32][..]);
    assert!(takes(&reflect_beside(&[declared], &[]), &[Subnormals32]));
    assert!(!takes(&reflect_beside(&[declared], &[]), &[FlushToZero32]));
    let mode = [1, spirv::ExecutionMode::DenormPreserve as u32, 64];
    assert_eq!(needs(&[declared, (Op::ExecutionMode, &mode)], &[]), Ok([Subnormals64].into()));
}

#[test]
fn atomics_in_shared_memory_need_no_feature_for_buffers() {
    for (capability, op, ty, feature) in [
        (Capability::AtomicFloat32AddEXT, Op::AtomicFAddEXT, FLOAT, SharedFloat32Atomics),
        (Capability::Int64Atomics, Op::AtomicIAdd, LONG, SharedInt64Atomics),
    ] {
        let float_add = extension("SPV_EXT_shader_atomic_float_add");
        let globals: Lines<'_> = &[
            (Op::TypePointer, &[20, StorageClass::Workgroup as u32, ty]),
            (Op::Capability, &[capability as u32]),
            (Op::Extension, &float_add),
        ];
        let globals = &globals[..if ty == FLOAT { 3 } else { 2 }];
        let body: Lines<'_> = &[(Op::AccessChain, &[20, 21]), (op, &[ty, 22, 21])];
        assert_eq!(needs(globals, body), Ok([feature].into()));
        assert!(takes(&reflect_beside(globals, body), &[feature]));
    }
}

#[test]
fn a_capability_asks_no_more_than_vulkan_does() {
    let declaring = |it: Capability| reflect_beside(&[(Op::Capability, &[it as u32])], &[]);
    assert!(takes(&declaring(Capability::StorageImageExtendedFormats), &[]));
    let in_buffers = declaring(Capability::VariablePointersStorageBuffer);
    assert!(takes(&in_buffers, &[VariablePointersStorageBuffer]));
    assert!(takes(&in_buffers, &[VariablePointers]) && !takes(&in_buffers, &[]));
    assert!(!takes(&declaring(Capability::VariablePointers), &[VariablePointersStorageBuffer]));
}

#[test]
fn every_capability_is_taken_or_refused_by_name() {
    let all = (0..=u16::MAX.into()).filter_map(Capability::from_u32);
    let verdict = |it: Capability| needs(&[(Op::Capability, &[it as u32])], &[]);
    let (taken, refused): (Vec<_>, Vec<_>) = all.partition(|&it| verdict(it).is_ok());
    for capability in refused {
        assert_eq!(verdict(capability).unwrap_err().name(), std::format!("{capability:?}"));
    }
    // All at once, no choice is dropped for want of room.
    let numbers: Vec<_> = taken.iter().map(|&it| [it as u32]).collect();
    let globals: Vec<_> = numbers.iter().map(|number| (Op::Capability, &number[..])).collect();
    let needed = needs(&globals, &[]).unwrap();
    assert!(needed.contains(&BufferFloat16AtomicAdd) && needed.contains(&CooperativeMatrix));
}

#[test]
fn a_constant_of_a_small_float_type_keeps_its_type() {
    use crate::kernel::{Scalar, ScalarType};
    let mut module = Builder::new();
    module.add(Op::Decorate, &[21, Decoration::SpecId as u32, 7]);
    module.add(Op::TypeFloat, &[20, 8, spirv::FPEncoding::Float8E4M3EXT as u32]);
    module.add(Op::SpecConstant, &[20, 21, 0x38]);
    let mut found = None;
    let module = super::Spirv::from_bytes(bytemuck::cast_slice(&module.0)).unwrap();
    module.declared_constants(|_, constant| found = Some(constant)).unwrap();
    assert_eq!(found, Some(Constant::new(7, Scalar::from_bits(ScalarType::Float8E4M3, 0x38))));
}

#[test]
fn what_only_another_entry_point_uses_is_needed_too() {
    let [shared, storage] = [StorageClass::Workgroup as u32, StorageClass::StorageBuffer as u32];
    let globals: Lines<'_> = &[
        (Op::ExecutionModeId, &[99, spirv::ExecutionMode::LocalSizeId as u32, THREE, THREE, THREE]),
        (Op::MemberDecorate, &[31, 0, Decoration::Offset as u32, 2]),
        (Op::TypePointer, &[20, shared, UINT]),
        (Op::ConstantNull, &[UINT, 21]),
        (Op::Variable, &[20, 22, shared, 21]),
        (Op::TypeVector, &[30, HALF, 4]),
        (Op::TypeArray, &[34, 30, THREE]),
        (Op::TypeStruct, &[31, 34]),
        (Op::TypePointer, &[32, storage, 31]),
        (Op::Variable, &[32, 33, storage]),
    ];
    let expected = [ScalarBlockLayout, LocalSizeId, ZeroInitializeShared];
    assert_eq!(needs(globals, &[]), Ok(expected.into()));
}

#[test]
fn before_vulkan_1_3_an_image_without_a_format_needs_the_feature_of_each_access_it_allows() {
    let class = StorageClass::UniformConstant as u32;
    let globals: Lines<'_> = &[
        (Op::Decorate, &[22, Decoration::NonWritable as u32]),
        (Op::TypeImage, &[20, FLOAT, 1, 0, 0, 0, 2, 0]),
        (Op::TypePointer, &[21, class, 20]),
        (Op::Variable, &[21, 22, class]),
    ];
    let check = |lacking, spirv_version| {
        let features = capable().features.without(lacking);
        reflect_beside(globals, &[]).check(&DeviceInfo { features, spirv_version, ..capable() })
    };
    assert_eq!(check(ImageReadWithoutFormat, (1, 5)).unwrap_err().name(), "ImageReadWithoutFormat");
    assert_eq!(check(ImageReadWithoutFormat, (1, 6)), Ok(()));
    assert_eq!(check(ImageWriteWithoutFormat, (1, 5)), Ok(()));
}
