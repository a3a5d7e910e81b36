//! The core's SPIR-V parser ends on any bytes without a panic, and reads both byte orders alike.
#![no_main]

use tidegate_core::{Constant, DeviceInfo, Result, Spirv};
use tidegate_fuzz::module;

/// All that can be learned of a module's first two entry points.
fn read(bytes: &[u8], given: &[Constant]) -> Result<Vec<String>> {
    // SAFETY: no kernel is made from it.
    let module = unsafe { Spirv::trusted(bytes) }?;
    let mut facts = vec![format!("{:?} {:?}", module.version(), module.find_entry(None))];
    let listed = module.declared_constants(|name, it| facts.push(format!("{name} {it:?}")));
    facts.extend(listed.err().map(|error| error.to_string()));
    for (entry, name) in (0..2).zip(module.entry_names()) {
        let described = module.describe(entry, given, |detail| facts.push(format!("{detail:?}")));
        let checked = module.reflect(entry, given).and_then(|kernel| {
            assert!(kernel.bindings().is_sorted_by(|a, b| a.slot < b.slot), "{kernel:?}");
            assert!(kernel.constants().is_sorted_by(|a, b| a.id() < b.id()), "{kernel:?}");
            assert!(kernel.push_bytes().is_multiple_of(4), "{kernel:?}");
            facts.push(format!("{name:?} {kernel:?}"));
            kernel.check(&DeviceInfo::MINIMUM)
        });
        facts.extend([described, checked].iter().flat_map(|it| it.err()).map(|it| it.to_string()));
    }
    Ok(facts)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let given = module::constants(&mut module::choices(&module::words(bytes)));
    let given: Vec<_> = given.into_iter().map(|(id, value)| Constant::new(id, value)).collect();
    let mut swapped = bytes.to_vec();
    swapped.as_chunks_mut::<4>().0.iter_mut().for_each(|word| word.reverse());
    assert_eq!(read(bytes, &given), read(&swapped, &given));
});

libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    module::mutate(input, size, max_size, seed)
});
