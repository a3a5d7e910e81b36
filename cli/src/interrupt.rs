//! Delays Ctrl-C and other terminating signals while there are temporary files, so that those are
//! removed first.

use crate::report::Result;
use signal_hook::{consts::TERM_SIGNALS, flag, low_level};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// The signal that has come, or 0.
pub struct Interrupt(Arc<AtomicUsize>);

impl Interrupt {
    /// Fails once a signal has come.
    pub fn check(&self) -> io::Result<()> {
        if self.0.load(SeqCst) == 0 { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
    }
}

/// Does `work`. A signal that comes meanwhile ends the process as usual, once `work` has returned.
/// A process calls this once: afterwards signals are never held back again.
pub fn deferred(work: impl FnOnce(&Interrupt) -> Result<()>) -> Result<()> {
    let (interrupt, is_done) = (Interrupt(Arc::default()), Arc::new(AtomicBool::new(false)));
    for &signal in TERM_SIGNALS {
        flag::register_usize(signal, interrupt.0.clone(), signal as usize)?;
        flag::register_conditional_default(signal, is_done.clone())?;
    }
    let outcome = work(&interrupt);
    is_done.store(true, SeqCst);
    if let signal @ 1.. = interrupt.0.load(SeqCst) {
        low_level::emulate_default_handler(signal as i32)?;
    }
    outcome
}
