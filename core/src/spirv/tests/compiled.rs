//! What reflection says about valid modules.

use super::*;
use crate::format::{Format, Numeric};
use crate::info::{DeviceInfo, Feature, Features};
use crate::kernel::{
    Access, ArrayLength, BindingKind, BindingLayout, ImageLayout, ScalarType, Slot,
};
use crate::spirv::{Detail, layout::sign_push_scalar};
use std::vec::Vec;

#[test]
fn aliases_merge_and_unused_bindings_drop_out() {
    let uniform = BindingLayout::new(Slot::new(1, 5), BindingKind::UniformBuffer, Access::Read);
    let expected = [
        BindingLayout::storage(0, Access::Read),
        BindingLayout::storage(2, Access::Write),
        uniform,
    ];
    for bytes in TILES {
        assert!(reflect(bytes, &[]).unwrap().reached_bindings().eq(expected));
    }
}

#[test]
fn constants_size_the_workgroup_and_shared_memory() {
    let given =
        [(3, true.into()), (99, 1u8.into()), (0, 4.into()), (1, 3u64.into()), (0, 16.into())]
            .map(|(id, value): (u32, crate::Scalar)| Constant::new(id, value));
    for bytes in TILES {
        assert_eq!(reflect(bytes, &[]).unwrap().workgroup_size(), [1, 2, 1]);
        let kernel = reflect(bytes, &given).unwrap();
        assert_eq!(kernel.workgroup_size(), [16, 2, 1]);
        assert_eq!(kernel.workgroup_size_ids(), [Some(0), None, None]);
        assert_eq!(kernel.shared_bytes(), 3 * 16 + 16 * 4 + 2 * (8 - 1 + 4) * 4);
        assert_eq!(kernel.dynamic_shared(), Some((1, 16)));
        let kept = [Constant::new(0, 16u32), Constant::new(1, 3u32), Constant::new(3, true)];
        assert_eq!(kernel.constants(), kept);
    }
}

#[test]
fn push_constants_follow_offsets_strides_and_row_major_matrices() {
    let floats = [16, 20, 24, 32, 36, 40, 44, 48, 52].map(|at| (at, ScalarType::Float(32)));
    let others =
        [(0, ScalarType::Uint(32)), (56, ScalarType::Sint(32)), (60, ScalarType::Sint(32))];
    let signature =
        floats.into_iter().chain(others).fold(0, |sum, (at, ty)| sign_push_scalar(sum, at, ty));
    for bytes in TILES {
        let kernel = reflect(bytes, &[]).unwrap();
        assert_eq!((kernel.push_bytes(), kernel.push_signature()), (64, signature));
    }
    assert_eq!(reflect(IMAGES, &[]).unwrap().push_bytes(), 4);
}

#[test]
fn values_convert_exactly_or_are_refused() {
    let converted = |bytes, given| reflect(bytes, &[given]).map(|kernel| kernel.constants()[0]);
    assert_eq!(converted(TILES[0], Constant::new(4, 2.5f64)), Ok(Constant::new(4, 2.5f32)));
    assert_eq!(converted(IMAGES, Constant::new(7, 2.5f32)), Ok(Constant::new(7, 2.5f64)));
    assert_eq!(converted(IMAGES, Constant::new(8, -128i64)), Ok(Constant::new(8, -128i8)));
    for given in [Constant::new(1, -1), Constant::new(2, 1u32 << 31), Constant::new(4, 1e300)] {
        assert!(refusal(converted(TILES[0], given)).starts_with("the value does not fit"));
    }
    assert_eq!(
        refusal(converted(TILES[0], Constant::new(4, 2))),
        "constant 4 is a 32-bit float, but its value is not"
    );
    assert_eq!(
        refusal(converted(TILES[0], Constant::new(2, -6))),
        "with these constants, an array of the kernel has length -2"
    );
}

#[test]
fn either_byte_order_and_any_alignment_give_the_same_answer() {
    let swapped = FOLDING.chunks(4).flat_map(|word| word.iter().rev());
    let bytes: Vec<u8> = [0].into_iter().chain(swapped.copied()).collect();
    let module = Spirv::from_bytes(&bytes[1..]).unwrap();
    assert_eq!(module.find_entry(Some("größe")), Ok(0));
    assert!(module.words().eq(Spirv::from_bytes(FOLDING).unwrap().words()));
    let kernel = module.reflect(0, &[]).unwrap();
    assert_eq!((kernel.entry(), kernel.shared_bytes()), ("größe", 24));
}

#[test]
fn lengths_fold_through_composites() {
    let shared =
        |n: i32| reflect(FOLDING, &[Constant::new(9, n)]).map(|found| found.shared_bytes());
    assert_eq!(shared(100), Ok(93 * 2 * 4));
    assert!(refusal(shared(0)).starts_with("a size has no value with these constants"));
}

#[test]
fn each_entry_point_has_only_what_it_reaches() {
    let module = Spirv::from_bytes(ENTRIES).unwrap();
    assert_eq!(
        module.entry_names().map(|name| name.to_string()).collect::<Vec<_>>(),
        ["gather", "scatter"]
    );
    assert_eq!(refusal(module.find_entry(None)), "the module has 2 compute entry points: name one");
    assert!(module.find_entry(Some("gathe")).is_err() && module.reflect(2, &[]).is_err());
    let [gather, scatter] = ["gather", "scatter"]
        .map(|name| module.reflect(module.find_entry(Some(name)).unwrap(), &[]).unwrap());
    let result = BindingLayout::storage(1, Access::Write);
    assert_eq!(gather.bindings(), [BindingLayout::storage(0, Access::Read), result]);
    assert_eq!((gather.workgroup_size(), gather.shared_bytes()), ([5, 2, 1], 80));
    assert_eq!(scatter.bindings()[0].kind, BindingKind::UniformBuffer);
    assert_eq!((scatter.workgroup_size(), scatter.shared_bytes()), ([64, 1, 1], 0));
}

#[test]
fn images_keep_their_shape_and_format() {
    use BindingKind::*;
    let kernel = reflect(IMAGES, &[]).unwrap();
    let expected = [
        (StorageImage(ImageLayout::new(2, Numeric::Uint, Some(Format::Rgba8Uint))), Access::Read),
        (StorageImage(ImageLayout::new(3, Numeric::Float, Some(Format::R32Float))), Access::Write),
        (CombinedImageSampler(ImageLayout::new(2, Numeric::Float, None)), Access::Read),
        (SampledImage(ImageLayout::new(3, Numeric::Float, None)), Access::Read),
        (Sampler, Access::Read),
        (StorageBuffer, Access::Write),
    ];
    assert_eq!(
        kernel.bindings().iter().map(|found| (found.kind, found.access)).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn each_missing_feature_is_named() {
    use Feature::*;
    let kernel = reflect(IMAGES, &[]).unwrap();
    let needed =
        [Spirv, Images, Int8, Float64, Storage8, Push16, SubgroupBasic, SubgroupArithmetic];
    assert_eq!(kernel.features().without(Int16), Features::from_iter(needed));
    assert_eq!(kernel.check(&capable()), Ok(()));
    for feature in needed {
        let info = DeviceInfo { features: capable().features.without(feature), ..capable() };
        assert_eq!(kernel.check(&info).unwrap_err().name(), feature.name());
    }
    assert!(reflect(TILES[2], &[]).unwrap().features().has(LocalSizeId));
}

#[test]
fn a_layout_beyond_the_standard_ones_needs_its_feature() {
    use crate::spirv::{evaluate::Evaluator, index::Index, usage::used_variables};
    use Feature::{ScalarBlockLayout as Scalar, Spirv as Plain, UniformStandardLayout as Uniform};
    let module = Spirv::from_bytes(include_spirv!("shaders/layouts.spv")).unwrap();
    let evaluator = Evaluator { index: &Index::new(module).unwrap(), constants: &[] };
    let mut needed = [None; 13];
    for variable in &used_variables(module, module.entry(0).unwrap()).unwrap() {
        let (binding, block) = (evaluator.binding(variable).unwrap(), evaluator.pointee(variable));
        let is_uniform = binding.kind == BindingKind::UniformBuffer;
        needed[usize::from(binding.slot.binding())] =
            evaluator.layout_feature(block.unwrap().operand(0), is_uniform).ok();
    }
    let expected = [
        Plain, Plain, Plain, Uniform, Uniform, Scalar, Scalar, Scalar, Scalar, Scalar, Plain,
        Scalar, Scalar,
    ];
    assert_eq!(needed, expected.map(Some));
    assert_eq!(module.reflect(0, &[]).unwrap().features(), Features::from_iter(expected));
    let pushed = reflect(include_spirv!("shaders/packed_push.spv"), &[]).unwrap();
    assert!(pushed.features().has(Scalar));
}

#[test]
fn each_limit_passes_at_its_value_and_is_named_below_it() {
    type Field = fn(&mut DeviceInfo) -> &mut u32;
    let cases: [(&[u8], &str, u32, Field); 10] = [
        (IMAGES, "max_workgroup_size[x]", 4, |info| &mut info.max_workgroup_size[0]),
        (TILES[0], "max_workgroup_size[y]", 2, |info| &mut info.max_workgroup_size[1]),
        (IMAGES, "max_workgroup_invocations", 16, |info| &mut info.max_workgroup_invocations),
        (FOLDING, "max_shared_bytes", 24, |info| &mut info.max_shared_bytes),
        (TILES[0], "max_push_bytes", 64, |info| &mut info.max_push_bytes),
        (TILES[0], "max_sets", 2, |info| &mut info.max_sets),
        (TILES[0], "max_storage_buffers", 2, |info| &mut info.max_storage_buffers),
        (TILES[0], "max_uniform_buffers", 1, |info| &mut info.max_uniform_buffers),
        (IMAGES, "max_storage_images", 2, |info| &mut info.max_storage_images),
        (IMAGES, "max_sampled_images", 2, |info| &mut info.max_sampled_images),
    ];
    for (bytes, name, needed, field) in cases {
        let (kernel, mut info) = (reflect(bytes, &[]).unwrap(), capable());
        *field(&mut info) = needed;
        assert_eq!(kernel.check(&info), Ok(()));
        *field(&mut info) -= 1;
        let error = kernel.check(&info).unwrap_err();
        assert_eq!((error.name(), error.asked()), (name, needed.into()));
    }
}

#[test]
fn a_newer_version_and_an_empty_workgroup_are_refused() {
    let old = DeviceInfo { spirv_version: (1, 3), ..capable() };
    assert_eq!(
        refusal(reflect(TILES[2], &[]).unwrap().check(&old)),
        "the module is SPIR-V 1.6, but the device takes 1.0 to 1.3"
    );
    let mut flat = reflect(IMAGES, &[]).unwrap();
    flat.workgroup_size[2] = 0;
    assert_eq!(refusal(flat.check(&capable())), "the workgroup size is 0 on axis z");
}

#[test]
fn details_carry_names_and_defaults() {
    let mut lines = Vec::new();
    let describe = |detail| {
        lines.push(match detail {
            Detail::Capability { name } => name.to_string(),
            Detail::Binding { name, slot } => std::format!("{name} at {}", slot.binding()),
            Detail::PushMember { name, offset, bytes, scalars, ty } => {
                std::format!("{name} {offset}+{bytes}: {scalars} {ty:?}")
            }
        })
    };
    let module = Spirv::from_bytes(TILES[1]).unwrap();
    module.describe(0, &[], describe).unwrap();
    let declare = |name: &str, default: Constant| {
        lines.push(std::format!("{name} {} = {:#x}", default.id(), default.value().bits()))
    };
    module.declared_constants(declare).unwrap();
    for line in ["Shader", "PAD 2 = 0xffffffff", "vectors at 0", "turn 32+24: 6 Some(Float(32))"] {
        assert!(lines.iter().any(|found| found == line), "{line} is not in {lines:?}");
    }
}

#[test]
fn arrays_texel_buffers_and_layers_keep_their_kind_and_need_their_features() {
    use {ArrayLength::*, BindingKind::*, Feature::*};
    let kernel = reflect(include_spirv!("shaders/resources.spv"), &[Constant::new(0, 3)]).unwrap();
    let floats = |dimensions| ImageLayout::new(dimensions, Numeric::Float, None);
    let words = ImageLayout::new(1, Numeric::Uint, Some(Format::R32Uint));
    let expected = [
        (StorageBuffer, Access::Read, Some(Exactly(3))),
        (StorageBuffer, Access::Write, Some(UpTo(ArrayLength::MAX))),
        (StorageTexelBuffer(words), Access::Write, None),
        (UniformTexelBuffer(floats(1)), Access::Read, None),
        (StorageImage(words), Access::Write, None),
        (CombinedImageSampler(ImageLayout { arrayed: true, ..floats(2) }), Access::Read, None),
    ];
    assert!(kernel.bindings().iter().map(|it| (it.kind, it.access, it.array())).eq(expected));
    for feature in
        [DescriptorArrays, RuntimeDescriptorArrays, TexelBuffers, Images1d, ArrayedImages]
    {
        let info = DeviceInfo { features: capable().features.without(feature), ..capable() };
        assert_eq!(kernel.check(&info).unwrap_err().name(), feature.name());
    }
    assert_eq!(kernel.check(&capable()), Ok(()));
    let error = kernel.check(&DeviceInfo { max_storage_buffers: 3, ..capable() }).unwrap_err();
    assert_eq!((error.name(), error.asked()), ("max_storage_buffers", 4));
}

#[test]
fn an_address_is_eight_bytes_and_its_block_has_a_layout_too() {
    let kernel = reflect(include_spirv!("shaders/address.spv"), &[]).unwrap();
    assert_eq!(kernel.push_signature(), sign_push_scalar(0, 0, ScalarType::Uint(64)));
    let needed = [Feature::Spirv, Feature::DeviceAddresses, Feature::ScalarBlockLayout];
    assert_eq!(kernel.features(), Features::from_iter(needed));
}

#[test]
fn what_the_interface_only_lists_counts_but_need_not_be_bound() {
    let module = Spirv::from_bytes(include_spirv!("shaders/listed.spv")).unwrap();
    let kernel = module.reflect(0, &[]).unwrap();
    assert_eq!((kernel.shared_bytes(), kernel.push_bytes()), (80_000, 0));
    assert_eq!(kernel.check(&capable()).unwrap_err().name(), "max_shared_bytes");
    let bindings = [0, 1].map(|binding| BindingLayout::storage(binding, Access::Write));
    assert_eq!(kernel.bindings(), bindings);
    assert!(kernel.reached_bindings().eq([bindings[1]]));

    let words: Vec<u32> = module.words_without_idle_bindings(0).unwrap().unwrap().collect();
    assert_eq!(words.len(), module.words().len() - 3);
    let trimmed = Spirv::from_bytes(bytemuck::cast_slice(&words)).unwrap();
    let kernel = trimmed.reflect(0, &[]).unwrap();
    assert_eq!((kernel.bindings(), kernel.shared_bytes()), (&bindings[1..], 80_000));
    assert!(trimmed.words_without_idle_bindings(0).unwrap().is_none());
}

#[test]
fn shared_blocks_overlap() {
    let kernel = reflect(include_spirv!("shaders/shared_blocks.spv"), &[]).unwrap();
    assert_eq!(kernel.shared_bytes(), 100 * 12);
    assert!(kernel.features().has(Feature::WorkgroupMemoryExplicitLayoutScalarBlockLayout));
}

#[test]
fn only_a_workgroup_size_that_comes_from_a_default_is_excused() {
    let info = DeviceInfo { max_workgroup_size: [1, 2, 1], ..capable() };
    let check = |bytes, given: &[Constant], info: &DeviceInfo| {
        reflect(bytes, given).unwrap().excusing_defaults().check(info).map_err(|it| it.name())
    };
    assert!(reflect(include_spirv!("shaders/matrices.spv"), &[]).unwrap().check(&info).is_err());
    assert_eq!(check(include_spirv!("shaders/matrices.spv"), &[], &info), Ok(()));
    assert_eq!(check(TILES[0], &[Constant::new(0, 2)], &info), Err("max_workgroup_size[x]"));
    let flat = DeviceInfo { max_workgroup_size: [1; 3], ..capable() };
    assert_eq!(check(TILES[0], &[], &flat), Err("max_workgroup_size[y]"));
}
