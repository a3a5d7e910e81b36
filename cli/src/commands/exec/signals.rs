//! Passes the signals that ask `exec` to end on to its program, so that the report is still written.
//!
//! A CI runner signals only the process that it started. A terminal signals the program itself too,
//! so what comes from there is noted and not sent a second time.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// The process id of the program that is running, or 0.
static PROGRAM: AtomicI32 = AtomicI32::new(0);
/// The last signal that has come, or 0.
static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// The signal that has asked `exec` to end, if one has.
pub fn received() -> Option<u8> {
    Some(RECEIVED.load(SeqCst) as u8).filter(|&signal| signal != 0)
}

/// Runs a program to its end, and makes it the one that gets the signals meanwhile.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let mut program = command.spawn()?;
    PROGRAM.store(program.id() as i32, SeqCst);
    #[cfg(unix)]
    if let Some(early) = received() {
        send(early.into());
    }
    let status = program.wait();
    PROGRAM.store(0, SeqCst);
    status
}

#[cfg(unix)]
fn send(signal: libc::c_int) {
    if let program @ 1.. = PROGRAM.load(SeqCst) {
        // SAFETY: `kill` takes no pointer, and may be called in a signal handler.
        unsafe { libc::kill(program, signal) };
    }
}

/// Does `work`, during which the signals do not end this process. One that is ignored stays so.
#[cfg(unix)]
pub fn forwarded<T>(work: impl FnOnce() -> T) -> T {
    use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int, c_void, sigaction, siginfo_t};

    extern "C" fn handle(signal: c_int, info: *mut siginfo_t, _: *mut c_void) {
        RECEIVED.store(signal, SeqCst);
        // SAFETY: `SA_SIGINFO` makes the system pass `info`. It names no process for a terminal.
        if !matches!(signal, SIGINT | SIGQUIT) || unsafe { (*info).si_pid() } != 0 {
            send(signal);
        }
    }

    // SAFETY: zeros are an action with an empty mask, and `handle` is async-signal-safe.
    let earlier = [SIGTERM, SIGINT, SIGHUP, SIGQUIT].map(|signal| unsafe {
        let (mut ours, mut earlier): (sigaction, sigaction) = std::mem::zeroed();
        ours.sa_sigaction = handle as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        sigaction(signal, std::ptr::null(), &mut earlier);
        if earlier.sa_sigaction != libc::SIG_IGN {
            sigaction(signal, &ours, std::ptr::null_mut());
        }
        (signal, earlier)
    });
    let outcome = work();
    for (signal, action) in earlier {
        // SAFETY: the system gave this action for this signal.
        unsafe { sigaction(signal, &action, std::ptr::null_mut()) };
    }
    outcome
}

#[cfg(not(unix))]
pub fn forwarded<T>(work: impl FnOnce() -> T) -> T {
    work()
}
