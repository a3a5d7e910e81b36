//! Ranges that kernels reach by address are ordered, set to zero and kept alive as bindings are.

use super::prelude::*;

cases! {
    a_pushed_address_reaches_its_range [DeviceAddresses],
    declared_ranges_get_barriers_only_where_they_conflict [DeviceAddresses],
    declared_ranges_order_streams_and_outlive_a_free [DeviceAddresses, Memory],
    stored_addresses_reach_more_ranges_than_a_kernel_can_bind [DeviceAddresses, Memory],
    lists_keep_addresses_and_updates_replace_them [DeviceAddresses, Memory],
    mapped_and_imported_memory_have_addresses [DeviceAddresses, Memory, HostImport],
    an_indirect_grid_follows_the_addresses [DeviceAddresses, IndirectDispatch, Memory],
    a_bad_address_is_refused [DeviceAddresses],
    addresses_need_their_feature [Spirv],
}

fn append_at(gpu: &mut Gpu<'_, impl Fixture>) -> Result<Kernel> {
    gpu.create_kernel(describe(shader!("append_at"), "append_at"))
}

/// The arguments that append a digit to one word, in place.
fn appending(word: impl Into<BufferSlice> + Copy, digit: u32) -> (u32, u32, Address, Address) {
    (1, digit, Address::read(word), Address::write(word))
}

fn a_pushed_address_reaches_its_range(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (kernel, words) = (append_at(&mut gpu)?, gpu.words(&[1, 2, 3, 4, 5, 6])?.buffer());
    let (from, to) = (Address::read(words.slice(4..12)), Address::write(words.slice(12..20)));
    let mut dispatch = Dispatch::new(kernel, [1; 3]);
    dispatch.push(&[2u32, 7]).push_address(16, from).push_address(8, from).push_address(16, to);
    gpu.on(MAIN).dispatch(&dispatch)?;
    gpu.on(MAIN).launch(kernel, [1; 3], appending(words.slice(20..24), 9))?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(words.slice(..24))?, [1, 2, 3, 27, 37, 69]);
    assert_eq!(gpu.address(words.slice(20..))?, gpu.address(words)? + 20);
    Ok(())
}

fn declared_ranges_get_barriers_only_where_they_conflict(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (kernel, words) = (append_at(&mut gpu)?, gpu.words(&[0; 2])?.buffer());
    let before = gpu.counters().barriers;
    for word in [words.slice(0..4), words.slice(4..8)] {
        for digit in 1..=3 {
            gpu.on(MAIN).launch(kernel, [1; 3], appending(word, digit))?;
        }
    }
    gpu.synchronize()?;
    assert_eq!(gpu.counters().barriers - before, 2);
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(words.slice(..8))?, [123; 2]);
    Ok(())
}

fn declared_ranges_order_streams_and_outlive_a_free(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (kernel, other) = (append_at(&mut gpu)?, gpu.stream()?);
    let (fresh, result) = (gpu.create_buffer(4)?, gpu.create_buffer(4)?);
    let gate = gpu.hold(other)?;
    gpu.on(other).launch(kernel, [1; 3], appending(fresh, 4))?;
    let arguments = (1u32, 2u32, Address::read(fresh), Address::write(result));
    gpu.on(MAIN).launch(kernel, [1; 3], arguments)?;
    gpu.free(fresh)?;
    let (third, successor) = (gpu.stream()?, gpu.create_buffer(4)?);
    gpu.on(third).fill(successor, 77)?;
    gpu.on(third).synchronize()?;
    gpu.open_gate(gate)?;
    assert_eq!((gpu.get(result)?, gpu.get(successor)?), (42, 77));
    Ok(())
}

/// Words that hold 0, 1, 2 and so on, each in a buffer of its own, and a table of their addresses.
fn scattered(gpu: &mut Gpu<'_, impl Fixture>, count: u32) -> Result<(Vec<Buffer>, Buffer)> {
    let words: Vec<_> = (0..count).map(|it| gpu.on(MAIN).upload(&[it])).collect::<Result<_>>()?;
    let table: Vec<_> = words.iter().map(|&word| gpu.address(word)).collect::<Result<_>>()?;
    Ok((words, gpu.on(MAIN).upload(&table)?))
}

fn stored_addresses_reach_more_ranges_than_a_kernel_can_bind(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let follow = gpu.create_kernel(describe(shader!("follow"), "follow"))?;
    let ((words, table), sum) = (scattered(&mut gpu, 100)?, gpu.create_buffer(4)?);
    let declared: Vec<_> = words.iter().copied().map(Address::write).collect();
    // More rounds than `Limits::wide_bindings` holds at once.
    for _ in 0..20 {
        let launch = Launch::new([1; 3]).declared(&declared);
        gpu.on(MAIN).launch(follow, launch, (table, Address::write(sum), 100u32))?;
    }
    assert_eq!((gpu.get(sum)?, gpu.get(words[99])?), (20 * 4950 + 190 * 100, 119));
    gpu.synchronize()?;
    assert_eq!(gpu.current_use().wide_bindings, 0);

    // Empty ranges count for nothing, which brings this one back within a row of the log.
    let mut few = vec![Address::write(words[0].slice(..0)); 40];
    few[33] = Address::write(words[0]);
    let launch = Launch::new([1; 3]).declared(&few);
    gpu.on(MAIN).launch(follow, launch, (table, Address::write(sum), 1u32))?;
    assert_eq!(gpu.get(words[0])?, 21);
    Ok(())
}

fn lists_keep_addresses_and_updates_replace_them(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let follow = gpu.create_kernel(describe(shader!("follow"), "follow"))?;
    let (kernel, (words, table)) = (append_at(&mut gpu)?, scattered(&mut gpu, 40)?);
    let [sum, other] = [gpu.create_buffer(4)?, gpu.create_buffer(4)?];
    let declared: Vec<_> = words.iter().copied().map(Address::write).collect();
    let (mut gathered, mut dispatch) = (CommandList::new(), Dispatch::new(follow, [1; 3]));
    dispatch.bind(0, table).push(&[0u32, 0, 40]).push_address(0, Address::write(sum));
    gathered.dispatch(dispatch.declare(declared[0]).declare_all(&declared[1..]))?;
    let list = gpu.create_list("addresses", |list| {
        list.operation(&gathered)?;
        list.launch(kernel, [1; 3], appending(sum, 1)).map(drop)
    })?;
    let gate = gpu.hold(MAIN)?;
    gpu.on(MAIN).replay(list)?;
    gpu.update_launch(list, 1, kernel, [1; 3], appending(other, 2))?;
    gpu.update_list(list, 0, dispatch.push_address(0, Address::write(other)))?;
    gpu.on(MAIN).replay(list)?;
    gpu.open_gate(gate)?;
    assert_eq!((gpu.get(sum)?, gpu.get(other)?), (7801, 8202));

    gpu.free(words[39])?;
    gpu.refuses(StaleHandle, "was freed", |gpu| gpu.on(MAIN).replay(list));
    gpu.destroy_list(list)?;
    gpu.synchronize()?;
    assert_eq!(gpu.current_use().wide_bindings, 0);
    Ok(())
}

fn mapped_and_imported_memory_have_addresses(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (kernel, memory) = (append_at(&mut gpu)?, gpu.importable(4));
    // SAFETY: the memory outlives the context, and nothing else uses it.
    let from = unsafe { gpu.import_raw(memory, false) }?.slice(..4);
    let to = gpu.create_buffer(BufferDesc::readback(4))?;
    gpu.refuses(Invalid, "read-only", |gpu| {
        gpu.on(MAIN).launch(kernel, [1; 3], appending(from, 1))
    });
    gpu.on(MAIN).launch(kernel, [1; 3], (1u32, 6u32, Address::read(from), Address::write(to)))?;
    assert_eq!(gpu.map_read(to, |words: &[u32]| words[0])?, 6);
    Ok(())
}

fn an_indirect_grid_follows_the_addresses(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (kernel, grid, word) = (append_at(&mut gpu)?, gpu.words(&[0, 1, 1])?, gpu.words(&[5])?);
    gpu.on(MAIN).launch(kernel, [1; 3], appending(grid, 1))?;
    let mut dispatch = Dispatch::new(kernel, [0; 3]);
    // SAFETY: the grid is one workgroup.
    unsafe { dispatch.indirect(grid.buffer(), 0) }.push(&[1u32, 3]);
    dispatch.push_address(8, Address::read(word)).push_address(16, Address::write(word));
    gpu.on(MAIN).dispatch(&dispatch)?;
    assert_eq!(gpu.get(word)?, 53);
    Ok(())
}

fn a_bad_address_is_refused(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (kernel, word, freed) = (append_at(&mut gpu)?, gpu.word()?, gpu.word()?);
    gpu.free(freed.buffer())?;
    let (good, stale) = (Address::write(word), Address::read(freed));
    let mut first = Dispatch::new(kernel, [1; 3]);
    first.push(&[1u32, 2]).push_address(8, good);
    let mut whole = first.clone();
    whole.push_address(16, good);
    let (far, many) = (Address::read(word.buffer().slice(..1 << 30)), vec![good; 255]);
    for (kind, text, dispatch) in [
        (
            StaleHandle,
            "at push offset 16 is of a buffer that was freed",
            first.clone().push_address(16, stale),
        ),
        (
            StaleHandle,
            "declared range 1 is of a buffer",
            whole.clone().declare(good).declare(stale),
        ),
        (Invalid, "the range reaches byte", first.clone().push_address(16, far)),
        (Invalid, "24 bytes of push constants, not 16", &mut first.clone()),
        (Invalid, "offset 20 is past 24 bytes", whole.clone().push_address(20, good)),
        (Invalid, "offset 14, not a multiple of 4", whole.clone().push_address(14, good)),
        (TooLarge, "batch_bindings is 256, but 257", whole.clone().declare_all(&many)),
    ] {
        gpu.refuses(kind, text, |gpu| gpu.on(MAIN).dispatch(dispatch));
    }
    gpu.refuses(StaleHandle, "buffer", |gpu| gpu.address(freed));
    gpu.goes_on()
}

fn addresses_need_their_feature(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_without(Feature::DeviceAddresses)?;
    let word = gpu.word()?;
    let mut dispatch = gpu.counting(word, [1; 3])?;
    dispatch.declare(Address::read(word));
    gpu.refuses(Unsupported, "DeviceAddresses", |gpu| gpu.on(MAIN).dispatch(&dispatch));
    gpu.refuses(Unsupported, "DeviceAddresses", |gpu| gpu.address(word));
    gpu.refuses(Unsupported, "DeviceAddresses", append_at);
    gpu.goes_on()
}
