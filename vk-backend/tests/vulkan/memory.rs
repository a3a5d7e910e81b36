//! Blocks, their limits, non-coherent mappings and imported host memory.

use crate::rig::{Rig, with_rig};
use std::ptr::NonNull;
use tidegate_core::backend::Backend;
use tidegate_core::{ErrorKind, Result};
use tidegate_vk::Vulkan;

#[test]
fn masked_coherence_shows_a_missing_flush_and_a_missing_invalidate() {
    with_rig(Vulkan::options().non_coherent(true), |rig| {
        assert!(rig.gpu.memory_types().iter().all(|it| !it.coherent));
        let (from, to) = (rig.upload(&[1u8; 4])?, rig.upload(&[0u8; 4])?);
        rig.mapped(from).fill(2);
        rig.run(|batch, _| batch.copy(from, to, 4))?;
        assert_eq!(rig.mapped(to)[..4], [0; 4]);
        assert_eq!(rig.read::<u8>(to, 4)?, [1; 4]);
        Ok(())
    });
}

#[test]
fn a_block_larger_than_its_heap_never_reaches_the_driver() {
    with_rig(Vulkan::options(), |rig| {
        let heap_bytes = rig.gpu.memory_types()[0].heap_bytes;
        let error = unsafe { rig.gpu.allocate(0, heap_bytes + 1) }.err().unwrap();
        assert_eq!((error.kind(), error.allowed()), (ErrorKind::OutOfMemory, heap_bytes));
        Ok(())
    });
}

#[test]
fn a_heap_has_a_budget_within_its_size_and_a_missing_heap_none() {
    with_rig(Vulkan::options(), |rig| {
        let first = rig.gpu.memory_types()[0];
        let budget = rig.gpu.memory_budget(first.heap).unwrap();
        assert!((1..=first.heap_bytes).contains(&budget.budget_bytes));
        assert_eq!(rig.gpu.memory_budget(16), None);
        Ok(())
    });
}

pub fn import(rig: &mut Rig) -> Result<()> {
    #[repr(align(65536))]
    struct Pages([u8; 65536]);
    // It must outlive the rig.
    let start = NonNull::from(&mut Box::leak(Box::new(Pages([5; 65536]))).0).cast::<u8>();
    let imported = unsafe { rig.gpu.import_host(start, 65536) }?;
    let (imported, copy) = (rig.keep(imported), rig.upload(&[0u8; 4])?);
    rig.run(|batch, _| {
        batch.copy(imported, copy, 4);
        batch.barrier();
        batch.fill(imported, 4, 0x0403_0201);
    })?;
    assert_eq!(rig.read::<u8>(copy, 4)?, [5; 4]);
    assert_eq!(unsafe { start.cast::<[u8; 5]>().read() }, [1, 2, 3, 4, 5]);
    Ok(())
}

#[test]
fn the_device_reads_and_writes_imported_memory_in_place() {
    with_rig(Vulkan::options(), import);
    with_rig(crate::rig::bare(Vulkan::options()), import);
}
