//! The filter on a Cortex-M4: a context in static memory, shared by the main loop and the timer's
//! interrupt handler, which also starts the urgent job.
#![no_std]
#![no_main]

mod hardware;

use accelerator::Accelerator;
use core::cell::Cell;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use cortex_m::interrupt::{self, Mutex};
use filter_app::{FINISHED, Filter, LIMITS, Memory, RESULTS, SAMPLES, TAPS};
use hardware::{Mps2, SLEEPS, TICKS};
use tidegate_core::{Context, CriticalSection, Error, ErrorKind, Event, Result, StaticShared};

type Device = Accelerator<Mps2>;

const BLOCKS: usize = 32;
/// The interrupt at which the urgent job is started, in the middle of the run.
const URGENT_TICK: u32 = 20;
const ARENA_BYTES: usize = Context::<Device>::arena_bytes(&LIMITS);

// `scripts/firmware` counts the statics named TIDEGATE_* as tidegate's state.
static TIDEGATE_CONTEXT: StaticShared<Device, CriticalSection> = StaticShared::new();

#[derive(Clone, Copy)]
enum Urgent {
    Unprepared,
    Prepared(Filter),
    Started(Event),
}

static URGENT: Mutex<Cell<Urgent>> = Mutex::new(Cell::new(Urgent::Unprepared));

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut TIDEGATE_ARENA: [MaybeUninit<u8>; ARENA_BYTES] = [MaybeUninit::uninit(); ARENA_BYTES];
    static mut DMA: [i32; SAMPLES] = [0; SAMPLES];
    static mut OUTPUT: [i32; RESULTS] = [0; RESULTS];

    let result = open(TIDEGATE_ARENA).and_then(|()| prepare(DMA, OUTPUT)).and_then(|filter| run(&filter));
    board::report("ticks", TICKS.load(Relaxed));
    board::report("sleeps", SLEEPS.load(Relaxed));
    board::report("stack", board::stack_bytes());
    board::exit(result)
}

#[cortex_m_rt::exception]
fn SysTick() {
    if Mps2::tick() >= URGENT_TICK {
        start_urgent_job();
    }
}

/// If the log has no room just now, the next interrupt tries again.
#[inline(never)]
fn start_urgent_job() {
    interrupt::free(|section| {
        let urgent = URGENT.borrow(section);
        if let (Urgent::Prepared(filter), Some(shared)) = (urgent.get(), TIDEGATE_CONTEXT.get()) {
            _ = shared.try_with(|gpu| {
                urgent.set(Urgent::Started(filter.start_gain(gpu)?));
                gpu.flush()
            });
        }
    });
}

fn check(holds: bool, name: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Invalid, "{name}").with_name(name)) }
}

const CLOSED: Error = Error::new(ErrorKind::Invalid, "no context");

#[inline(never)]
fn open(arena: &'static mut [MaybeUninit<u8>]) -> Result<()> {
    // SAFETY: this is the only backend for the unit.
    let device = unsafe { Accelerator::new(Mps2) };
    TIDEGATE_CONTEXT.init(Context::new_in(device, filter_app::config(LIMITS), arena)?).map(drop)
}

#[inline(never)]
fn prepare(dma: &'static mut [i32], output: &'static mut [i32]) -> Result<Filter> {
    let gpu = &mut TIDEGATE_CONTEXT.get().ok_or(CLOSED)?.context();
    // The coefficients stay in flash and the samples in the DMA buffer: nothing is copied.
    let memory = Memory {
        taps: gpu.import_constant(bytemuck::must_cast_slice(&TAPS))?,
        samples: gpu.import_memory(bytemuck::must_cast_slice_mut(dma))?,
        results: gpu.import_memory(bytemuck::must_cast_slice_mut(output))?,
    };
    let filter = Filter::new(gpu, memory)?;
    interrupt::free(|section| URGENT.borrow(section).set(Urgent::Prepared(filter)));
    // SAFETY: nothing else uses the timer.
    Mps2::start_timer(unsafe { cortex_m::Peripherals::steal() }.SYST);
    Ok(filter)
}

#[inline(never)]
fn run(filter: &Filter) -> Result<()> {
    let gpu = &mut TIDEGATE_CONTEXT.get().ok_or(CLOSED)?.context();
    let finished = filter.run(gpu, BLOCKS)?;
    gpu.wait(finished)?;
    check(gpu.poll().is_some_and(|due| due.user_data == FINISHED && due.status.is_ok()), "callback")?;
    let Urgent::Started(started) = interrupt::free(|section| URGENT.borrow(section).get()) else {
        return check(false, "urgent job");
    };
    filter.check_gain(gpu, started)?;
    // Each sleep lasts until an interrupt, so a wait that spun would show as too many or none.
    check((1..=TICKS.load(Relaxed)).contains(&SLEEPS.load(Relaxed)), "sleeps")
}
