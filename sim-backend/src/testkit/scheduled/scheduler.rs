//! Makes one scheduled run. The first device's chooser picks among the threads as it does among the
//! queues, so one seed and one schedule fix both.
//!
//! The clock is one more task. It goes when every thread waits, and within `max_delay` it may also go
//! ahead of them. Since it can always run, shuttle never sees a deadlock: the clock reports those.

use alloc::{boxed::Box, format, rc::Rc, vec::Vec};
use core::cell::{Cell, RefCell};
use core::panic::{AssertUnwindSafe, Location};
use shuttle::scheduler::{Schedule, Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, MaxSteps};
use shuttle_engine::runtime::execution::{Execution, ExecutionState};
use std::panic::catch_unwind;
use std::sync::Once;

use super::Settings;
use super::blocking::{introduce, switch};
use super::context::Contexts;
use super::world::{self, CLOCK, DeviceWait, NEVER, Rest, World};
use crate::adapter::watch::{Devices, Hung, SCHEDULER};
use crate::testkit::{Ended, Failure, Outcome};

/// After this many steps in which not all threads waited, the running one yields. Otherwise a loop that
/// polls could keep the thread that it polls for from ever running.
const TURN_STEPS: u64 = 128;
/// What a yield takes. It grows to the second figure, so that polling through a long sleep ends.
const YIELD_NS: (u64, u64) = (1_000, 1_000_000);
/// The steps that are left to the other threads once the program has failed.
const STEPS_TO_WIND_UP: u64 = 10_000;

/// The next thing that only time brings.
#[derive(Clone, Copy)]
struct Due {
    at_ns: u64,
    /// The device that has work to do then, if that is what it is.
    device: Option<usize>,
    is_endless: bool,
}

#[derive(Default)]
struct Turns {
    steps: u64,
    max_steps: u64,
    max_delay_ns: u64,
    /// Since all threads last waited: the steps, what a yield has grown by, and how long the clock ran ahead.
    busy_steps: u64,
    yield_growth_ns: u64,
    delay_ns: u64,
    /// Whether the clock was chosen because no thread could go.
    is_idle: bool,
    /// The thread whose panic is unwinding.
    unwinding: Option<usize>,
    ready: Vec<usize>,
    /// The threads that had not ended when the run was stopped, and whether it was for `max_steps`.
    stuck: Option<(Vec<usize>, bool)>,
}

impl World {
    fn is_ended(&self, rest: &Rest) -> bool {
        let has_news = |DeviceWait { device, points, wakes_seen }: &DeviceWait| {
            let adapter = self.devices[*device].lock();
            let is_reached = points.iter().any(|point| adapter.device.is_reached(point));
            is_reached || adapter.wakes > *wakes_seen || adapter.device.lost.is_some()
        };
        rest.deadline_ns != NEVER && rest.deadline_ns <= self.now_ns
            || rest.device.as_ref().is_some_and(has_news)
    }

    /// Whether a thread does not rest, or no longer.
    fn is_awake(&mut self, thread: usize) -> bool {
        let rest = self.thread(thread).rest.take().filter(|rest| !self.is_ended(rest));
        self.threads[thread].rest = rest;
        self.threads[thread].rest.is_none()
    }

    fn rests(&self) -> impl Iterator<Item = &Rest> {
        self.threads.iter().filter_map(|thread| thread.rest.as_ref())
    }

    fn dues(&self) -> impl Iterator<Item = Due> {
        let deadline = |at_ns, is_endless| Due { at_ns, device: None, is_endless };
        let work = self.rests().filter_map(|rest| {
            let wait = rest.device.as_ref().filter(|wait| !wait.points.is_empty())?;
            let at_ns = self.devices[wait.device].lock().device.next_event_ns()?;
            Some(Due { at_ns, device: Some(wait.device), is_endless: false })
        });
        let timer = self.timers.keys().next().map(move |&(at_ns, _)| deadline(at_ns, false));
        let deadlines = self.rests().map(move |it| deadline(it.deadline_ns, it.is_endless));
        work.chain(timer).chain(deadlines).filter(|due| due.at_ns != NEVER)
    }
}

impl Turns {
    fn choose(&mut self, world: &mut World, tasks: &[&Task], last: usize, yields: bool) -> usize {
        self.busy_steps += 1;
        let yields = last != CLOCK && (yields || self.busy_steps.is_multiple_of(TURN_STEPS));
        if yields {
            let yield_ns = YIELD_NS.0 + self.yield_growth_ns;
            self.yield_growth_ns = YIELD_NS.1.min(yield_ns + yield_ns / 8) - YIELD_NS.0;
            world.now_ns = world.now_ns.saturating_add(yield_ns);
        }
        let soon_ns = world.now().saturating_add(self.max_delay_ns.saturating_sub(self.delay_ns));
        self.ready.clear();
        let threads = tasks.iter().map(|task| usize::from(task.id()));
        self.ready.extend(threads.filter(|&thread| thread != CLOCK && world.is_awake(thread)));
        self.is_idle = self.ready.is_empty();
        if self.is_idle || world.dues().any(|due| !due.is_endless && due.at_ns <= soon_ns) {
            self.ready.insert(0, CLOCK);
        }
        if yields && self.ready.len() > 1 {
            self.ready.retain(|&thread| thread != last);
        }
        // `std` takes a panic for that of all threads, so a lock that another left now would be poisoned.
        self.unwinding = std::thread::panicking().then(|| self.unwinding.unwrap_or(last));
        if let Some(thread) = self.unwinding.filter(|it| *it != CLOCK && self.ready.contains(it)) {
            return thread;
        }
        // A search first lets the same thread go on, and otherwise takes them in turn.
        let first = self.ready.partition_point(|&thread| thread < last.max(CLOCK + 1));
        self.ready.rotate_left(first);
        world.devices[0].lock().device.chooser.thread(&self.ready, yields.then_some(last))
    }
}

struct SeededScheduler(Rc<RefCell<Turns>>);

impl Scheduler for SeededScheduler {
    fn new_execution(&mut self) -> Option<Schedule> {
        None
    }

    fn next_task(&mut self, tasks: &[&Task], last: Option<TaskId>, yields: bool) -> Option<TaskId> {
        let Some(last) = last else { return Some(CLOCK.into()) };
        world::with(|world| {
            if world.is_over {
                return None;
            }
            // An atomic in a native kernel: any other thread would find the device locked.
            if world.is_in_device() && tasks.iter().any(|task| task.id() == last) {
                return Some(last);
            }
            let turns = &mut *self.0.borrow_mut();
            turns.steps += 1;
            let goes_on = turns.steps <= turns.max_steps;
            Some(
                if goes_on { turns.choose(world, tasks, last.into(), yields) } else { CLOCK }
                    .into(),
            )
        })
    }

    fn next_u64(&mut self) -> u64 {
        world::with(|world| world.devices[0].lock().device.chooser.noise().next())
    }
}

/// The clock's task, which ends with the run.
fn keep_time(turns: &RefCell<Turns>) {
    loop {
        switch();
        let turns = &mut *turns.borrow_mut();
        let is_endless = turns.steps > turns.max_steps;
        if is_endless || turns.is_idle && world::with(|it| it.dues().all(|due| due.is_endless)) {
            let threads = (CLOCK + 1..).map_while(|it| Some((it, world::has_ended(it)?)));
            let stuck: Vec<_> = threads.filter(|(_, ended)| !ended).map(|(it, _)| it).collect();
            if !stuck.is_empty() {
                turns.stuck = Some((stuck, is_endless));
                world::with(|world| world.is_over = true);
            }
            return;
        }
        pass_time(turns);
    }
}

/// Moves the clock to the next thing that is due, and lets that happen.
fn pass_time(turns: &mut Turns) {
    let (start_ns, next) = world::with(|it| (it.now(), it.dues().min_by_key(|due| due.at_ns)));
    match next {
        Some(Due { device: Some(place), .. }) => {
            let delay_ns = turns.max_delay_ns.saturating_sub(turns.delay_ns);
            let limit_ns = if turns.is_idle { NEVER } else { start_ns.saturating_add(delay_ns) };
            let (device, points, limit_ns) = world::with(|world| {
                let waits = world.rests().filter_map(|rest| rest.device.as_ref());
                let points = waits.filter(|it| it.device == place).flat_map(|it| &it.points);
                let others = world.dues().filter(|due| due.device != Some(place));
                let limit_ns = others.map(|due| due.at_ns).fold(limit_ns, u64::min);
                (world.devices[place].clone(), points.copied().collect::<Vec<_>>(), limit_ns)
            });
            device.lock().device.wait(&points, false, limit_ns.saturating_sub(start_ns));
        }
        Some(Due { at_ns, .. }) => world::with(|world| world.now_ns = world.now_ns.max(at_ns)),
        None => {}
    }
    let now_ns = world::with(World::now);
    let take_due = |world: &mut World| {
        world.timers.first_entry().filter(|it| it.key().0 <= now_ns).map(|it| it.remove())
    };
    core::iter::from_fn(|| world::with(take_due)).for_each(core::task::Waker::wake);
    turns.delay_ns = turns.delay_ns.saturating_add(now_ns - start_ns);
    if turns.is_idle {
        (turns.busy_steps, turns.yield_growth_ns, turns.delay_ns) = (0, 0, 0);
    }
}

fn config() -> Config {
    let mut config = Config::new();
    (config.failure_persistence, config.silence_warnings) = (FailurePersistence::None, true);
    config
}

/// Shuttle's first execution sets a panic hook, which would add its own advice on replays to every
/// later panic of the process.
fn keep_panic_hook() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let hook = std::panic::take_hook();
        shuttle::Runner::new(shuttle::scheduler::RoundRobinScheduler::new(1), config()).run(|| ());
        std::panic::set_hook(hook);
    });
}

/// What the tasks of one execution borrow from its caller.
struct Lent(Box<dyn FnOnce()>);

// SAFETY: every task of an execution runs on the thread of the system that started it.
unsafe impl Send for Lent {}

impl Lent {
    /// # Safety
    /// It is given to an execution that ends while `code` is valid.
    unsafe fn new<'a>(code: impl FnOnce() + 'a) -> Self {
        // SAFETY: an execution that has ended has run, dropped or leaked the code of every task.
        Self(unsafe {
            core::mem::transmute::<Box<dyn FnOnce() + 'a>, Box<dyn FnOnce()>>(Box::new(code))
        })
    }

    fn run(self) {
        self.0();
    }
}

/// Runs `main` and all that it spawns. If it `may_fail`, an error that it returns is no failure yet.
pub(in crate::testkit) fn execute(
    Settings { max_steps, max_delay_ns, .. }: Settings,
    devices: &Devices,
    may_fail: bool,
    main: impl FnOnce() -> Outcome,
) -> Result<Ended, Failure> {
    keep_panic_hook();
    let turns = Rc::new(RefCell::new(Turns { max_steps, max_delay_ns, ..Turns::default() }));
    let (ended, has_failed, was_unwinding) = (Cell::new(None), Cell::new(false), Cell::new(false));
    let main = || {
        introduce("thread", Some("main"), Location::caller());
        let outcome = catch_unwind(AssertUnwindSafe(main));
        if !outcome.as_ref().is_ok_and(|outcome| outcome.is_ok() || may_fail) {
            let turns = &mut *turns.borrow_mut();
            turns.max_steps = turns.max_steps.min(turns.steps + STEPS_TO_WIND_UP);
            has_failed.set(true);
        }
        ended.set(Some(outcome));
    };
    // SAFETY: both are given to the execution below.
    let main = unsafe { Lent::new(main) };
    let clock = || {
        let stack_bytes = ExecutionState::with(|state| state.config.stack_size);
        ExecutionState::spawn_thread(
            main.0,
            stack_bytes,
            Some("main".into()),
            None,
            Location::caller(),
        );
        keep_time(&turns);
        was_unwinding.set(std::thread::panicking());
    };
    // SAFETY: as above.
    let clock = unsafe { Lent::new(clock) };

    let mut config = config();
    // The clock stops a run first. This bounds the destructors of one that was stopped.
    config.max_steps = MaxSteps::FailAfter(
        max_steps.saturating_add(STEPS_TO_WIND_UP).try_into().unwrap_or(usize::MAX),
    );
    world::replace(Some(World { devices: [devices.first.0.clone()].into(), ..World::default() }));
    tidegate_core::set_scheduler(Some(&Contexts));
    SCHEDULER.set(Some(&Contexts));
    let scheduler = Rc::new(RefCell::new(SeededScheduler(turns.clone())));
    let execution = Execution::new(scheduler, Schedule::new(0));
    let run = || execution.run(&config, || clock.run(), Location::caller());
    let executed = catch_unwind(AssertUnwindSafe(run));
    tidegate_core::set_scheduler(None);
    SCHEDULER.set(None);
    let world = world::replace(None).unwrap_or_default();

    if devices.watches(|watch| watch.real_threads.is_empty()).contains(&false) {
        let cause = "a thread of `std` used the device; take `thread` from the test kit instead";
        return Err(Failure::settings(cause));
    }
    let stuck = turns.borrow_mut().stuck.take();
    match stuck.as_ref().filter(|_| !has_failed.get()) {
        Some((threads, true)) => {
            let cause = format!("the run has not ended after {max_steps} steps (`max_steps`)");
            world.report(world.stall(&cause, threads, "keeps running"));
        }
        Some((threads, false)) => {
            let cause = match was_unwinding.get() {
                true => "after a panic, no thread can go on",
                false => "no thread can go on",
            };
            world.report(world.stall(cause, threads, "waits for another thread"));
        }
        None => {}
    }
    Ok(match executed {
        Err(payload) if stuck.is_none() => Err(payload),
        _ => ended.take().unwrap_or(Err(Box::new(Hung))),
    })
}
