//! Device addresses: what a pointer may reach, and what is wrong with one that reaches nothing.

use super::*;
use FindingKind::{BadAddress, Hazard, UseAfterFree};

/// Submits `to = from + 1` for 16 words. Without `declared` buffers, its pointers may reach any.
fn step(rig: &mut Rig, [from, to]: [u64; 2], declared: &[Id]) {
    let spirv = include_bytes!("../shaders/pointed.spv").as_chunks().0;
    let words: Vec<_> = spirv.iter().copied().map(u32::from_le_bytes).collect();
    let kernel = Kernel::compile("step", &words, "main", &[], rig.device.target((1, 5), None));
    let (kernel, groups) = (rig.device.add_kernel(kernel.unwrap(), ""), Groups::Direct([1; 3]));
    let memory = &mut rig.device.memory;
    let declare =
        |&id: &Id| Binding::buffer(Slot::Address(memory.address(id)), id, 0..BYTES, Access::Write);
    let (bindings, mut recording): (Vec<_>, _) =
        (declared.iter().map(declare).collect(), Recording::default());
    let dispatch =
        Dispatch { kernel, groups, first_group: [0; 3], reaches_all: declared.is_empty() };
    let mut recorder =
        Recorder { recording: &mut recording, memory, origin: Origin::new(0, "step") };
    recorder.dispatch(dispatch, bytemuck::bytes_of(&[from, to]), &bindings).unwrap();
    rig.device.submit(0, &[], recording.into(), &[]);
    rig.device.run_ahead();
}

fn buffers<const N: usize>(rig: &mut Rig) -> ([Id; N], [u64; N]) {
    let buffers = [(); N].map(|()| rig.buffer());
    (buffers, buffers.map(|buffer| rig.device.memory.address(buffer)))
}

#[test]
fn a_bad_address_is_called_undeclared_stale_or_wild() {
    twins(BadAddress, "undeclared", |rig, repaired| {
        let (ids, addresses) = buffers(rig);
        step(rig, addresses, &ids[..1 + usize::from(repaired)]);
    });
    twins(BadAddress, "stale: it lay in buffer 2", |rig, repaired| {
        let ([_, old], [from, stale]) = buffers(rig);
        rig.device.destroy_resource(old, false).unwrap();
        let in_its_place = rig.resource(Kind::Buffer, false, 1024);
        let fresh = rig.device.memory.address(in_its_place);
        step(rig, [from, if repaired { fresh } else { stale }], &[]);
    });
    for (offset, words) in
        [(4, "byte 64 of buffer 2, which has 64"), (1 << 50, "no buffer ever had it")]
    {
        twins(BadAddress, words, |rig, repaired| {
            let (_, [from, to]) = buffers(rig);
            step(rig, [from, if repaired { to } else { to + offset }], &[]);
        });
    }
}

#[test]
fn what_a_pointer_touches_is_ordered_and_in_use_like_a_binding() {
    twins(Hazard, "does so at pointed.comp:9", |rig, repaired| {
        let (_, [a, b, c]) = buffers(rig);
        step(rig, [a, b], &[]);
        step(rig, [if repaired { a } else { b }, c], &[]);
    });
    twins(UseAfterFree, "buffer 2", |rig, repaired| {
        let ([_, written, untouched], [from, to, _]) = buffers(rig);
        step(rig, [from, to], &[]);
        rig.device.destroy_resource(if repaired { untouched } else { written }, false).unwrap();
    });
}
