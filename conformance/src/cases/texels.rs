//! Texel buffers, 1-D images and images with layers.

use super::prelude::*;

cases! {
    a_texel_buffer_is_a_range_in_a_format [TexelBuffers, Memory],
    a_wrong_texel_buffer_is_refused [TexelBuffers, Memory],
    kernels_see_lines_and_layers [Images1d, ArrayedImages, Memory],
    regions_choose_layers [Images1d, ArrayedImages, Memory],
    wrong_layers_are_refused [Images1d, ArrayedImages, Memory],
}

const WORDS: Format = Format::R32Uint;

fn a_texel_buffer_is_a_range_in_a_format(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("texels"), "texels"))?;
    let start = u64::from(gpu.info().texel_alignment.max(4));
    let (source, sums) = (gpu.create_buffer(start + 12)?, gpu.create_buffer(12)?);
    let source = source.slice(start..start + 8);
    gpu.on(MAIN).write(source, &[1u8, 2, 3, 4, 10, 20, 30, 40])?;
    let list = gpu.create_list("texels", |list| {
        list.launch(kernel, [1; 3], (Binding::from((source, Format::Rgba8Uint)), sums)).map(drop)
    })?;
    gpu.on(MAIN).replay(list)?;
    gpu.on(MAIN).replay(list)?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(sums)?, [20, 200, 0]);
    // With one channel, a fetch gives an alpha of 1.
    let mut dispatch = Dispatch::new(kernel, [1; 3]);
    gpu.on(MAIN).dispatch(dispatch.bind(0, (source, Format::R8Uint)).bind(1, (sums, WORDS)))?;
    assert_eq!(gpu.on(MAIN).read_vec::<u32>(sums)?, [22, 203, 4]);
    Ok(())
}

fn a_wrong_texel_buffer_is_refused(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("texels"), "texels"))?;
    let (source, sums) = (gpu.create_buffer(1024)?, gpu.create_buffer(16)?);
    let mut good = Dispatch::new(kernel, [1; 3]);
    good.bind(0, (source, WORDS)).bind(1, sums);
    for (text, dispatch) in [
        ("binding 0 needs a format", good.clone().bind(0, source)),
        ("another type of number", good.clone().bind(0, (source, Format::R32Float))),
        ("binding 1 needs format R32Uint", good.clone().bind(1, (sums, Format::R8Uint))),
        ("6 bytes, not whole texels of 4", good.clone().bind(1, sums.slice(..6))),
        ("needs a buffer of texels", good.clone().bind(1, Sampler::NEAREST)),
    ] {
        gpu.refuses(Invalid, text, |gpu| gpu.on(MAIN).dispatch(dispatch));
    }
    if gpu.info().texel_alignment > 1 {
        good.bind(0, (source.slice(1..5), WORDS));
        gpu.refuses(Invalid, "at offset 1, not a multiple", |gpu| gpu.on(MAIN).dispatch(&good));
    }
    gpu.goes_on()
}

fn filled(gpu: &mut Gpu<'_, impl Fixture>, desc: ImageDesc, texels: &[u32]) -> Result<Image> {
    let image = gpu.create_image(desc)?;
    gpu.on(MAIN).write_image(image, texels).map(|_| image)
}

fn texels<const N: usize>(
    gpu: &mut Gpu<'_, impl Fixture>,
    from: impl Into<ImageSlice>,
) -> Result<[u32; N]> {
    let mut texels = [0; N];
    gpu.on(MAIN).read_image(from, &mut texels).map(|()| texels)
}

fn kernels_see_lines_and_layers(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("layers"), "layers"))?;
    let line = filled(&mut gpu, ImageDesc::new_1d(WORDS, 2), &[1000, 2000])?;
    let lines = filled(&mut gpu, ImageDesc::new_1d(WORDS, 2).layers(2), &[100, 200, 300, 400])?;
    let sampled = filled(&mut gpu, ImageDesc::new_2d(WORDS, [1, 1]).layers(2), &[10, 20])?;
    let result = gpu.create_image(ImageDesc::new_2d(WORDS, [2, 2]).layers(3))?;
    let sampled = Binding::from((sampled, Sampler::NEAREST));
    gpu.on(MAIN).launch(kernel, [2; 3], (line, lines, sampled, result))?;
    let expected = [1110, 2210, 1113, 2213, 1320, 2420, 1323, 2423, 0, 0, 0, 0];
    assert_eq!(texels(&mut gpu, result)?, expected);
    Ok(())
}

fn regions_choose_layers(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    for (desc, layer) in [
        (ImageDesc::new_1d(WORDS, 2).layers(3), [0, 1, 0]),
        (ImageDesc::new_2d(WORDS, [2, 1]).layers(3), [0, 0, 1]),
    ] {
        let (from, to) = (filled(&mut gpu, desc, &[1, 2, 3, 4, 5, 6])?, gpu.create_image(desc)?);
        let ([_, y, z], last) = (layer, layer.map(|axis| 2 * axis));
        // The second texel of the last two layers.
        let column = from.slice([1, y, z], [1, 1 + y, 1 + z]);
        assert_eq!(texels(&mut gpu, column)?, [4, 6]);
        gpu.on(MAIN).transfer(Transfer::copy_image(column, to, [0; 3]))?;
        gpu.on(MAIN).write_image(to.slice(last, [2, 1, 1]), &[7u32, 8])?;
        assert_eq!(texels(&mut gpu, to)?, [4, 0, 6, 0, 7, 8]);
    }
    Ok(())
}

fn wrong_layers_are_refused(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (info, line) = (gpu.info(), ImageDesc::new_1d(WORDS, 2));
    for (kind, text, desc) in [
        (Invalid, "3-D image cannot have layers", ImageDesc::new_3d(WORDS, [2; 3]).layers(2)),
        (Invalid, "extent of 0", line.layers(0)),
        (TooLarge, "max_layers", line.layers(info.max_layers + 1)),
        (TooLarge, "max_extent_1d", ImageDesc::new_1d(WORDS, info.max_extent_1d + 1)),
    ] {
        gpu.refuses(kind, text, |gpu| gpu.create_image(desc));
    }
    let (plain, layered) = (gpu.create_image(line)?, gpu.create_image(line.layers(1))?);
    let copy = Transfer::copy_image(plain, layered, [0; 3]);
    gpu.refuses(Invalid, "only one of the two images has layers", |gpu| {
        gpu.on(MAIN).transfer(copy)
    });
    let kernel = gpu.create_kernel(describe(shader!("layers"), "layers"))?;
    for (text, first, second) in [
        ("0 needs an image without layers", layered, layered),
        ("1 needs an image with layers", plain, plain),
    ] {
        let mut dispatch = Dispatch::new(kernel, [1; 3]);
        dispatch.bind(0, first).bind(1, second);
        gpu.refuses(Invalid, text, |gpu| gpu.on(MAIN).dispatch(&dispatch));
    }
    gpu.goes_on()
}
