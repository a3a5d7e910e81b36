//! What a kernel's description or a launch may ask for beyond the defaults.

use super::prelude::*;

cases! {
    a_launch_takes_constants_and_its_cost_ends_a_batch,
    a_named_constant_sizes_shared_memory_in_its_own_units [Spirv],
    shared_bytes_are_refused_for_a_kernel_without_a_shared_array [Spirv],
    a_subgroup_size_is_one_that_the_device_has [Spirv, SubgroupSizeControl],
    full_subgroups_need_a_width_of_whole_subgroups [Spirv, FullSubgroups],
    from_spirv_1_6_on_that_is_the_largest_subgroup [Spirv, FullSubgroups, LocalSizeId],
    what_an_interface_only_lists_need_not_be_bound [Spirv, LocalSizeId],
    a_native_kernel_with_a_bad_layout_is_refused [NativeKernels],
}

fn a_launch_takes_constants_and_its_cost_ends_a_batch(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, append) = (gpu.words(&[5])?, gpu.kernel(TestKernel::Append)?);
    let octal = [Constant::new(TestKernel::BASE, 8u32)];
    let (launch, submits) = (Launch::new([1; 3]).constants(&octal), gpu.counters().submits);
    gpu.on(MAIN).launch(append, launch, (word, 2u32))?;
    assert_eq!(gpu.counters().submits, submits);
    gpu.on(MAIN).launch(append, launch.cost(Duration::from_millis(1)), (word, 3u32))?;
    assert_eq!(gpu.counters().submits, submits + 1);
    assert_eq!(gpu.get(word)?, 0o523);
    Ok(())
}

fn a_named_constant_sizes_shared_memory_in_its_own_units(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let block = gpu.create_kernel(describe(shader!("block"), "block").dynamic_shared(3, 16))?;
    let report = gpu.words(&[0; 2])?;
    gpu.on(MAIN).launch(block, Launch::new([1; 3]).block([1; 3]).shared_bytes(40), (report,))?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(report)?, [1, 3]);
    Ok(())
}

fn shared_bytes_are_refused_for_a_kernel_without_a_shared_array(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open()?;
    let (count, variant) = (gpu.create_kernel(TestKernel::Count.spirv())?, Variant::new());
    gpu.refuses(Invalid, "no shared array", |gpu| gpu.specialize(count, &variant.shared_bytes(4)));
    gpu.specialize(count, &variant.shared_bytes(0))?;
    gpu.goes_on()
}

fn a_subgroup_size_is_one_that_the_device_has(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, info) = (gpu.word()?, gpu.info());
    let sized = |size| TestKernel::Count.spirv().subgroup_size(size);
    let (least, most) = (info.min_subgroup_size, info.max_subgroup_size);
    for (size, nearest) in [(0, least), (most + 1, most), (2 * most, most), (u32::MAX, most)] {
        let text = format!("no subgroups of {size}; the nearest is {nearest}");
        gpu.refuses(Unsupported, &text, |gpu| gpu.create_kernel(sized(size)));
    }
    for size in [least, most] {
        let count = gpu.create_kernel(sized(size))?;
        gpu.on(MAIN).launch(count, [3, 1, 1], (word,))?;
    }
    assert_eq!(gpu.get(word)?, 6);
    Ok(())
}

fn full_subgroups_need_a_width_of_whole_subgroups(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (report, size) = (gpu.words(&[0; 2])?, gpu.info().subgroup_size);
    require(size > 1, "subgroups of several invocations")?;
    let block = describe(shader!("block"), "block").full_subgroups();
    let text = format!("a multiple of {size}, not 1");
    gpu.refuses(Invalid, &text, |gpu| gpu.create_kernel(block));
    let whole = gpu.create_kernel(block.constants(&[Constant::new(0, size)]))?;
    gpu.on(MAIN).launch(whole, [1; 3], (report,))?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(report)?, [size, 1]);
    Ok(())
}

fn from_spirv_1_6_on_that_is_the_largest_subgroup(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (size, version) = (gpu.info().max_subgroup_size, gpu.info().spirv_version);
    require(size > 1 && version >= (1, 6), "SPIR-V 1.6 and subgroups of several invocations")?;
    let listed = describe(shader!("listed"), "listed").full_subgroups();
    let [half, whole] = [size / 2, size].map(|width| [Constant::new(0, width)]);
    let text = format!("a multiple of {size}, not {}", size / 2);
    gpu.refuses(Invalid, &text, |gpu| gpu.create_kernel(listed.constants(&half)));
    gpu.create_kernel(listed.constants(&whole))?;
    Ok(())
}

fn what_an_interface_only_lists_need_not_be_bound(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    require(gpu.info().spirv_version >= (1, 6), "SPIR-V 1.6")?;
    let (word, listed) = (gpu.word()?, gpu.create_kernel(describe(shader!("listed"), "listed"))?);
    gpu.on(MAIN).dispatch(Dispatch::new(listed, [3, 1, 1]).bind(1, word))?;
    gpu.on(MAIN).dispatch(Dispatch::new(listed, [4, 1, 1]).bind(0, word).bind(1, word).push(&9))?;
    assert_eq!(gpu.get(word)?, 7);
    Ok(())
}

fn a_native_kernel_with_a_bad_layout_is_refused(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let bindings = [1, 0].map(|binding| BindingLayout::storage(binding, Access::Write));
    let (append, constants) =
        (TestKernel::Append.native(), [1, 1].map(|id| Constant::new(id, 8u32)));
    for desc in [
        NativeKernel::new("append", &bindings),
        append.constants(&constants),
        append.push_bytes(6),
        append.workgroup_size([4, 0, 1]),
    ] {
        gpu.refuses(Invalid, "\"append\" needs sorted", |gpu| gpu.create_native_kernel(desc));
    }
    gpu.goes_on()
}
