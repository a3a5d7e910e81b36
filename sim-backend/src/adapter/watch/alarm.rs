//! Wakes a task that has awaited a gate for too long, in a run with real threads.
//!
//! Nothing tells whether a real thread will still open the gate, so it gets the time that a blocking
//! wait would give it. Wakers are woken and dropped on a thread of the alarm's own, outside all locks.

use alloc::vec::Vec;
use core::{task::Waker, time::Duration};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

#[derive(Default)]
pub(super) struct Alarm {
    /// Takes a waker to keep, or `None` to wake all now. The thread ends when this is dropped.
    requests: Option<Sender<Option<Waker>>>,
    /// When a task first rested after the program last did anything.
    quiet_since: Option<Instant>,
}

impl Alarm {
    pub fn note_activity(&mut self) {
        self.quiet_since = None;
    }

    /// Has `waker` woken after `patience_ns`. Returns whether the program has been quiet for that
    /// long, and nothing but the program could end that.
    pub fn set(&mut self, waker: &Waker, patience_ns: u64, is_endless: bool) -> bool {
        let patience = Duration::from_nanos(patience_ns).max(Duration::from_millis(1));
        let quiet = self.quiet_since.get_or_insert_with(Instant::now).elapsed();
        let requests = self.requests.get_or_insert_with(|| {
            let (requests, inbox) = mpsc::channel();
            std::thread::spawn(move || keep_wakers(&inbox, patience));
            requests
        });
        _ = requests.send(Some(waker.clone()));
        is_endless && quiet >= patience
    }

    /// Wakes the tasks now.
    pub fn ring(&mut self) {
        self.note_activity();
        self.requests.iter().for_each(|requests| _ = requests.send(None));
    }

    /// Lets go of the wakers, which may own the device through their tasks.
    pub fn stop(&mut self) {
        self.requests = None;
    }
}

fn keep_wakers(inbox: &Receiver<Option<Waker>>, patience: Duration) {
    let mut wakers: Vec<Waker> = Vec::new();
    loop {
        match inbox.recv_timeout(patience) {
            Ok(Some(new)) if wakers.iter().any(|waker| waker.will_wake(&new)) => {}
            Ok(Some(new)) => wakers.push(new),
            Ok(None) | Err(RecvTimeoutError::Timeout) => wakers.drain(..).for_each(Waker::wake),
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
