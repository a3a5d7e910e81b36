//! Any sequence of creations and frees gives resources that are aligned and apart, is refused only
//! for a cause, and gives all memory back. The backend judges each placement.
#![no_main]

mod surveyor;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use std::rc::Rc;
use surveyor::{Survey, Surveyor};
use tidegate_core::{Buffer, BufferDesc, Context, ErrorKind, Format, Image, ImageDesc, Limits};

enum Resource {
    Buffer(Buffer),
    Image(Image),
}

/// Sizes around every power of two up to `1 << most_bits`, where size classes meet.
fn size(input: &mut Unstructured<'_>, most_bits: u32) -> Result<u64> {
    let power = 1u64 << input.int_in_range(0..=most_bits)?;
    let eighths = power / 8 * input.int_in_range(0..=7)?;
    Ok((power + eighths).saturating_add_signed(input.arbitrary::<i8>()?.into()))
}

fn create(
    gpu: &mut Context<Surveyor>,
    survey: &Survey,
    input: &mut Unstructured<'_>,
) -> Result<Option<Resource>> {
    survey.alignment.set(1 << input.int_in_range(2..=16)?);
    survey.refused.set(false);
    let mut buffer = |desc: BufferDesc| gpu.create_buffer(desc).map(Resource::Buffer);
    let created = match input.int_in_range(0..=7)? {
        0 => buffer(BufferDesc::upload(size(input, 14)?)),
        1 => buffer(BufferDesc::device(size(input, 36)?)),
        2 => {
            let extent = [input.int_in_range(1..=200)?, input.int_in_range(1..=200)?];
            gpu.create_image(ImageDesc::new_2d(Format::Rgba8Unorm, extent)).map(Resource::Image)
        }
        _ => buffer(BufferDesc::device(size(input, 16)?)),
    };
    if let Err(error) = created {
        let (used, limits) = (gpu.current_use(), gpu.limits());
        let has_cause = match error.kind() {
            ErrorKind::OutOfMemory => survey.refused.get(),
            ErrorKind::Full => used.buffers == limits.buffers || used.blocks == limits.blocks,
            _ => false,
        };
        assert!(has_cause, "{error} with {used:?} of {limits:?}");
    }
    Ok(created.ok())
}

fn free(gpu: &mut Context<Surveyor>, resource: Resource) {
    match resource {
        Resource::Buffer(buffer) => gpu.free(buffer).unwrap(),
        Resource::Image(image) => gpu.free_image(image).unwrap(),
    }
}

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let mut limits = Limits::MICROCONTROLLER;
    limits.buffers = input.int_in_range(1..=64)?;
    limits.blocks = input.int_in_range(1..=32)?;
    limits.block_bytes = size(input, 22)?.max(16);
    let survey = Rc::new(Survey::default());
    let backend = Surveyor::new(survey.clone(), 1 << input.int_in_range(0..=8)?);
    let (mut gpu, mut live) = (Context::new(backend, limits).unwrap(), Vec::new());
    while !input.is_empty() {
        match input.int_in_range(0..=15)? {
            0 => {
                let before = survey.reserved_bytes();
                assert_eq!(gpu.trim(), before - survey.reserved_bytes());
                assert!(!survey.has_empty_block());
            }
            1 => survey.refuse_above.set(input.arbitrary::<bool>()?.then_some(size(input, 22)?)),
            2..=7 if !live.is_empty() => {
                free(&mut gpu, live.swap_remove(input.choose_index(live.len())?))
            }
            _ => live.extend(create(&mut gpu, &survey, input)?),
        }
        assert_eq!(survey.resources.get(), live.len());
        assert_eq!(gpu.memory_use().reserved_bytes, survey.reserved_bytes());
    }
    if live.len() % 2 == 0 {
        live.into_iter().for_each(|resource| free(&mut gpu, resource));
        gpu.trim();
        assert_eq!((gpu.memory_use().allocated_bytes, survey.reserved_bytes()), (0, 0));
    }
    drop(gpu);
    assert_eq!((survey.resources.get(), survey.reserved_bytes()), (0, 0));
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| run(&mut Unstructured::new(bytes)).unwrap());
