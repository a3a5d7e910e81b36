//! Runs tidegate's conformance suite on the backend, with a thread in place of the timer.

use accelerator::{Accelerator, Board, Call, KernelFn, SizedUnit, Unit};
use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};
use tidegate_conformance::{Fixture, Outcome, TestKernel, Words, cases};

const JOBS_PER_TICK: usize = 64;
const TICK: Duration = Duration::from_micros(20);

struct Machine {
    unit: Mutex<Box<Unit>>,
    ticked: Condvar,
    start: Instant,
}

#[derive(Clone)]
struct Host(Arc<Machine>);

impl Host {
    fn boot() -> Self {
        let unit: Box<Unit> = Box::new(SizedUnit::<4096>::IDLE);
        let machine = Arc::new(Machine {
            unit: Mutex::new(unit),
            ticked: Condvar::new(),
            start: Instant::now(),
        });
        let timer = Arc::downgrade(&machine);
        thread::spawn(move || {
            while let Some(host) = timer.upgrade().map(Host) {
                host.with_unit(|unit| (0..JOBS_PER_TICK).for_each(|_| unit.tick()));
                host.0.ticked.notify_all();
                thread::sleep(TICK);
            }
        });
        Self(machine)
    }
}

struct Arguments<'a>(&'a Call);

impl Words for Arguments<'_> {
    fn count(&mut self, binding: u16) -> u64 {
        self.0.count::<u32>(binding.into()) as u64
    }

    fn load(&mut self, binding: u16, index: u64) -> u32 {
        self.0.load(binding.into(), index as usize)
    }

    fn store(&mut self, binding: u16, index: u64, word: u32) {
        self.0.store(binding.into(), index as usize, word);
    }
}

const fn suite_kernel<const INDEX: usize>() -> (&'static str, KernelFn) {
    (TestKernel::ALL[INDEX].name(), |call| {
        TestKernel::ALL[INDEX].run(
            call.groups(),
            call.push(),
            call.constant(),
            &mut Arguments(call),
        );
    })
}

fn block_layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 16).unwrap()
}

// SAFETY: the mutex lends the one unit exclusively, and blocks are aligned heap allocations.
unsafe impl Board for Host {
    const KERNELS: &'static [(&'static str, KernelFn)] =
        &[suite_kernel::<0>(), suite_kernel::<1>(), suite_kernel::<2>(), suite_kernel::<3>()];
    const HAS_MEMORY: bool = true;

    fn with_unit<T>(&self, act: impl FnOnce(&mut Unit) -> T) -> T {
        act(&mut self.0.unit.lock().unwrap())
    }

    fn sleep_unless(&self, ready: impl FnOnce(&Unit) -> bool) {
        let unit = self.0.unit.lock().unwrap();
        if !ready(&unit) {
            drop(self.0.ticked.wait(unit));
        }
    }

    fn now_ns(&self) -> u64 {
        self.0.start.elapsed().as_nanos() as u64
    }

    fn allocate(&self, bytes: usize) -> Option<NonNull<u8>> {
        // SAFETY: the core never asks for an empty block.
        NonNull::new(unsafe { alloc::alloc_zeroed(block_layout(bytes)) })
    }

    unsafe fn free(&self, block: NonNull<u8>, bytes: usize) {
        // SAFETY: `allocate` made it with this layout.
        unsafe { alloc::dealloc(block.as_ptr(), block_layout(bytes)) }
    }
}

struct OnHost;

impl Fixture for OnHost {
    type Backend = Accelerator<Host>;

    fn open(&self) -> tidegate_core::Result<Self::Backend> {
        // SAFETY: each backend gets a unit of its own.
        Ok(unsafe { Accelerator::new(Host::boot()) })
    }

    fn rounds(&self, full: u32) -> u32 {
        full.min(1000)
    }
}

#[test]
fn the_backend_conforms() {
    let (mut passed, mut failures) = (0, Vec::new());
    for case in cases() {
        match case.run(&OnHost) {
            Outcome::Passed => passed += 1,
            Outcome::Skipped(reason) => println!("skipped {}: {reason}", case.name()),
            Outcome::Failed(cause) => failures.push(format!("{}: {cause}", case.name())),
        }
    }
    println!("{passed} cases passed");
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(passed >= 100, "only {passed} cases could run");
}
