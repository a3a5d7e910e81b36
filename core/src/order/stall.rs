//! What stands in the way of a wait, whether only the host can remove it, and how to say so.

use super::Order;
use super::event::Point;
use super::gate::{GateState, Opener};
use super::stream::DEFAULT_STREAM;
use crate::arena::Id;
use crate::error::{Error, ErrorKind, Result};
use crate::obstacle::{Attempt, Obstacle};

/// The work that a synchronize waits for: all below `horizon`, of one stream or of every stream.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub only: Option<Id>,
    pub horizon: u64,
}

impl Order {
    /// Why a pending point has not passed.
    #[inline]
    pub fn obstacle_to(&self, point: Point) -> Obstacle {
        let gate = if self.gates.live() > 0 { self.holder(point) } else { None };
        gate.map_or(Obstacle::Unfinished, |gate| Obstacle::Held { gate })
    }

    /// The obstacle to report of several. While the device works that is the first, since a wait
    /// must sleep anyway. After that it is one that needs the host, if any does.
    pub fn pick(&self, all: impl Iterator<Item = Obstacle>, device_is_idle: bool) -> Attempt<()> {
        let mut first = None;
        for obstacle in all {
            if !device_is_idle || self.needs_host(obstacle) {
                return Err(obstacle.into());
            }
            first = first.or(Some(obstacle));
        }
        first.map_or(Ok(()), |obstacle| Err(obstacle.into()))
    }

    /// Whether a synchronize of the default stream waits for other streams too.
    pub fn includes_blocking(&self, scope: Scope) -> bool {
        scope.only == Some(DEFAULT_STREAM) && self.has_blocking
    }

    /// The live streams in `scope`: a single one, or else those among `candidates`.
    fn streams_in(
        &self,
        scope: Scope,
        candidates: impl Iterator<Item = Id>,
    ) -> impl Iterator<Item = Id> {
        let is_single = scope.only.is_some() && !self.includes_blocking(scope);
        let others = candidates.take(if is_single { 0 } else { usize::MAX });
        scope.only.into_iter().chain(others).filter(move |&id| {
            let is_named = scope.only.is_none_or(|only| only == id);
            self.streams.find(id).is_some_and(|stream| is_named || stream.blocking)
        })
    }

    /// Asks for the work of a synchronize that starts now to be submitted.
    pub fn begin_synchronize(&mut self, only: Option<Id>) -> Scope {
        let scope = Scope { only, horizon: self.log.next_sequence() };
        let Some(stream) = only else {
            self.want_all();
            return scope;
        };
        self.want_stream(stream);
        let mut next = self.agenda.newest().filter(|_| self.includes_blocking(scope));
        while let Some(other) = next {
            if self.streams[other].blocking {
                self.want_stream(other);
            }
            next = self.agenda.older(other);
        }
        scope
    }

    /// Succeeds once the work in `scope` has finished, with the failure of any of its streams.
    pub fn check_synchronized(&self, scope: Scope, device_is_idle: bool) -> Attempt<Result<()>> {
        let obstacles = self.streams_in(scope, self.agenda.busy()).filter_map(|id| {
            let stream = &self.streams[id];
            stream.head.filter(|&head| self.log[head].sequence < scope.horizon)?;
            let is_held = self.held_from(id) < scope.horizon;
            Some(if is_held { self.obstacle_to(stream.last) } else { Obstacle::Unfinished })
        });
        self.pick(obstacles, device_is_idle)?;
        let all = self.streams.ids().take(if self.has_failures() { usize::MAX } else { 0 });
        let mut failures = self.streams_in(scope, all).filter_map(|id| self.streams[id].failure);
        let failure = failures.find(|failure| failure.from < scope.horizon);
        Ok(failure.map_or(Ok(()), |failure| Err(failure.cause)))
    }

    /// The last entry of a stream, unless the stream is gone.
    pub fn last_point(&self, stream: Id) -> Option<Point> {
        Some(self.streams.find(stream)?.last)
    }

    /// The closed gate that an obstacle comes down to. Room does if only held work takes it.
    pub fn gate_behind(&self, obstacle: Obstacle) -> Option<&GateState> {
        let is_held = |id| self.streams[id].head == self.streams[id].held;
        let gate = match obstacle {
            Obstacle::Held { gate } | Obstacle::RangeHeld { gate } => gate,
            Obstacle::NoRoom(_) if self.agenda.busy().all(is_held) => {
                self.holder(self.streams[self.agenda.newest()?].last)?
            }
            _ => return None,
        };
        Some(&self.gates[gate])
    }

    /// Whether the program itself must act before the obstacle goes away.
    pub fn needs_host(&self, obstacle: Obstacle) -> bool {
        let is_the_hosts = |gate: &GateState| !matches!(gate.opener, Opener::Semaphore(_));
        obstacle == Obstacle::UnpolledCallbacks
            || self.gate_behind(obstacle).is_some_and(is_the_hosts)
    }

    /// The error of a call that gives up at `obstacle`.
    #[cold]
    pub fn explain(&self, obstacle: Obstacle) -> Error {
        use Obstacle::*;
        let kind = match obstacle {
            _ if self.needs_host(obstacle) => ErrorKind::Stalled,
            Unfinished | Held { .. } | UnfinishedCallback => ErrorKind::Timeout,
            _ => ErrorKind::Busy,
        };
        let says = |template| Error::new(kind, template);
        if let Some(gate) = self.gate_behind(obstacle) {
            let template = match (obstacle, gate.opener) {
                (NoRoom(room), _) => room.stall_template(),
                (_, Opener::Program) => "waiting for gate {asked} \"{name}\" to be opened",
                (_, Opener::Step { .. }) => {
                    "waiting for host step {asked} \"{name}\" to be polled and finished"
                }
                (_, Opener::Semaphore(_)) => "waiting for the semaphore of gate {asked} \"{name}\"",
            };
            return says(template).with_name(gate.label).with_amounts(gate.sequence, 0);
        }
        match obstacle {
            NoRoom(room) => says("{name} is taken by work in flight").with_name(room.name()),
            RangeInUse { entry } => says("the device still uses that range, for \"{name}\"")
                .with_name(self.log[entry].label),
            #[cfg(feature = "alloc")]
            RangePinned => says("an unlocked mapping still has that range"),
            #[cfg(feature = "alloc")]
            Unfinished if !self.pins.is_empty() => {
                says("the work has not finished in time; an unlocked mapping may be in its way")
            }
            UnpolledCallbacks => {
                let limit = u64::from(self.callbacks.slots.capacity());
                let error = says("all {allowed} of Limits::{name} await a poll");
                error.with_name("callbacks").with_amounts(limit + 1, limit)
            }
            UnfinishedCallback => says("a callback has not finished in time"),
            _ => says("the work has not finished in time"),
        }
    }
}
