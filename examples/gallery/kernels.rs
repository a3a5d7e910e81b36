//! Mistakes in and around kernels. In the shaders, specialization constant 0 turns the repair on.

use crate::{Mistake, open};
use tidegate::sim::FindingKind;
use tidegate::sim::LoadSpirv;
use tidegate::sim::testkit::{Outcome, Search};
use tidegate::{BufferDesc, Constant, Dispatch, Sim, Stream, Variant, include_spirv};

/// Runs one of the shaders on `values`, in place.
fn transform(sim: Sim, spirv: &[u8], repaired: bool, values: &[u32]) -> tidegate::Result<Vec<u32>> {
    let mut gpu = open(sim)?;
    let kernel = gpu.load_spirv(spirv, "transform")?;
    let kernel =
        gpu.specialize(kernel, &Variant::new().constants(&[Constant::new(0, repaired)]))?;
    let mut stream = gpu.on(Stream::DEFAULT);
    let data = stream.upload(values)?;
    stream.dispatch(Dispatch::global(kernel, [values.len() as u32, 1, 1]).bind(0, data))?;
    stream.read_vec(data)
}

pub const MISSING_BARRIER: Mistake = Mistake {
    name: "missing-barrier",
    program: missing_barrier,
    search: Search::Mixed,
    report: (FindingKind::DataRace, "reverse.comp:"),
    repair: "put `barrier()` between the writes to shared memory and the reads.",
};

/// This mistake goes unnoticed on a GPU whose subgroup is as wide as the workgroup.
fn missing_barrier(sim: Sim, repaired: bool) -> Outcome {
    let values = Vec::from_iter(0..64);
    let reversed = transform(sim, include_spirv!("shaders/reverse.spv"), repaired, &values)?;
    assert_eq!(reversed, Vec::from_iter((0..64).rev()));
    Ok(())
}

pub const MISSING_BOUNDS_CHECK: Mistake = Mistake {
    name: "missing-bounds-check",
    program: missing_bounds_check,
    search: Search::Mixed,
    report: (FindingKind::OutOfBounds, "increment.comp:"),
    repair: "return early in the invocations past the end.",
};

/// A hundred values take two workgroups of 64.
fn missing_bounds_check(sim: Sim, repaired: bool) -> Outcome {
    let values = transform(sim, include_spirv!("shaders/increment.spv"), repaired, &[1; 100])?;
    assert_eq!(values, [2; 100]);
    Ok(())
}

pub const UNCLEARED_COUNTS: Mistake = Mistake {
    name: "uncleared-counts",
    program: uncleared_counts,
    search: Search::Mixed,
    report: (FindingKind::UninitializedRead, "increment.comp:"),
    repair: "fill the buffer first, or leave out `uninitialized`.",
};

/// Fresh device memory is often zero, until the allocator hands out bytes that were used before.
fn uncleared_counts(sim: Sim, repaired: bool) -> Outcome {
    let mut gpu = open(sim)?;
    let increment = gpu.load_spirv(include_spirv!("shaders/increment.spv"), "increment")?;
    let counts = gpu.create_buffer(BufferDesc::device(256).uninitialized().label("counts"))?;
    let mut stream = gpu.on(Stream::DEFAULT);
    if repaired {
        stream.fill(counts, 0)?;
    }
    stream.dispatch(Dispatch::new(increment, [1, 1, 1]).bind(0, counts))?;
    assert_eq!(stream.read_vec::<u32>(counts)?, [1; 64]);
    Ok(())
}
