//! The checks apply to texels as they do to bytes.

use tidegate_interpreter::{Encoding, FaultKind as Kind, Image, Program, Target};

use crate::{Rig, module};

/// Copies one byte a texel to four halves a texel.
fn copy(shift: i32, squeeze: i32, prepare: fn(&mut Rig)) -> (Vec<(Kind, String)>, Rig) {
    let mut rig = Rig::new(&[8, 64]);
    rig.bindings[0].image =
        Some(Image { extent: [4, 2, 1], channels: 1, channel_bytes: 1, encoding: Encoding::Unorm });
    rig.bindings[1].image =
        Some(Image { extent: [4, 2, 1], channels: 4, channel_bytes: 2, encoding: Encoding::Float });
    rig.bytes[7] = 255;
    rig.push = [shift, squeeze].map(i32::to_le_bytes).concat();
    prepare(&mut rig);
    let outcome =
        rig.run(&Program::load(&module!("texels"), "main", &[], Target::new(8)).unwrap(), 1);
    (outcome.faults.into_iter().map(|found| (found.kind, found.variable.unwrap())).collect(), rig)
}

#[test]
fn a_clean_copy_converts_and_fills_missing_channels() {
    let (findings, rig) = copy(0, 1, |_| {});
    assert_eq!(findings, []);
    assert_eq!(rig.words(1)[12..], [0, 0x3c00_0000, 0x3c00, 0x3c00_0000]);
}

#[test]
fn faulty_copies_are_reported() {
    assert_eq!(copy(1, 1, |_| {}).0, [(Kind::OutOfBounds, "source".into())]);
    assert!(copy(0, 2, |_| {}).0.contains(&(Kind::DataRace, "target".into())));
    let (faults, rig) = copy(0, 1, |rig| rig.undefined.mark_unwritten(3..4));
    let [hole] = &rig.undefined.stored_in(0..72)[..] else { panic!("one value was stored") };
    // Only the red half of the fourth texel comes from that byte.
    assert_eq!((faults, hole.bytes.clone()), (vec![], 32..34));
    assert_eq!(hole.stored.unwrap().variable.as_deref(), Some("source"));
    assert_eq!(
        copy(0, 1, |rig| rig.bindings[1].range.end -= 1).0,
        [(Kind::OutOfBounds, "target".into())]
    );
}
