//! The interpreter refuses or runs any module without a panic or a hang, writes only inside its
//! bindings, gives the same result twice, and agrees with its own plain form.
#![no_main]

use tidegate_core::{BindingKind, Spirv};
use tidegate_fuzz::{Dice, module};
use tidegate_interpreter::{
    Addressing, Binding, Contents, Encoding, FaultKind, Image, Launch, Liberties, Program, Region,
    Sampler, Settings, Slot, Target, Undefined,
};

const STEP_LIMIT: u64 = 20_000;
/// Each binding lies in a cell of its own, and leaves some of it unbound.
const CELL_BYTES: u64 = 1280;

/// The module's own bindings if the core can tell them, so that mutants get far.
fn layout(bytes: &[u8]) -> Option<Vec<(u16, u16, BindingKind)>> {
    // SAFETY: no kernel is made from it.
    let kernel = unsafe { Spirv::trusted(bytes) }.ok()?.reflect(0, &[]).ok()?;
    Some(kernel.bindings().iter().map(|it| (it.slot.set(), it.slot.binding(), it.kind)).collect())
}

fn bind(cell: u64, (set, binding, kind): (u16, u16, BindingKind), dice: &mut Dice) -> Binding {
    use BindingKind::{CombinedImageSampler, SampledImage, StorageImage};
    let image = match kind {
        StorageImage(image) | SampledImage(image) | CombinedImageSampler(image) => {
            let extent = if image.dimensions == 3 { [4, 3, 2] } else { [8, 5, 1] };
            let (channels, channel_bytes) = (dice.pick(&[1, 2, 4]), dice.pick(&[1, 2, 4]));
            let encoding =
                dice.pick(&[Encoding::Unorm, Encoding::Snorm, Encoding::Sint, Encoding::Float]);
            Some(Image { extent, channels, channel_bytes, encoding })
        }
        _ => None,
    };
    let addressing = [dice.pick(&[Addressing::Repeat, Addressing::ClampToEdge]); 3];
    let sampler =
        Sampler { linear: dice.below(2) == 0, addressing, unnormalized: dice.below(4) == 0 };
    let bytes = dice.pick(&[1024, 1024, 1024, 61, 4]);
    let start = cell * CELL_BYTES + 16;
    Binding {
        slot: Slot::Descriptor { set: set.into(), binding: binding.into(), element: 0 },
        region: 0,
        range: start..start + bytes,
        writable: dice.below(4) > 0,
        traced: dice.below(4) == 0,
        image,
        sampler: matches!(kind, CombinedImageSampler(_) | BindingKind::Sampler).then_some(sampler),
    }
}

/// `plain` is the same kernel without the fast paths.
fn check(program: &Program, plain: Option<&Program>, bindings: &[Binding], dice: &mut Dice) {
    let size = bindings.len() * CELL_BYTES as usize;
    // Small words make indices that are in bounds and loops that end.
    let bound = dice.pick(&[4, 64, usize::MAX]);
    let before: Vec<u8> =
        (0..size / 4 + 32).flat_map(|_| (dice.below(bound) as u32).to_le_bytes()).collect();
    let (before, push) = before.split_at(size);
    let settings = Settings { checks: dice.below(4) > 0, step_limit: STEP_LIMIT, threads: 1 };
    let groups = dice.pick(&[[1, 1, 1], [2, 1, 1], [1, 3, 1]]);
    let launch = Launch { push, seed: dice.0, settings, ..Launch::new(groups, bindings) };
    let unwritten = bindings.get(dice.below(8)).map(|it| it.range.start + 2..it.range.end);
    let run = |program: &Program, settings| {
        let (mut bytes, mut undefined) = (before.to_vec(), Undefined::default());
        undefined.mark_unwritten(unwritten.clone().unwrap_or_default());
        let mut regions = [Region { bytes: Contents::Writable(&mut bytes), position: 0 }];
        let outcome = program.run(&Launch { settings, ..launch }, &mut regions, &mut undefined);
        let stored_undefined = !undefined.stored_in(0..size as u64).is_empty();
        (bytes, outcome, stored_undefined)
    };
    let (mut first, second) =
        (run(program, settings), run(program, Settings { threads: 2, ..settings }));
    assert!(first.0 == second.0);
    assert_eq!(format!("{:?}", first.1), format!("{:?}", second.1));
    let ended = first.1.faults.iter().all(|fault| fault.kind != FaultKind::StepLimit);
    if let Some(plain) = plain.filter(|_| ended) {
        let (bytes, outcome, stored_undefined) =
            run(plain, Settings { checks: true, step_limit: 10 * STEP_LIMIT, threads: 1 });
        if outcome.faults.is_empty() && !stored_undefined {
            assert!(bytes == first.0, "the fast paths changed a value");
            assert_eq!(first.1.faults, []);
        } else if settings.checks
            && !stored_undefined
            && outcome.faults.iter().all(|fault| fault.kind == FaultKind::DataRace)
        {
            assert_ne!(first.1.faults, [], "the fast paths hid {:?}", outcome.faults);
        }
    }
    for Binding { range, .. } in bindings {
        let range = range.start as usize..range.end as usize;
        first.0[range.clone()].copy_from_slice(&before[range]);
    }
    assert!(first.0 == before, "it wrote outside its bindings");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words = module::words(bytes);
    let dice = &mut module::choices(&words);
    let given: Vec<_> = module::constants(dice).iter().map(|&(id, it)| (id, it.into())).collect();
    let mut taken = || dice.below(3) == 0;
    let liberties = Liberties {
        shuffled_lanes: taken(),
        relaxed_in_16_bits: taken(),
        flushed_subnormals: taken(),
        fused_multiply_add: taken(),
        imprecise_functions: taken(),
        always_interleaved: taken(),
        unfair_workgroups: taken(),
    };
    let target = Target { liberties, ..Target::new(dice.pick(&[1, 4, 8, 32, 128])) };
    match Program::load(&words, "main", &given, target) {
        Ok(program) => {
            let guess = || (0..4).map(|binding| (0, binding, BindingKind::StorageBuffer)).collect();
            let slots = (0..).zip(layout(bytes).unwrap_or_else(guess));
            let bindings: Vec<_> = slots.map(|(cell, slot)| bind(cell, slot, dice)).collect();
            // With atomics the schedule decides, and fusing depends on what the decoder can see.
            let is_comparable = !liberties.fused_multiply_add && !module::has_atomics(&words);
            let plain = Program::load(&words, "main", &given, Target { plain: true, ..target });
            check(&program, plain.as_ref().ok().filter(|_| is_comparable), &bindings, dice);
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});

libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    module::mutate(input, size, max_size, seed)
});
