//! Progress on standard error: nothing for a short job, else a bar on a terminal or lines in a log.

use crate::report::note;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

const FIRST: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);
const NEXT_LINE: Duration = Duration::from_secs(10);
const WIDTH: usize = 24;

/// Does `job`, which counts up the `unit`s that it has done, to `total` if that is known.
pub fn show<T>(unit: &str, total: Option<u64>, job: impl FnOnce(&AtomicU64) -> T) -> T {
    let (done, (running, ended)) = (&AtomicU64::new(0), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || draw(unit, total, done, &ended));
        let _running = running;
        job(done)
    })
}

fn draw(unit: &str, total: Option<u64>, done: &AtomicU64, ended: &Receiver<()>) {
    let (started, is_terminal) = (Instant::now(), io::stderr().is_terminal());
    let mut pause = FIRST;
    while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let line = line(unit, done.load(Ordering::Relaxed), total, started.elapsed());
        if is_terminal {
            redraw(&line);
        } else {
            note(line);
        }
        pause = if is_terminal { REDRAW } else { NEXT_LINE };
    }
    if pause == REDRAW {
        redraw("");
    }
}

fn redraw(line: &str) {
    // With standard error closed there is nobody to tell.
    let _ = write!(io::stderr(), "\r{line}\x1b[K");
}

fn line(unit: &str, done: u64, total: Option<u64>, elapsed: Duration) -> String {
    let Some(total) = total else { return format!("{done} {unit}") };
    // A comparison may make one run more than it planned, as its reference.
    let done = done.min(total);
    let share = done as f64 / total as f64;
    let bar =
        format!("[{:-<WIDTH$}] {done}/{total} {unit}", "#".repeat((share * WIDTH as f64) as _));
    match done {
        0 => bar,
        _ => format!("{bar}, {:.0} s left", elapsed.as_secs_f64() * (1.0 - share) / share),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_and_the_time_left_follow_the_share_that_is_done() {
        let at = |done, total| line("runs", done, total, Duration::from_secs(2));
        assert_eq!(at(0, Some(8)), "[------------------------] 0/8 runs");
        assert_eq!(at(2, Some(8)), "[######------------------] 2/8 runs, 6 s left");
        assert_eq!(at(9, Some(8)), "[########################] 8/8 runs, 0 s left");
        assert_eq!(at(2, None), "2 runs");
    }
}
