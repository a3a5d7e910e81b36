//! The accelerator as this board has it: one unit in a static, driven by SysTick.

use accelerator::{Board, KernelFn, SizedUnit, Unit};
use core::cell::UnsafeCell;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use cortex_m::interrupt;
use cortex_m::peripheral::{SYST, syst::SystClkSource};
use filter_app::kernels;

const CORE_HZ: u32 = 25_000_000;
const TICK_NS: u32 = 1_000_000;

/// Timer interrupts so far.
pub static TICKS: AtomicU32 = AtomicU32::new(0);
/// How often the main loop has slept.
pub static SLEEPS: AtomicU32 = AtomicU32::new(0);

/// Two batches in flight, of two commands and a fence each.
struct Registers(UnsafeCell<SizedUnit<8>>);

// SAFETY: there is one core, and the unit is reached only with interrupts masked.
unsafe impl Sync for Registers {}

static UNIT: Registers = Registers(UnsafeCell::new(SizedUnit::IDLE));

/// Only [`Mps2::new`] makes one, so that no safe code can lend the unit twice at once.
#[derive(Clone, Copy)]
pub struct Mps2(());

impl Mps2 {
    /// # Safety
    /// No closure given to `with_unit` of this value, or of a copy, reaches the unit again.
    pub unsafe fn new() -> Self {
        Self(())
    }

    pub fn start_timer(mut timer: SYST) {
        timer.set_clock_source(SystClkSource::Core);
        timer.set_reload(CORE_HZ / (1_000_000_000 / TICK_NS) - 1);
        timer.clear_current();
        timer.enable_interrupt();
        timer.enable_counter();
    }

    /// Runs the unit for one interrupt, and says how many there have been.
    pub fn tick() -> u32 {
        Self(()).with_unit(Unit::tick);
        TICKS.fetch_add(1, Relaxed) + 1
    }
}

// SAFETY: the one unit is lent with interrupts masked, and `new` forbids nesting.
unsafe impl Board for Mps2 {
    const KERNELS: &'static [(&'static str, KernelFn)] = kernels::ON_ACCELERATOR;

    fn with_unit<T>(&self, act: impl FnOnce(&mut Unit) -> T) -> T {
        // SAFETY: as above.
        interrupt::free(|_| act(unsafe { &mut *UNIT.0.get() }))
    }

    fn sleep_unless(&self, ready: impl FnOnce(&Unit) -> bool) {
        // An interrupt ends the sleep even while it is masked, so none is missed after the check.
        self.with_unit(|unit| {
            if !ready(unit) {
                SLEEPS.fetch_add(1, Relaxed);
                cortex_m::asm::wfi();
            }
        });
    }

    fn now_ns(&self) -> u64 {
        u64::from(TICKS.load(Relaxed)) * u64::from(TICK_NS)
    }
}
