//! All the Rust of the C firmware: the accelerator under the C program's lock and clock, and the C
//! calls over it.
#![no_std]

use accelerator::{Accelerator, Board, KernelFn, SizedUnit, Unit};
use tidegate_c::Platform;

tidegate_c::export!(Accelerator<CBoard>, |platform| {
    // SAFETY: the library has one context at a time, so this is the only backend for the unit.
    Ok(unsafe { Accelerator::new(CBoard(platform)) })
});

/// This stands in for the hardware. It holds two batches, of two commands and a fence each.
static mut UNIT: SizedUnit<8> = SizedUnit::IDLE;

/// # Safety
/// The C program's lock is held, and `act` does not reach the unit again.
unsafe fn with_unit<T>(act: impl FnOnce(&mut Unit) -> T) -> T {
    let unit = &raw mut UNIT;
    // SAFETY: the caller's promise.
    act(unsafe { &mut *unit })
}

/// Runs the unit's next job.
///
/// # Safety
/// The C program's lock is held.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn accelerator_tick() {
    // SAFETY: the caller's promise.
    unsafe { with_unit(Unit::tick) }
}

#[derive(Clone)]
struct CBoard(Platform);

// SAFETY: the one unit is lent under the lock.
unsafe impl Board for CBoard {
    const KERNELS: &'static [(&'static str, KernelFn)] = filter_app::kernels::ON_ACCELERATOR;

    fn with_unit<T>(&self, act: impl FnOnce(&mut Unit) -> T) -> T {
        // SAFETY: the lock is held, and the backend never nests this.
        self.0.locked(|| unsafe { with_unit(act) })
    }

    fn sleep_unless(&self, ready: impl FnOnce(&Unit) -> bool) {
        self.with_unit(|unit| (!ready(unit)).then(|| self.0.sleep()));
    }

    fn now_ns(&self) -> u64 {
        self.0.now_ns()
    }
}

#[panic_handler]
fn panic(_info: &core::panic::PanicInfo) -> ! {
    // Unless their details are used, all panics become one function, which has all their names.
    #[cfg(feature = "locate-panics")]
    core::hint::black_box(_info);
    unsafe extern "C" {
        safe fn board_exit(status: i32) -> !;
    }
    board_exit(1)
}
