//! `std::sync::mpsc`, with timeouts in virtual time.
//!
//! A thread comes after the sender of what it receives, after the receipt that made room for what it
//! sends, and after the other side once it finds that gone.
#![allow(clippy::missing_errors_doc, reason = "the errors are those of `std`")]

use alloc::{collections::VecDeque, sync::Arc};
use core::{fmt, panic::Location, time::Duration};
use std::sync::Mutex;
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};

use crate::Site;
use crate::testkit::scheduled::blocking::{
    VectorClock, deadline_after, follow, key_of, publish, state, switch, wake,
};
use crate::testkit::scheduled::world::{self, NEVER, Need, Wait};

type Call = &'static Location<'static>;

struct Message<T> {
    value: T,
    order: VectorClock,
    sent: Call,
}

struct State<T> {
    messages: VecDeque<Message<T>>,
    bound: Option<usize>,
    sent: usize,
    received: usize,
    /// With a bound above 0, the receipts whose room no message has taken yet.
    receipts: VecDeque<VectorClock>,
    senders: usize,
    is_receiving: bool,
    /// With a bound of 0, when the receiver last came for a message.
    arrival: VectorClock,
    dropped_senders: VectorClock,
    dropped_receiver: Option<VectorClock>,
}

struct Channel<T>(Mutex<State<T>>);

impl<T> Channel<T> {
    fn new(bound: Option<usize>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            messages: VecDeque::new(),
            bound,
            sent: 0,
            received: 0,
            receipts: VecDeque::new(),
            senders: 1,
            is_receiving: false,
            arrival: VectorClock::new(),
            dropped_senders: VectorClock::new(),
            dropped_receiver: None,
        })))
    }

    #[track_caller]
    fn send(&self, value: T, waits: bool) -> Result<(), TrySendError<T>> {
        let (mut value, sent) = (Some(value), Location::caller());
        let wait = Wait::of("send", Need::Words("room in a channel"));
        let queued = wait.clone().until(key_of(self), if waits { NEVER } else { 0 }, || {
            let state = &mut *state(&self.0);
            if state.dropped_receiver.as_ref().inspect(|order| follow(order)).is_some() {
                return Some(Err(TrySendError::Disconnected(value.take()?)));
            }
            let least_room = usize::from(waits || state.is_receiving);
            if state.bound.is_some_and(|bound| state.messages.len() >= bound.max(least_room)) {
                return None;
            }
            if state.bound == Some(0) {
                follow(&state.arrival);
            } else if state.bound.is_some_and(|bound| state.sent >= bound) {
                state.receipts.pop_front().inspect(follow);
            }
            state.messages.push_back(Message { value: value.take()?, order: publish(), sent });
            state.sent += 1;
            wake(key_of(self));
            Some(Ok((waits && state.bound == Some(0)).then_some(state.sent)))
        });
        match (queued.transpose()?.flatten(), value) {
            (_, Some(value)) => Err(TrySendError::Full(value)),
            (Some(count), _) => self.await_receipt(wait, count),
            _ => Ok(()),
        }
    }

    /// In a channel without room, a send lasts until `count` messages have been received.
    fn await_receipt(&self, wait: Wait, count: usize) -> Result<(), TrySendError<T>> {
        let refused = wait.until(key_of(self), NEVER, || {
            let state = &mut *state(&self.0);
            if state.received >= count {
                follow(&state.arrival);
                return Some(None);
            }
            follow(state.dropped_receiver.as_ref()?);
            Some(state.messages.pop_front())
        });
        refused.flatten().map_or(Ok(()), |message| Err(TrySendError::Disconnected(message.value)))
    }

    fn receive(&self, deadline_ns: u64, call: Call) -> Result<T, RecvTimeoutError> {
        let wait = Wait { need: Need::Words("a message"), site: Some(Site::of_host("recv", call)) };
        let received = wait.until(key_of(self), deadline_ns, || {
            let state = &mut *state(&self.0);
            if state.bound == Some(0) {
                state.arrival = publish();
            }
            let Some(Message { value, order, sent }) = state.messages.pop_front() else {
                state.is_receiving = true;
                return (state.senders == 0).then(|| {
                    follow(&state.dropped_senders);
                    Err(RecvTimeoutError::Disconnected)
                });
            };
            follow(&order);
            world::with_me(|me| me.last_message = Some(Site::of_host("send", sent)));
            state.received += 1;
            state.receipts.extend(state.bound.filter(|&bound| bound > 0).map(|_| publish()));
            wake(key_of(self));
            Some(Ok(value))
        });
        state(&self.0).is_receiving = false;
        received.unwrap_or(Err(RecvTimeoutError::Timeout))
    }
}

/// Another thread may act before a side of a channel is dropped. One that outlives its run just goes.
fn before_drop() -> VectorClock {
    if world::is_running() {
        switch();
    }
    publish()
}

/// A channel that takes any number of messages.
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let channel = Channel::new(None);
    (Sender(channel.clone()), Receiver(channel))
}

/// A channel that takes `bound` messages. With 0, a send waits until it is received.
pub fn sync_channel<T>(bound: usize) -> (SyncSender<T>, Receiver<T>) {
    let channel = Channel::new(Some(bound));
    (SyncSender(Sender(channel.clone())), Receiver(channel))
}

/// The sending side of a [`channel`].
pub struct Sender<T>(Arc<Channel<T>>);

impl<T> Sender<T> {
    /// Sends a message.
    #[track_caller]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        let refused = |(TrySendError::Full(it) | TrySendError::Disconnected(it))| SendError(it);
        self.0.send(value, true).map_err(refused)
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        state(&self.0.0).senders += 1;
        Self(self.0.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        let (order, mut state) = (before_drop(), state(&self.0.0));
        state.dropped_senders.update(&order);
        state.senders -= 1;
        wake(key_of(&*self.0));
    }
}

/// The sending side of a [`sync_channel`].
pub struct SyncSender<T>(Sender<T>);

impl<T> SyncSender<T> {
    /// Sends a message, once there is room.
    #[track_caller]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        self.0.send(value)
    }

    /// Sends a message if there is room.
    #[track_caller]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        self.0.0.send(value, false)
    }
}

impl<T> Clone for SyncSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The receiving side of a channel.
pub struct Receiver<T>(Arc<Channel<T>>);

impl<T> Receiver<T> {
    /// Waits for a message.
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.0.receive(NEVER, Location::caller()).or(Err(RecvError))
    }

    /// Waits for a message, for a limited time.
    #[track_caller]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.0.receive(deadline_after(timeout), Location::caller())
    }

    /// Takes a message if there is one.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.0.receive(0, Location::caller()).map_err(|error| match error {
            RecvTimeoutError::Timeout => TryRecvError::Empty,
            RecvTimeoutError::Disconnected => TryRecvError::Disconnected,
        })
    }

    /// Returns an iterator that waits for each message, until every sender is gone.
    #[track_caller]
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self, Location::caller())
    }

    /// Returns an iterator over the messages that have arrived. It never waits.
    #[track_caller]
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self, Location::caller())
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let (order, mut state) = (before_drop(), state(&self.0.0));
        state.dropped_receiver = Some(order);
        // Without room, the one message is its sender's, who takes it back.
        let unread = (state.bound != Some(0)).then(|| core::mem::take(&mut state.messages));
        wake(key_of(&*self.0));
        drop((state, unread));
    }
}

/// Each keeps the line that made it, since `next` is often called from inside `std`.
macro_rules! iterators {
    ($($(#[$doc:meta])* $name:ident $(<$life:lifetime>)? ($receiver:ty) $deadline_ns:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name<$($life,)? T>($receiver, Call);

        impl<$($life,)? T> Iterator for $name<$($life,)? T> {
            type Item = T;

            fn next(&mut self) -> Option<T> {
                self.0.0.receive($deadline_ns, self.1).ok()
            }
        }
    )*};
}

iterators! {
    /// The iterator of [`Receiver::iter`].
    Iter<'a> (&'a Receiver<T>) NEVER;
    /// The iterator of [`Receiver::try_iter`].
    TryIter<'a> (&'a Receiver<T>) 0;
    /// The same as [`Iter`], for a receiver that it owns.
    IntoIter (Receiver<T>) NEVER;
}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    #[track_caller]
    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    #[track_caller]
    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self, Location::caller())
    }
}

macro_rules! opaque {
    ($($name:ident)*) => {$(
        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque!(Sender SyncSender Receiver);
