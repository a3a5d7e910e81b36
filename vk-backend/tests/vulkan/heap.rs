//! The hot paths allocate nothing once they are warm.

use crate::rig::{COUNT, count_spec, in_every_mode};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use tidegate_core::backend::{Backend, Target};

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn buffers_recording_submitting_and_waiting_do_not_allocate() {
    in_every_mode(|rig| {
        let (kernel, counter) = (rig.kernel(COUNT, &count_spec())?, rig.upload(&[0])?);
        let (batch, fence) = (rig.batch(0)?, rig.fence(0)?);
        let before = ALLOCATIONS.get();
        assert!(before > 0);
        for round in 1..=20 {
            unsafe {
                let (buffer, _) = rig.gpu.create_buffer(64)?;
                rig.gpu.set_label(Target::Buffer(&buffer), "short-lived");
                rig.gpu.destroy_buffer(buffer);
            }
            rig.record(batch, false, |batch, _| batch.count(kernel, counter, 1))?;
            rig.submit(batch, fence, &[])?;
            rig.gpu.wake(round);
            rig.wait(fence)?;
        }
        assert_eq!(ALLOCATIONS.get(), before);
        assert_eq!(rig.read::<u32>(counter, 1)?, [20]);
        Ok(())
    });
}
