//! Arrays of descriptors, of fixed length and open.

use super::prelude::*;

cases! {
    an_open_array_takes_any_number_of_elements [DescriptorArrays, RuntimeDescriptorArrays, StorageBufferArrayNonUniformIndexing, Memory],
    elements_are_ordered_one_by_one [DescriptorArrays, RuntimeDescriptorArrays, StorageBufferArrayNonUniformIndexing, Memory],
    wide_dispatches_wait_for_room_or_name_their_limit [DescriptorArrays, RuntimeDescriptorArrays, StorageBufferArrayNonUniformIndexing, Memory],
    a_wrong_array_is_refused [DescriptorArrays, RuntimeDescriptorArrays, StorageBufferArrayNonUniformIndexing, Memory],
    arrays_hold_images_samplers_texels_and_uniforms [DescriptorArrays, RuntimeDescriptorArrays, TexelBuffers, StorageImageArrayNonUniformIndexing, SampledImageArrayNonUniformIndexing, UniformTexelBufferArrayNonUniformIndexing, UniformBufferArrayNonUniformIndexing, Memory],
    a_native_kernel_takes_no_array [NativeKernels],
}

/// The kernel that appends 1, 2, 3, 1 and so on to the elements of an array, and what it binds.
struct Elements {
    kernel: Kernel,
    digits: Vec<Buffer>,
    words: Vec<Buffer>,
    count: Buffer,
}

impl Elements {
    fn desc() -> KernelDesc<'static> {
        describe(shader!("elements"), "elements")
    }

    fn new(gpu: &mut Gpu<'_, impl Fixture>, len: u32) -> Checked<Self> {
        require(gpu.info().max_storage_buffers >= len + 4, "so many storage buffers")?;
        let digits = (1..=3u32).map(|it| gpu.on(MAIN).upload(&[it])).collect::<Result<_>>()?;
        let words = (0..len).map(|_| gpu.create_buffer(4)).collect::<Result<_>>()?;
        let (kernel, count) = (gpu.create_kernel(Self::desc())?, gpu.on(MAIN).upload(&[len])?);
        Ok(Self { kernel, digits, words, count })
    }

    fn dispatch(&self) -> Dispatch<'_> {
        let mut dispatch = Dispatch::new(self.kernel, [1; 3]);
        dispatch.bind_array(0, &self.digits).bind_array(1, &self.words).bind(2, self.count);
        dispatch
    }
}

fn an_open_array_takes_any_number_of_elements(rig: &Rig<impl Fixture>) -> Checked {
    for len in [1, 4, 200] {
        let mut gpu = rig.open()?;
        let it = Elements::new(&mut gpu, len)?;
        gpu.on(MAIN).dispatch(&it.dispatch())?;
        gpu.on(MAIN).launch(it.kernel, [1; 3], (&it.digits[..], &it.words[..], it.count))?;
        let mut gathered = CommandList::new();
        gathered.dispatch(&it.dispatch())?;
        let list = gpu.create_list("array", |list| list.operation(&gathered).map(drop))?;
        for _ in 0..3 {
            gpu.on(MAIN).replay(list)?;
        }
        for (at, &word) in (0..).zip(&it.words) {
            assert_eq!(gpu.get(word)?, (at % 3 + 1) * 11_111, "element {at} of {len}");
        }
    }
    Ok(())
}

fn elements_are_ordered_one_by_one(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (it, other) = (Elements::new(&mut gpu, 20)?, gpu.stream()?);
    let apart = gpu.word()?;
    let gate = gpu.hold(other)?;
    gpu.on(other).dispatch(&it.dispatch())?;
    gpu.append(MAIN, apart, 5)?;
    assert_eq!(gpu.get(apart)?, 5);
    gpu.append(MAIN, it.words[19], 7)?;
    gpu.free(it.digits[1])?;
    gpu.open_gate(gate)?;
    assert_eq!(gpu.get(it.words[19])?, 27);
    Ok(())
}

fn wide_dispatches_wait_for_room_or_name_their_limit(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open_with(limits(|limits| limits.wide_bindings = 64))?;
    let it = Elements::new(&mut gpu, 20)?;
    for _ in 0..5 {
        gpu.on(MAIN).dispatch(&it.dispatch())?;
    }
    assert_eq!((gpu.get(it.words[19])?, gpu.peak_use().wide_bindings), (22_222, 64));
    gpu.synchronize()?;

    let twice = |list: &mut Recorder<'_>| {
        list.dispatch(&it.dispatch())?;
        list.dispatch(&it.dispatch()).map(drop)
    };
    let list = gpu.create_list("twice", twice)?;
    let dispatch = |gpu: &mut Gpu<'_, _>| gpu.on(MAIN).dispatch(&it.dispatch());
    gpu.refuses(Full, "Limits::wide_bindings", dispatch);
    gpu.destroy_list(list)?;

    let gate = gpu.hold(MAIN)?;
    dispatch(&mut gpu)?;
    dispatch(&mut gpu)?;
    assert!(failure(dispatch(&mut gpu), Stalled).to_string().contains("Limits::wide_bindings"));
    gpu.open_gate(gate)?;
    dispatch(&mut gpu)?;
    assert_eq!(gpu.get(it.words[0])?, 11_111_111);
    Ok(())
}

fn a_wrong_array_is_refused(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (it, freed) = (Elements::new(&mut gpu, 4)?, gpu.create_buffer(4)?);
    gpu.free(freed)?;
    let (stale, mixed) = ([it.words[0], it.words[1], freed], [Binding::from(Sampler::LINEAR)]);
    let short = gpu.create_kernel(Elements::desc().array_lengths(&[(1.into(), 3)]))?;
    let mut in_short = Dispatch::new(short, [1; 3]);
    in_short.bind_array(0, &it.digits).bind_array(1, &it.words).bind(2, it.count);
    for (kind, text, dispatch) in [
        (
            Invalid,
            "binding 0 lacks element 2 of its 3",
            it.dispatch().bind_array(0, &it.digits[..2]),
        ),
        (Invalid, "binding 0 lacks element 1 of its 3", it.dispatch().bind(0, it.count)),
        (Invalid, "binding 0 has 3 elements, not 4", it.dispatch().bind_array(0, &it.words)),
        (Invalid, "binding 1 lacks element 0", it.dispatch().bind_array(1, &it.words[..0])),
        (Invalid, "binding 2 is not an array", it.dispatch().bind_array(2, &it.words)),
        (Invalid, "binding 1 needs a buffer", it.dispatch().bind_array(1, &mixed)),
        (StaleHandle, "element 2 of binding 1 was freed", it.dispatch().bind_array(1, &stale)),
        (TooLarge, "binding 1 has room for 3 elements, not 4", &mut in_short),
    ] {
        gpu.refuses(kind, text, |gpu| gpu.on(MAIN).dispatch(dispatch));
    }
    let two = [Constant::new(0, 2)];
    let variant = Variant::new().constants(&two);
    gpu.refuses(Invalid, "cannot resize an array", |gpu| gpu.specialize(it.kernel, &variant));
    let longest = [(1.into(), u16::MAX)];
    gpu.refuses(TooLarge, "longest", |gpu| {
        gpu.create_kernel(Elements::desc().array_lengths(&longest))
    });
    gpu.goes_on()
}

fn arrays_hold_images_samplers_texels_and_uniforms(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("planes"), "planes"))?;
    let desc = ImageDesc::new_2d(Format::R32Uint, [1, 1]);
    let (mut planes, mut sampled, mut fetched, mut terms) = (vec![], vec![], vec![], vec![]);
    for digit in [1u32, 2] {
        let source = gpu.create_image(desc)?;
        gpu.on(MAIN).write_image(source, &[100 * digit])?;
        planes.push(gpu.create_image(desc)?);
        sampled.push(Binding::from((source, Sampler::NEAREST)));
        fetched.push(Binding::from((gpu.words(&[10 * digit])?, Format::R32Uint)));
        terms.push(gpu.words(&[digit, 0, 0, 0])?);
    }
    gpu.on(MAIN).launch(kernel, [1; 3], (&planes[..], &sampled[..], &fetched[..], &terms[..]))?;
    for (plane, expected) in planes.into_iter().zip([111, 222]) {
        let mut texel = [0u32];
        gpu.on(MAIN).read_image(plane, &mut texel)?;
        assert_eq!(texel, [expected]);
    }
    Ok(())
}

fn a_native_kernel_takes_no_array(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let bindings = [BindingLayout::storage(0, Access::Write).array_of(ArrayLength::Exactly(2))];
    let desc = NativeKernel::new("append", &bindings);
    gpu.refuses(Unsupported, "arrays", |gpu| gpu.create_native_kernel(desc));
    gpu.goes_on()
}
