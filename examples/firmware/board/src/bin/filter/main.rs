//! The filter on a Cortex-M4: a context in static memory, shared by the main loop and the timer's
//! interrupt handler, which also starts the urgent job.
#![no_std]
#![no_main]

mod hardware;

use accelerator::Accelerator;
use core::cell::{Cell, RefCell};
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;
use cortex_m::interrupt::{self, Mutex};
use filter_app::{FINISHED, Filter, LIMITS, Memory, RESULTS, SAMPLES, TAPS};
use hardware::{Mps2, SLEEPS, TICKS};
use tidegate_core::{
    Context, CriticalSection, Error, ErrorKind, Event, Result, Shared, SharedContext, StaticShared,
};

type Device = Accelerator<Mps2>;

const BLOCKS: usize = 32;
/// The interrupt at which the urgent job is started, in the middle of the run.
const URGENT_TICK: u32 = 20;
const ARENA_BYTES: usize = Context::<Device>::arena_bytes(&LIMITS);

// `scripts/firmware` counts the statics named TIDEGATE_* as tidegate's state.
static TIDEGATE_CONTEXT: StaticShared<Device, CriticalSection> = StaticShared::new();

/// Set while the urgent job is still to be started.
static FILTER: Mutex<Cell<Option<&Filter>>> = Mutex::new(Cell::new(None));
static URGENT_JOB: Mutex<RefCell<Event>> = Mutex::new(RefCell::new(Event::COMPLETE));

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut TIDEGATE_ARENA: [MaybeUninit<u8>; ARENA_BYTES] =
        [MaybeUninit::uninit(); ARENA_BYTES];
    static mut DMA: [i32; SAMPLES] = [0; SAMPLES];
    static mut OUTPUT: [i32; RESULTS] = [0; RESULTS];
    static mut HANDLES: Option<Filter> = None;

    let result = open(TIDEGATE_ARENA).and_then(|()| run(prepare(DMA, OUTPUT, HANDLES)?));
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

/// The handler only enqueues, to stay short, and the main loop submits. If the log has no room just
/// now, the next interrupt tries again.
#[inline(never)]
fn start_urgent_job() {
    interrupt::free(|section| {
        let (filter, end) = (FILTER.borrow(section), URGENT_JOB.borrow(section).try_borrow_mut());
        if let (Some(waiting), Some(shared), Ok(mut end)) =
            (filter.get(), TIDEGATE_CONTEXT.get(), end)
            && shared.try_with(|gpu| waiting.start_gain(gpu, &mut end)).is_ok()
        {
            filter.set(None);
        }
    });
}

/// Errors have no details here, so each check has a code.
fn check(holds: bool, code: i32) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Invalid, "").with_code(code)) }
}

fn context() -> Result<SharedContext<'static, Device, CriticalSection>> {
    TIDEGATE_CONTEXT.get().map(Shared::context).ok_or(Error::new(ErrorKind::Invalid, "no context"))
}

#[inline(never)]
fn open(arena: &'static mut [MaybeUninit<u8>]) -> Result<()> {
    // SAFETY: this is the only backend for the unit, and it never nests `with_unit`.
    let device = unsafe { Accelerator::new(Mps2::new()) };
    TIDEGATE_CONTEXT.init(Context::new_in(device, filter_app::config(LIMITS), arena)?).map(drop)
}

#[inline(never)]
fn prepare(
    dma: &'static mut [i32],
    output: &'static mut [i32],
    place: &'static mut Option<Filter>,
) -> Result<&'static Filter> {
    let gpu = &mut context()?;
    // The coefficients stay in flash and the samples in the DMA buffer: nothing is copied.
    let memory = Memory {
        taps: gpu.import_constant(bytemuck::must_cast_slice(&TAPS))?,
        samples: gpu.import_memory(bytemuck::must_cast_slice_mut(dma))?,
        results: gpu.import_memory(bytemuck::must_cast_slice_mut(output))?,
    };
    let filter = &*place.insert(Filter::new(gpu, memory)?);
    interrupt::free(|section| FILTER.borrow(section).set(Some(filter)));
    // SAFETY: nothing else uses the timer.
    Mps2::start_timer(unsafe { cortex_m::Peripherals::steal() }.SYST);
    Ok(filter)
}

fn run(filter: &Filter) -> Result<()> {
    filter.run(&mut context()?, BLOCKS)?;
    check_outcome(filter)
}

#[inline(never)]
fn check_outcome(filter: &Filter) -> Result<()> {
    let gpu = &mut context()?;
    let finished = filter.finish(gpu)?;
    gpu.wait(finished)?;
    check(gpu.poll().is_some_and(|due| due.user_data == FINISHED && due.status.is_ok()), 1)?;
    let started = interrupt::free(|section| {
        URGENT_JOB.borrow(section).try_borrow().map_or(finished, |end| *end)
    });
    check((1..finished.sequence()).contains(&started.sequence()), 2)?;
    filter.check_gain(gpu, &started)?;
    // Each sleep lasts until an interrupt, so a wait that spun would show as too many or none.
    check((1..=TICKS.load(Relaxed)).contains(&SLEEPS.load(Relaxed)), 3)
}
