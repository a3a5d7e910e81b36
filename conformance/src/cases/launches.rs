//! Kernels, their variants and caches, and the ways to size a dispatch.

use super::prelude::*;
use tidegate_core::backend::Barrier;

cases! {
    equal_requests_share_one_module_and_one_pipeline,
    a_variant_compiled_ahead_is_not_compiled_again,
    ten_times_the_cache_of_variants_runs,
    a_variant_in_use_is_never_evicted,
    a_grid_is_given_in_workgroups_or_rounded_up_from_a_global_size,
    a_grid_of_zero_the_limit_and_one_more_on_each_axis,
    a_block_of_zero_the_limit_and_one_more_on_each_axis [Spirv],
    axes_that_share_a_constant_must_have_one_size [Spirv],
    shared_memory_of_zero_the_limit_and_one_more [Spirv],
    a_typed_launch_by_name_checks_its_arguments,
    a_launch_compiles_each_block_and_shared_size_once [Spirv],
    an_indirect_grid_is_read_between_its_two_writers [IndirectDispatch],
    a_kernel_takes_a_uniform_buffer_a_second_set_and_gaps [Spirv],
    a_binding_is_a_range_and_the_rest_is_untouched,
    bindings_and_constants_that_a_kernel_lacks_are_ignored,
    a_variant_that_fails_to_compile_is_named_and_the_rest_completes,
}

fn in_base<F: Fixture>(gpu: &mut Gpu<F>, base: u32) -> Result<Kernel> {
    let append = gpu.kernel(TestKernel::Append)?;
    gpu.specialize(append, &Variant::new().constants(&[Constant::new(TestKernel::BASE, base)]))
}

/// Multiplies a word, with a variant whose handle is destroyed at once.
fn multiply<F: Fixture>(gpu: &mut Gpu<F>, word: BufferSlice, factor: u32) -> Result<()> {
    let kernel = in_base(gpu, factor)?;
    gpu.on(MAIN).dispatch(Dispatch::new(kernel, [1; 3]).bind(0, word).push(&0u32))?;
    gpu.destroy_kernel(kernel)
}

fn equal_requests_share_one_module_and_one_pipeline(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (first, second) = (gpu.new_kernel(TestKernel::Append)?, gpu.kernel(TestKernel::Append)?);
    assert!(first != second && in_base(&mut gpu, 7)? != in_base(&mut gpu, 7)?);
    assert_eq!([Call::CreateModule, Call::Compile].map(|call| gpu.device.calls(call)), [1, 2]);
    gpu.destroy_kernel(first)?;
    assert_eq!(gpu.find_kernel("append"), Some(second));
    let info = gpu.kernel_info(second)?;
    assert_eq!((info.push_bytes(), info.workgroup_size()), (4, [4, 1, 1]));
    assert_eq!(info.bindings(), [BindingLayout::storage(0, Access::Write)]);
    gpu.goes_on()
}

fn a_variant_compiled_ahead_is_not_compiled_again(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, append) = (gpu.words(&[6])?, gpu.kernel(TestKernel::Append)?);
    gpu.precompile(append, &Variant::new().constants(&[Constant::new(TestKernel::BASE, 7u32)]))?;
    gpu.device.refuse(Call::Compile);
    multiply(&mut gpu, word, 7)?;
    assert_eq!(gpu.get(word)?, 42);
    Ok(())
}

fn ten_times_the_cache_of_variants_runs(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.variants = 2))?;
    let (word, factors) = (gpu.words(&[1])?, (0..20).map(|round| 2 * round + 3));
    for factor in factors.clone() {
        multiply(&mut gpu, word, factor)?;
        assert!(gpu.device.live().kernels <= 2);
    }
    assert_eq!(gpu.get(word)?, factors.fold(1, u32::wrapping_mul));
    assert_eq!((gpu.counters().kernels_compiled, gpu.counters().modules_loaded), (21, 1));
    Ok(())
}

fn a_variant_in_use_is_never_evicted(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.variants = 2))?;
    let (word, held) = (gpu.words(&[1])?, in_base(&mut gpu, 3)?);
    gpu.refuses(Full, "Limits::variants", |gpu| in_base(gpu, 5));
    gpu.destroy_kernel(held)?;
    let gate = gpu.hold(MAIN)?;
    multiply(&mut gpu, word, 3)?;
    gpu.refuses(Stalled, "latch", |gpu| in_base(gpu, 5));
    gpu.open_gate(gate)?;
    multiply(&mut gpu, word, 5)?;
    assert_eq!(gpu.get(word)?, 15);
    Ok(())
}

fn a_grid_is_given_in_workgroups_or_rounded_up_from_a_global_size(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open()?;
    let (word, count) = (gpu.word()?, gpu.kernel(TestKernel::Count)?);
    for (mut dispatch, groups) in [
        (Dispatch::new(count, [2, 3, 5]), 30),
        (Dispatch::global(count, [8, 4, 3]), 2 * 2 * 3),
        (Dispatch::global(count, [9, 5, 1]), 3 * 3),
        (Dispatch::global(count, [1, 1, 1]), 1),
    ] {
        gpu.on(MAIN).fill(word, 0)?;
        gpu.on(MAIN).dispatch(dispatch.bind(0, word))?;
        assert_eq!(gpu.get(word)?, groups);
    }
    Ok(())
}

fn along(axis: usize, size: u32) -> [u32; 3] {
    std::array::from_fn(|other| if other == axis { size } else { 1 })
}

fn a_grid_of_zero_the_limit_and_one_more_on_each_axis(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, mut total) = (gpu.word()?, 0);
    for (axis, limit) in gpu.info().max_groups.into_iter().enumerate() {
        let mut largest = along(axis, limit);
        if limit > rig.rounds(65_535) {
            // It is checked all the same, but billions of workgroups would take too long.
            largest[(axis + 1) % 3] = 0;
        }
        total += largest.iter().product::<u32>();
        for groups in [along(axis, 0), largest] {
            let dispatch = gpu.counting(word, groups)?;
            gpu.on(MAIN).dispatch(&dispatch)?;
        }
        let Some(more) = limit.checked_add(1) else { continue };
        let text = format!("axis {} is {limit}, but {more}", ["x", "y", "z"][axis]);
        let dispatch = gpu.counting(word, along(axis, more))?;
        gpu.refuses(TooLarge, &text, |gpu| gpu.on(MAIN).dispatch(&dispatch));
    }
    gpu.count(MAIN, word)?;
    assert_eq!(gpu.get(word)?, total + 1);
    Ok(())
}

/// The invocations that a variant of `block.comp` runs, and the words of its shared array.
fn report<F: Fixture>(gpu: &mut Gpu<F>, block: Kernel, variant: Variant<'_>) -> Result<Vec<u32>> {
    let kernel = gpu.specialize(block, &variant)?;
    let report = gpu.words(&[0; 2])?;
    gpu.on(MAIN).dispatch(Dispatch::new(kernel, [1; 3]).bind(0, report))?;
    gpu.on(MAIN).read_vec(report)
}

fn a_block_of_zero_the_limit_and_one_more_on_each_axis(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (kernel, info) = (gpu.create_kernel(describe(shader!("block"), "block"))?, gpu.info());
    for (axis, limit) in info.max_workgroup_size.into_iter().enumerate() {
        let sized = |size| Variant::new().block(along(axis, size));
        let (name, most) = (["x", "y", "z"][axis], limit.min(info.max_workgroup_invocations));
        assert_eq!(report(&mut gpu, kernel, sized(most))?, [most, 1]);
        gpu.refuses(Invalid, &format!("0 on axis {name}"), |gpu| gpu.specialize(kernel, &sized(0)));
        let text = format!("[{name}] is {limit}, but {}", limit + 1);
        gpu.refuses(TooLarge, &text, |gpu| gpu.specialize(kernel, &sized(limit + 1)));
    }
    let too_many = Variant::new().block(info.max_workgroup_size);
    gpu.refuses(TooLarge, "max_workgroup_invocations", |gpu| gpu.specialize(kernel, &too_many));
    assert_eq!(report(&mut gpu, kernel, Variant::new().block([2, 3, 5]))?, [30, 1]);
    Ok(())
}

fn axes_that_share_a_constant_must_have_one_size(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("square"), "square"))?;
    let oblong = Variant::new().block([8, 4, 1]);
    gpu.refuses(Invalid, "8 on axis y, not 4", |gpu| gpu.specialize(kernel, &oblong));
    assert_eq!(report(&mut gpu, kernel, Variant::new().block([4, 4, 1]))?, [16, 0]);
    Ok(())
}

fn shared_memory_of_zero_the_limit_and_one_more(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("block"), "block"))?;
    let (limit, sized) =
        (gpu.info().max_shared_bytes, |n: u32| Variant::new().shared_bytes(n.into()));
    for (bytes, words) in [(0, 1), (9, 3), (limit, limit / 4)] {
        assert_eq!(report(&mut gpu, kernel, sized(bytes))?, [1, words]);
    }
    let text = format!("max_shared_bytes is {limit}, but {}", limit + 1);
    gpu.refuses(TooLarge, &text, |gpu| gpu.specialize(kernel, &sized(limit + 1)));
    Ok(())
}

fn a_typed_launch_by_name_checks_its_arguments(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    gpu.kernel(TestKernel::Append).and(gpu.kernel(TestKernel::Count))?;
    gpu.on(MAIN).launch("count", [2, 3, 4], (word,))?;
    gpu.refuses(Invalid, "missing", |gpu| gpu.on(MAIN).launch("missing", [1; 3], (word,)));
    gpu.refuses(Invalid, "append", |gpu| gpu.on(MAIN).launch("append", [1; 3], (word,)));
    gpu.refuses(Invalid, "append", |gpu| gpu.on(MAIN).launch("append", [1; 3], (word, word, 1u32)));
    gpu.on(MAIN).launch("append", [1; 3], (word, 5u32))?;
    assert_eq!(gpu.get(word)?, 245);
    Ok(())
}

fn a_launch_compiles_each_block_and_shared_size_once(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    gpu.create_kernel(describe(shader!("block"), "block"))?;
    let report = gpu.words(&[0; 2])?;
    for bytes in [40, 12, 40, 12] {
        let launch = Launch::new([2, 1, 2]).block([2, 3, 5]).shared_bytes(bytes);
        gpu.on(MAIN).launch("block", launch, (report,))?;
    }
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(report)?, [4 * 4 * 30, 10]);
    assert_eq!(gpu.device.calls(Call::Compile), 1 + 2);
    Ok(())
}

fn an_indirect_grid_is_read_between_its_two_writers(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (grid, word) = (gpu.words(&[0; 4])?, gpu.word()?);
    let (wanted, zeros) = (gpu.words(&[0, 1, 10, 1])?, gpu.words(&[0; 4])?);
    let mut count = gpu.counting(word, [0; 3])?;
    // SAFETY: the grid is 1 by 10 by 1 when the dispatch runs.
    unsafe { count.indirect(grid.buffer(), 4) };
    let (write, overwrite) =
        (gpu.summing([wanted, zeros, zeros, grid])?, gpu.summing([wanted, wanted, zeros, grid])?);
    gpu.device.take_submitted();
    [write, count, overwrite].iter().try_for_each(|step| gpu.on(MAIN).dispatch(step).map(drop))?;
    gpu.synchronize()?;
    let (sum, barrier) = (Recorded::Dispatch("sum"), Recorded::Barrier(Barrier::Device));
    assert_eq!(
        commands(&gpu.device)[..5],
        [sum, barrier, Recorded::Dispatch("count"), barrier, sum]
    );
    assert_eq!(gpu.get(word)?, 10);
    Ok(())
}

fn a_kernel_takes_a_uniform_buffer_a_second_set_and_gaps(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("uniform"), "uniform"))?;
    let (from, to) = (gpu.words(&[1, 2, 3, 4])?, gpu.words(&[0; 4])?);
    let mut dispatch = Dispatch::new(kernel, [1; 3]);
    dispatch.bind(5, to);
    gpu.refuses(Invalid, "binding 2 of set 1 is missing", |gpu| gpu.on(MAIN).dispatch(&dispatch));
    gpu.append(MAIN, from, 5)?;
    gpu.on(MAIN).dispatch(dispatch.bind((1, 2), from))?;
    gpu.append(MAIN, from, 6)?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(to)?, [15, 25, 35, 45]);
    Ok(())
}

fn a_binding_is_a_range_and_the_rest_is_untouched(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let offset = gpu.info().storage_alignment.max(4);
    let mut expected = vec![1; offset as usize / 4 + 7];
    let all = gpu.words(&expected)?;
    gpu.append(MAIN, all.buffer().slice(offset..offset + 20), 2)?;
    expected[offset as usize / 4..][..5].fill(12);
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(all)?, expected);
    Ok(())
}

fn bindings_and_constants_that_a_kernel_lacks_are_ignored(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (word, count) = (gpu.word()?, gpu.kernel(TestKernel::Count)?);
    let kernel = gpu.specialize(count, &Variant::new().constants(&[Constant::new(40, 1.5f32)]))?;
    gpu.on(MAIN).dispatch(Dispatch::new(kernel, [1; 3]).bind(9, word).bind(0, word).push(&1u32))?;
    assert_eq!(gpu.get(word)?, 1);
    Ok(())
}

fn a_variant_that_fails_to_compile_is_named_and_the_rest_completes(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open()?;
    let word = gpu.word()?;
    gpu.append(MAIN, word, 6)?;
    gpu.device.fail(Call::Compile, 0);
    let error = gpu.refuses(Compile, "kernel \"append\"", |gpu| in_base(gpu, 7));
    assert_eq!((error.code(), gpu.get(word)?), (Control::CODE, 6));
    multiply(&mut gpu, word, 7)?;
    assert_eq!(gpu.get(word)?, 42);
    Ok(())
}
