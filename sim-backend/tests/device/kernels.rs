//! SPIR-V on the device: safe loading, findings from inside a kernel, and declared durations.

use std::time::Duration;
use tidegate_core::{
    Access, BindingLayout, BufferDesc, Context, Dispatch, ErrorKind, KernelDesc, Limits,
    NativeKernel, Result, Slot, Spirv, Stream,
};
use tidegate_sim::{FindingKind, LoadSpirv, Profile, Sim, SimBuilder};

pub const SHIFT: &[u8] = include_bytes!("shaders/shift.spv");

fn open(settings: &SimBuilder) -> Context<Sim> {
    Context::new(settings.build().unwrap(), Limits::EMBEDDED).unwrap()
}

/// Runs the kernel from a buffer with `written` defined values into one of five.
fn shift(gpu: &mut Context<Sim>, written: usize, by: u32) -> Result<Vec<u32>> {
    let kernel = gpu.load_spirv(SHIFT, "shift")?;
    let (from, to) =
        (gpu.create_buffer(BufferDesc::device(16).uninitialized())?, gpu.create_buffer(20)?);
    let mut stream = gpu.on(Stream::DEFAULT);
    stream.write(from.slice(..4 * written as u64), &[1u32, 2, 3, 4][..written])?;
    stream.dispatch(Dispatch::new(kernel, [1; 3]).bind(0, from).bind(1, to).push(&by))?;
    stream.read_vec(to)
}

#[test]
fn a_fault_in_a_kernel_fails_the_read_with_both_source_lines_unless_it_is_allowed() {
    let cases = [(FindingKind::OutOfBounds, 4, 2), (FindingKind::UninitializedRead, 3, 1)];
    for profile in Profile::basic() {
        for (kind, written, by) in cases {
            let settings = Sim::builder().profile(profile.clone());
            let mut gpu = open(&settings);
            let report = shift(&mut gpu, written, by).unwrap_err().to_string();
            let finding = gpu.backend().probe().findings().remove(0);
            assert_eq!((finding.kind, finding.kernel.unwrap().line), (kind, Some(11)));
            assert!(report.starts_with(kind.name()) && report.contains(file!()), "{report}");
            assert!(shift(&mut open(&settings.clone().allow(kind)), written, by).is_ok());
            assert!(shift(&mut open(&settings.kernel_checks(false)), written, by).is_ok());
        }
    }
}

#[test]
fn a_finding_can_be_allowed_in_one_variable_alone() {
    let allowing = |variable| Sim::builder().allow_in(FindingKind::OutOfBounds, variable);
    assert!(shift(&mut open(&allowing("to")), 4, 2).is_ok());
    assert!(shift(&mut open(&allowing("from")), 4, 2).is_err());
}

#[test]
fn a_native_kernel_takes_whole_bindings_as_bytes() -> Result<()> {
    let mut gpu = open(&Sim::builder().kernel("reverse", |call| {
        let reversed: Vec<u8> = call.bytes(0).iter().rev().copied().collect();
        call.bytes_mut(1).copy_from_slice(&reversed);
    }));
    let bindings =
        [BindingLayout::storage(0, Access::Read), BindingLayout::storage(1, Access::Write)];
    let kernel = gpu.create_native_kernel(NativeKernel::new("reverse", &bindings))?;
    let to = gpu.create_buffer(BufferDesc::device(4).uninitialized())?;
    let mut stream = gpu.on(Stream::DEFAULT);
    let from = stream.upload(&[1u8, 2, 3, 4])?;
    stream.dispatch(Dispatch::new(kernel, [1; 3]).bind(0, from).bind(1, to))?;
    assert_eq!(stream.read_vec::<u8>(to)?, [4, 3, 2, 1]);
    Ok(())
}

#[test]
fn the_claim_that_a_binding_is_shared_is_checked_between_dispatches() {
    for (by, expected) in [(4u32, None), (3, Some(FindingKind::SharedConflict))] {
        let mut gpu = open(&Sim::builder());
        let claims = [(Slot::from(1), Access::Shared)];
        // SAFETY: the simulator checks the module and the claim.
        let desc = unsafe { KernelDesc::new(Spirv::trusted(SHIFT).unwrap()).access(&claims) };
        let kernel = gpu.create_kernel(desc).unwrap();
        let [from, to] = [16, 32].map(|bytes| gpu.create_buffer(bytes).unwrap());
        for by in [0, by] {
            let mut dispatch = Dispatch::new(kernel, [1; 3]);
            gpu.on(Stream::DEFAULT).dispatch(dispatch.bind(0, from).bind(1, to).push(&by)).unwrap();
        }
        assert_eq!(gpu.synchronize().is_ok(), expected.is_none());
        assert_eq!(gpu.backend().probe().findings().first().map(|found| found.kind), expected);
    }
}

#[test]
fn a_declared_duration_stands_in_for_a_spirv_kernels() {
    let mut gpu = open(&Sim::builder().duration("shift", Duration::from_secs(3)));
    assert!(shift(&mut gpu, 4, 0).is_ok());
    assert_eq!(Duration::from_nanos(gpu.now_ns()).as_millis(), 3000);
    let mut phone =
        open(&Sim::builder().profile(Profile::phone()).duration("shift", Duration::from_secs(3)));
    assert_eq!(shift(&mut phone, 4, 0).unwrap_err().kind(), ErrorKind::DeviceLost);
}

#[test]
fn safe_loading_refuses_what_is_not_a_kernel() {
    let mut gpu = open(&Sim::builder());
    for length in (0..SHIFT.len()).step_by(4) {
        assert!(gpu.load_spirv(&SHIFT[..length], "cut").is_err(), "{length}");
    }
    assert!(gpu.load_spirv_entry(SHIFT, "other").is_err());
    assert!(gpu.load_spirv_entry(SHIFT, "main").is_ok());
}
