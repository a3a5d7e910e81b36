//! Spreads numbered runs over threads. What comes back is the same for any number of them.

use alloc::{collections::BTreeMap, vec::Vec};
use core::num::NonZeroUsize;
use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

/// More threads than this only take memory.
const MAX_JOBS: usize = 1024;

/// Calls `run` with each number in `runs`, on `jobs` threads or else on one for each core. Returns
/// the lowest number that fails, with its error. `passed` gets the result of every run before that
/// one, in order, so the outcome is the same for any number of threads.
pub fn first_failing<T: Send, E: Send>(
    runs: Range<u64>,
    jobs: Option<NonZeroUsize>,
    run: impl Fn(u64) -> Result<T, E> + Sync,
    passed: impl FnMut(T) + Send,
) -> Option<(u64, E)> {
    let (next, end) = (AtomicU64::new(runs.start), AtomicU64::new(runs.end));
    let finished = Mutex::new((runs.start, BTreeMap::new(), passed));
    // Threads take the runs in order, so all before a failure end.
    let work = || loop {
        let index = Some(next.fetch_add(1, Relaxed)).filter(|&index| index < end.load(Relaxed))?;
        let result = match run(index) {
            Ok(result) => result,
            Err(failure) => {
                end.fetch_min(index, Relaxed);
                return Some((index, failure));
            }
        };
        let (due, early, passed) = &mut *finished.lock().unwrap_or_else(PoisonError::into_inner);
        early.insert(index, result);
        while let Some(result) = early.remove(due) {
            passed(result);
            *due += 1;
        }
    };
    let jobs = jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..jobs.min(MAX_JOBS)).map_while(spawn).collect();
        let own = work();
        let join = |thread: thread::ScopedJoinHandle<'_, _>| {
            thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
        };
        others.into_iter().filter_map(join).chain(own).min_by_key(|(index, _)| *index)
    })
}
