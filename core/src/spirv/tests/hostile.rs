//! Damaged modules, and modules built to take long.

use super::builder::Builder;
use super::*;
use crate::error::ErrorKind;
use crate::info::DeviceInfo;
use spirv::Op;
use std::vec::Vec;

impl Builder {
    /// Adds a shared variable of type `ty`, which the last of a chain of calls loads.
    fn reflect_shared(mut self, ty: u32, calls: u32) -> Result<u64> {
        self.add(Op::TypePointer, &[3, 4, ty]);
        self.add(Op::Variable, &[3, 4, 4]);
        for depth in 0..=calls {
            self.add(Op::Function, &[0, if depth == 0 { 1 } else { 1_000_000 - depth }, 0, 0]);
            if depth < calls {
                self.add(Op::FunctionCall, &[0, 0, 999_999 - depth]);
            } else {
                self.add(Op::Load, &[ty, 5, 4]);
                self.add(Op::FunctionCall, &[0, 0, 1]);
            }
            self.add(Op::FunctionEnd, &[]);
        }
        reflect(bytemuck::cast_slice(&self.0), &[]).map(|kernel| kernel.shared_bytes())
    }
}

#[test]
fn recursive_and_very_long_call_chains_end() {
    for calls in [0, 1023, 1024, 5000] {
        assert_eq!(Builder::new().reflect_shared(2, calls), Ok(4));
    }
}

#[test]
fn a_type_that_holds_itself_is_refused() {
    let mut module = Builder::new();
    module.add(Op::TypeStruct, &[10, 10]);
    assert_eq!(module.reflect_shared(10, 0).unwrap_err().allowed(), 64);
}

#[test]
fn a_type_that_doubles_at_every_level_is_refused() {
    let mut module = Builder::new();
    module.add(Op::TypeStruct, &[10, 2]);
    (11..70).for_each(|id| module.add(Op::TypeStruct, &[id, id - 1, id - 1]));
    assert!(refusal(module.reflect_shared(69, 0)).ends_with("over 16777216 steps to read"));
}

#[test]
fn a_flood_of_atomics_whose_pointer_is_far_to_seek_is_refused() {
    let mut module = Builder::new();
    module.add(Op::TypePointer, &[3, 4, 2]);
    module.add(Op::Function, &[0, 1, 0, 0]);
    (0..10_000).for_each(|_| module.add(Op::Nop, &[]));
    module.add(Op::AccessChain, &[3, 4]);
    (0..10_000).for_each(|_| module.add(Op::AtomicStore, &[4]));
    module.add(Op::FunctionEnd, &[]);
    let kernel = reflect(bytemuck::cast_slice(&module.0), &[]).unwrap();
    assert_eq!(kernel.check(&capable()).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn a_size_that_overflows_saturates() {
    let mut module = Builder::new();
    module.add(Op::Constant, &[2, 9, 1 << 31]);
    [(10, 2), (11, 10), (12, 11)]
        .iter()
        .for_each(|&(id, of)| module.add(Op::TypeArray, &[id, of, 9]));
    assert_eq!(module.reflect_shared(12, 0), Ok(u64::MAX));
}

#[test]
fn a_module_past_the_size_limit_is_refused_unread() {
    let bytes = std::vec![0; Spirv::MAX_BYTES as usize + 4];
    assert_eq!(Spirv::from_bytes(&bytes).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn a_flood_of_declarations_is_refused_before_its_end_is_read() {
    let mut module = Builder::new();
    (3..1 << 20).for_each(|_| module.add(Op::Nop, &[]));
    assert!(Spirv::from_bytes(bytemuck::cast_slice(&module.0)).is_ok());
    module.add(Op::Nop, &[]);
    module.0.push(0);
    let error = Spirv::from_bytes(bytemuck::cast_slice(&module.0)).unwrap_err();
    assert_eq!((error.kind(), error.allowed()), (ErrorKind::TooLarge, 1 << 20));
}

#[test]
fn every_truncation_is_an_error() {
    for end in 0..TILES[1].len() {
        let message = refusal(reflect(&TILES[1][..end], &[]));
        assert!(end < 100 || message.contains("truncated"), "{end}: {message}");
    }
}

#[test]
fn seeded_mutations_never_panic() {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 32) as usize % below
    };
    let (mut accepted, mut refused) = (0, 0);
    let newer = [include_spirv!("shaders/matrices.spv"), include_spirv!("shaders/resources.spv")];
    let originals = [TILES[0], TILES[1], IMAGES, ENTRIES, FOLDING, newer[0], newer[1]];
    for round in 0..4000 {
        let original = originals[round % originals.len()];
        let mut words: Vec<u32> = Spirv::from_bytes(original).unwrap().words().collect();
        for _ in 0..=random(4) {
            let at = random(words.len());
            let choices = [random(64) as u32, words[at] ^ 1 << random(32), u32::MAX, 1 << 31];
            words[at] = choices[random(4)];
        }
        let given = [Constant::new(random(10) as u32, random(100) as i32 - 2)];
        let outcome = Spirv::from_bytes(bytemuck::cast_slice(&words)).and_then(|module| {
            let described =
                module.describe(0, &given, drop).and(module.declared_constants(|_, _| ()));
            let kernel = module.reflect(0, &given)?;
            let _ = (kernel.check(&DeviceInfo::MINIMUM), kernel.check_matrices(&[], 32));
            let _ = module.words_without_idle_bindings(0)?.map(Iterator::count);
            described
        });
        *(if outcome.is_ok() { &mut accepted } else { &mut refused }) += 1;
    }
    assert!(accepted > 400 && refused > 400, "{accepted} accepted, {refused} refused");
}
