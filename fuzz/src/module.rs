//! SPIR-V modules as fuzz inputs. A byte inserted at random ruins all instructions after it, so
//! most mutations here keep each instruction's length true.

use crate::{Dice, replace_input};
use std::ops::Range;

const HEADER_WORDS: usize = 5;
const EDGES: [u32; 12] = [0, 1, 2, 3, 8, 16, 32, 64, 1 << 16, !0 >> 1, 1 << 31, !0];

/// The whole words of `bytes`.
pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

/// The choices around a module, such as its constants, from the header's word that names its
/// compiler. So any `.spv` file is an input as it is.
pub fn choices(words: &[u32]) -> Dice {
    Dice(words.get(2).copied().unwrap_or_default().into())
}

/// A few specialization constants, as ids and values.
pub fn constants(dice: &mut Dice) -> Vec<(u32, u32)> {
    (0..dice.below(3)).map(|_| (dice.below(8) as u32, dice.pick(&EDGES))).collect()
}

fn instructions(words: &[u32]) -> Vec<Range<usize>> {
    let at = |start: usize| {
        let end = start + (words.get(start)? >> 16) as usize;
        (start < end && end <= words.len()).then_some(start..end)
    };
    std::iter::successors(at(HEADER_WORDS), |last| at(last.end)).collect()
}

/// A mutator for `fuzz_mutator!`.
pub fn mutate(input: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let (mut words, mut dice) = (words(&input[..size]), Dice(seed.into()));
    let all = instructions(&words);
    if all.is_empty() || dice.below(5) == 0 {
        return libfuzzer_sys::fuzzer_mutate(input, size, max_size);
    }
    let [one, other] = [(); 2].map(|()| all[dice.below(all.len())].clone());
    let operand = one.end - 1 - dice.below(one.len() - 1);
    match dice.below(12) {
        0 => words[2] = seed,
        1 => _ = words.drain(one),
        2 => _ = words.splice(one.start..one.start, words[other].to_vec()),
        3 => words[one.start] = words[one.start] & !0xffff | words[other.start] & 0xffff,
        4 => words[one.start] = words[one.start] & !0xffff | dice.below(404) as u32,
        5 => {
            words[one.start] -= 1 << 16;
            words.remove(one.end - 1);
        }
        6 => {
            words[one.start] = words[one.start].wrapping_add(1 << 16);
            words.insert(one.end, words[other.end - 1]);
        }
        7 => words[operand] = dice.pick(&EDGES),
        8 => words[operand] = words[operand].wrapping_add(dice.below(7) as u32).wrapping_sub(3),
        _ => words[operand] = words[other.end - 1 - dice.below(other.len() - 1)],
    }
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    replace_input(input, max_size, &bytes)
}

/// Whether any word could be the start of an atomic instruction.
pub fn has_atomics(words: &[u32]) -> bool {
    words.iter().any(|word| {
        (4..=9).contains(&(word >> 16)) && matches!(word & 0xffff, 227..=242 | 5614 | 5615 | 6035)
    })
}
