//! Images: their formats, the four directions of copying, storage and sampling.

use super::prelude::*;

cases! {
    every_supported_format_starts_as_zero_and_keeps_its_texels [Memory, Images],
    boxes_are_copied_in_every_direction [Memory, Images],
    a_kernel_loads_and_stores_2d_and_3d_images [Memory, Images, Spirv],
    each_sampler_filters_and_addresses_as_named [Memory, Images, Spirv],
    an_image_freed_in_use_is_released_on_a_stream_that_is_never_idle [Memory, Images],
    an_extent_past_the_limit_is_refused_by_name [Memory, Images],
    a_bad_image_copy_is_refused [Memory, Images],
    an_image_of_the_wrong_shape_or_format_is_not_bound [Memory, Images, Spirv],
}

fn texels<F: Fixture>(gpu: &mut Gpu<F>, image: Image) -> Result<Vec<u8>> {
    let mut texels = vec![0xee; gpu.image_desc(image)?.packed_bytes() as usize];
    gpu.on(MAIN).read_image(image, &mut texels).map(|()| texels)
}

fn every_supported_format_starts_as_zero_and_keeps_its_texels(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    assert!(gpu.format_support(Format::Rgba8Unorm).sampled, "every device samples this one");
    for (seed, &format) in (0..).zip(Format::ALL) {
        for desc in [ImageDesc::new_2d(format, [5, 3]), ImageDesc::new_3d(format, [3, 2, 3])] {
            if gpu.format_support(format) == FormatSupport::default() {
                gpu.refuses(Unsupported, format.name(), |gpu| gpu.create_image(desc));
                continue;
            }
            let (image, data) =
                (gpu.create_image(desc)?, noise(seed, desc.packed_bytes() as usize));
            assert_eq!(texels(&mut gpu, image)?, vec![0; data.len()], "{desc:?}");
            gpu.on(MAIN).write_image(image, &data)?;
            assert_eq!(texels(&mut gpu, image)?, data, "{desc:?}");
            gpu.free_image(image)?;
        }
    }
    Ok(())
}

/// The position of each byte of a box among an image's packed texels.
fn bytes_of_box(desc: ImageDesc, origin: [u32; 3], extent: [u32; 3]) -> Vec<usize> {
    let ([width, height, _], texel) = (desc.extent(), desc.format().texel_bytes());
    let span = |axis: usize| origin[axis]..origin[axis] + extent[axis];
    let rows = span(2).flat_map(|z| span(1).map(move |y| (z * height + y) * width + origin[0]));
    rows.flat_map(|start| start * texel..(start + extent[0]) * texel)
        .map(|at| at as usize)
        .collect()
}

fn boxes_are_copied_in_every_direction(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    for (desc, extent, origins) in [
        (ImageDesc::new_2d(Format::R8Unorm, [9, 7]), [3, 2, 1], [[1, 2, 0], [5, 4, 0]]),
        (ImageDesc::new_2d(Format::Rgba16Float, [4, 6]), [2, 3, 1], [[2, 0, 0], [1, 3, 0]]),
        (ImageDesc::new_3d(Format::Rgba32Uint, [4, 3, 5]), [2, 2, 2], [[1, 0, 3], [2, 1, 0]]),
    ] {
        let boxes = origins.map(|origin| bytes_of_box(desc, origin, extent));
        let (first, second) = (gpu.create_image(desc)?, gpu.create_image(desc)?);
        let data = noise(5, 16 + boxes[0].len());
        let (from, to) = (gpu.on(MAIN).upload(&data)?, gpu.create_buffer(32 + data.len() as u64)?);
        let (streams, source) = ([MAIN, gpu.stream()?], first.slice(origins[0], extent));
        let copies = [
            Transfer::copy_to_image(from.slice(16..), source),
            Transfer::copy_image(source, second, origins[1]),
            Transfer::copy_image(source, first, origins[1]),
            Transfer::copy_from_image(second.slice(origins[1], extent), to.slice(32..)),
            Transfer::copy_to_image(from.slice(..0), first.slice([0; 3], [2, 0, 1])),
        ];
        for (copy, stream) in copies.into_iter().zip(streams.into_iter().cycle()) {
            gpu.on(stream).transfer(copy)?;
        }
        let mut expected = vec![0; desc.packed_bytes() as usize];
        for (image, written) in [(second, &boxes[1]), (first, &boxes[0])] {
            written.iter().zip(&data[16..]).for_each(|(&at, &byte)| expected[at] = byte);
            assert_eq!(texels(&mut gpu, image)?, expected, "{desc:?}");
        }
        assert_eq!(gpu.bytes(to)?, [&[0; 32], &data[16..], &[0; 16]].concat(), "{desc:?}");
    }
    Ok(())
}

const PLANE: ImageDesc = ImageDesc::new_2d(Format::R32Uint, [3, 2]);
const VOLUME: ImageDesc = ImageDesc::new_3d(Format::R32Uint, [3, 2, 2]);

fn a_kernel_loads_and_stores_2d_and_3d_images(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("stack"), "stack"))?;
    let (plane, volume) = (gpu.create_image(PLANE)?, gpu.create_image(VOLUME)?);
    let mut stack = Dispatch::new(kernel, VOLUME.extent());
    stack.bind(0, plane).bind(1, volume);
    let list = gpu.create_list("stack", |list| list.dispatch(&stack).map(drop))?;
    let (mut on, mut out) = (gpu.on(MAIN), [0u32; 12]);
    on.write_image(plane, &[1u32, 2, 3, 4, 5, 6])?;
    on.replay(list)?;
    on.write_image(plane.slice([1, 1, 0], [1; 3]), &[100u32])?;
    on.dispatch(&stack)?;
    on.read_image(volume, &mut out)?;
    assert_eq!(out, [2, 4, 6, 8, 105, 12, 4, 8, 12, 16, 210, 24]);
    Ok(())
}

fn each_sampler_filters_and_addresses_as_named(rig: &Rig<impl Fixture>) -> Checked {
    use Addressing::{ClampToEdge, ClampToZero, MirroredRepeat, Repeat};
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("sample"), "sample"))?;
    let image = gpu.create_image(ImageDesc::new_2d(Format::Rgba8Unorm, [4, 1]))?;
    gpu.on(MAIN).write_image(image, &[40u8, 80, 160, 240].map(|red| [red, 0, 0, 0]))?;
    let reds = gpu.create_buffer(8)?;
    for (filter, addressing, x, expected) in [
        (Filter::Nearest, ClampToEdge, 0.45f32, 80.0),
        (Filter::Linear, ClampToEdge, 0.5, 120.0),
        (Filter::Nearest, ClampToEdge, 1.375, 240.0),
        (Filter::Nearest, ClampToZero, 1.375, 0.0),
        (Filter::Nearest, Repeat, 1.375, 80.0),
        (Filter::Nearest, MirroredRepeat, 1.375, 160.0),
        (Filter::Linear, Repeat, 1.0, 140.0),
    ] {
        let (sampler, mut sample) =
            (Sampler::new(filter, addressing), Dispatch::new(kernel, [1; 3]));
        sample.bind(0, (image, sampler)).bind(1, image).bind(2, sampler).bind(3, reds).push(&x);
        gpu.on(MAIN).dispatch(&sample)?;
        for red in gpu.on(MAIN).read_vec::<f32>(reds)? {
            assert!((red * 255.0 - expected).abs() <= 1.5, "{sampler:?} at {x}: {}", red * 255.0);
        }
    }
    Ok(())
}

fn an_image_freed_in_use_is_released_on_a_stream_that_is_never_idle(
    rig: &Rig<impl Fixture>,
) -> Checked {
    let mut gpu = rig.open()?;
    let (image, stream, out) = (gpu.create_image(PLANE)?, gpu.stream()?, gpu.create_buffer(24)?);
    gpu.device.pause();
    gpu.on(stream).write_image(image, &[7u32; 6])?;
    let copied = gpu.on(stream).transfer(Transfer::copy_from_image(image, out))?;
    gpu.hold(stream)?;
    gpu.free_image(image)?;
    failure(gpu.wait_timeout(copied, BRIEFLY), Timeout);
    gpu.refuses(StaleHandle, "image", |gpu| gpu.free_image(image));
    assert_eq!(gpu.device.live().images, 1);
    gpu.device.resume();
    gpu.wait(copied)?;
    assert_eq!((gpu.device.live().images, gpu.on(MAIN).read_vec::<u32>(out)?), (0, vec![7; 6]));
    Ok(())
}

fn an_extent_past_the_limit_is_refused_by_name(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let info = gpu.info();
    let flat: fn(u32) -> _ = |texels| ImageDesc::new_2d(Format::Rgba8Unorm, [texels, 1]);
    let deep: fn(u32) -> _ = |texels| ImageDesc::new_3d(Format::Rgba8Unorm, [1, 1, texels]);
    for (shape, name, limit) in [(flat, "2d", info.max_extent_2d), (deep, "3d", info.max_extent_3d)]
    {
        gpu.refuses(Invalid, "extent of 0", |gpu| gpu.create_image(shape(0)));
        let text = format!("max_extent_{name} is {limit}, but {}", limit + 1);
        gpu.refuses(TooLarge, &text, |gpu| gpu.create_image(shape(limit + 1)));
        let image = gpu.create_image(shape(limit))?;
        assert_eq!(texels(&mut gpu, image)?, vec![0; 4 * limit as usize]);
    }
    Ok(())
}

fn a_bad_image_copy_is_refused(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let (plane, volume) = (gpu.create_image(PLANE)?, gpu.create_image(VOLUME)?);
    let (buffer, pair) = (gpu.create_buffer(28)?, plane.slice([0; 3], [2, 1, 1]));
    for (copy, text) in [
        (Transfer::copy_image(pair, plane, [2, 1, 0]), "reaches 4 on axis x of an image of 3"),
        (Transfer::copy_image(pair, plane, [0, u32::MAX, 0]), "4294967296 on axis y"),
        (Transfer::copy_image(pair, plane, [1, 0, 0]), "overlap"),
        (Transfer::copy_image(pair, volume, [0; 3]), "2-D image in format R32Uint"),
        (Transfer::copy_to_image(buffer.slice(2..), plane), "offset 2, not a multiple of 4"),
        (Transfer::copy_from_image(volume, buffer), "byte 48 of a buffer of 28"),
    ] {
        gpu.refuses(Invalid, text, |gpu| gpu.on(MAIN).transfer(copy));
    }
    gpu.refuses(Invalid, "24 bytes of texels, not 4", |gpu| {
        gpu.on(MAIN).write_image(plane, &[1u32])
    });
    assert_eq!(texels(&mut gpu, plane)?, [0; 24]);
    Ok(())
}

fn an_image_of_the_wrong_shape_or_format_is_not_bound(rig: &Rig<impl Fixture>) -> Checked {
    let mut gpu = rig.open()?;
    let kernel = gpu.create_kernel(describe(shader!("stack"), "stack"))?;
    let (volume, buffer) = (gpu.create_image(VOLUME)?, gpu.create_buffer(24)?);
    let floats = gpu.create_image(ImageDesc::new_2d(Format::R32Float, [3, 2]))?;
    for (plane, text) in [
        (Binding::from(volume), "binding 0 is a 2-D image, not a 3-D one"),
        (floats.into(), "binding 0 needs format R32Uint"),
        (buffer.into(), "binding 0 needs an image"),
    ] {
        let mut stack = Dispatch::new(kernel, [1; 3]);
        gpu.refuses(Invalid, text, |gpu| {
            gpu.on(MAIN).dispatch(stack.bind(0, plane).bind(1, volume))
        });
    }
    gpu.goes_on()
}
