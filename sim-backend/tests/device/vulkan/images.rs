//! Layouts and their transitions, and the queue family that owns a resource.

use super::*;
use FindingKind::{Contract, Hazard, Ownership, UninitializedRead};

const SOURCE: Layout = Layout(6);
const TARGET: Layout = Layout(7);

fn transition(image: Id, layouts: [Layout; 2], from: Scope, to: Scope) -> Do {
    barrier_on(Covering { layouts, ..part(image, 0..BYTES) }, from, to)
}

/// Clears an image and copies it out, with one part spoiled by `spoil`.
fn round_trip(rig: &mut Rig, spoil: impl Fn(&mut [Do; 4], Id)) {
    let (x, image) = (rig.buffer(), rig.resource(Kind::Image, false, 1024));
    let mut commands = [
        transition(image, [Layout::UNDEFINED, TARGET], (TOP, 0), TRANSFER_WRITE),
        Do::Clear(image, TARGET),
        transition(image, [TARGET, SOURCE], TRANSFER_WRITE, TRANSFER_READ),
        Do::Download(image, SOURCE, x),
    ];
    spoil(&mut commands, image);
    rig.run(0, &commands);
    rig.run(0, &[barrier(EVERYTHING, HOST_READ)]);
    rig.host(x, Access::Read);
}

#[test]
fn a_transition_is_a_write_between_its_two_scopes_and_must_name_the_true_layout() {
    let cases = [
        (Hazard, "that barrier's source", [TARGET, SOURCE], (TRANSFER, 0), TRANSFER_READ),
        (Hazard, "that barrier's destination", [TARGET, SOURCE], TRANSFER_WRITE, SHADER_READ),
        (
            Contract,
            "layout GENERAL, but is in TRANSFER_DST",
            [Layout::GENERAL, SOURCE],
            TRANSFER_WRITE,
            TRANSFER_READ,
        ),
        (Contract, "but is in TRANSFER_DST", [TARGET, TARGET], TRANSFER_WRITE, TRANSFER_READ),
        (
            UninitializedRead,
            "hold no value",
            [Layout::UNDEFINED, SOURCE],
            TRANSFER_WRITE,
            TRANSFER_READ,
        ),
    ];
    for (kind, words, layouts, from, to) in cases {
        twins(kind, words, |rig, repaired| {
            round_trip(rig, |commands, image| {
                if !repaired {
                    commands[2] = transition(image, layouts, from, to);
                }
            });
        });
    }
}

#[test]
fn a_write_through_an_alias_takes_an_images_layout() {
    twins(Contract, "its layout is UNDEFINED", |rig, repaired| {
        let (alias, image) = (rig.buffer(), rig.resource(Kind::Image, false, 0));
        let prepare = transition(image, [Layout::UNDEFINED, TARGET], (TOP, 0), TRANSFER_WRITE);
        rig.run(0, std::slice::from_ref(&prepare));
        rig.run(0, &[store(alias)]);
        rig.run(0, &[prepare, Do::Clear(image, TARGET)][usize::from(!repaired)..]);
    });
}

#[test]
fn an_exclusive_buffer_changes_families_by_a_release_and_an_acquisition() {
    let cases = [
        ([false, false], "while family 0 owns them"),
        ([true, false], "before they are acquired"),
        ([false, true], "before 0 has released them"),
    ];
    for (halves, words) in cases {
        twins(Ownership, words, |rig, repaired| {
            let (x, timeline) =
                (rig.resource(Kind::Buffer, true, 0), rig.device.create_timeline(0));
            let [releases, acquires] = halves.map(|half| usize::from(half || repaired));
            let covering = Covering { families: Some([0, 1]), ..part(x, 0..BYTES) };
            let first = [store(x), barrier_on(covering.clone(), SHADER_WRITE, (0, 0))];
            let second = [barrier_on(covering, (0, 0), SHADER_READ), load(x)];
            rig.submit(0, &[], &first[..1 + releases], &[Point::new(timeline, 1)]);
            rig.submit(1, &[Point::new(timeline, 1)], &second[1 - acquires..], &[]);
        });
    }
}

#[test]
fn another_family_may_overwrite_what_it_does_not_own() {
    twins(Ownership, "bytes 32..64", |rig, repaired| {
        let x = rig.resource(Kind::Buffer, true, 0);
        rig.run(0, &[store(x)]);
        rig.run(1, &[Do::Store(x, 0..if repaired { 64 } else { 32 })]);
        rig.run(1, &[load(x)]);
    });
}
