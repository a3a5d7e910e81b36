//! Why a step of the engine stopped: an obstacle that may go away, or an error that will not.
//!
//! A step that is blocked changes nothing, so its caller can sleep and take it again. An obstacle
//! becomes an [`Error`] only when a call gives up waiting.

use crate::arena::Id;
use crate::error::Error;
use crate::limits::Limits;

/// The result of a step that may have to be taken again.
pub type Attempt<T> = Result<T, Stop>;

/// Why a step or a wait did not finish. A wait that gives up has an `Error` for its obstacle.
#[derive(Clone, Copy, Debug)]
pub enum Stop<O = Obstacle> {
    Blocked(O),
    Failed(Error),
}

/// What keeps a step from finishing now. Its ids hold until the engine next changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The awaited work has not finished.
    Unfinished,
    /// This closed gate holds the awaited work.
    Held { gate: Id },
    /// Pending work takes up room that the step needs.
    NoRoom(Room),
    /// This entry of the log uses the bytes that the host asks for.
    RangeInUse { entry: Id },
    /// This closed gate holds work that comes before the host's use of those bytes.
    RangeHeld { gate: Id },
    /// A mapping outside the lock has those bytes.
    #[cfg(feature = "alloc")]
    RangePinned,
    /// The table of callbacks is full of ones that are due.
    UnpolledCallbacks,
    /// A callback that comes first has not returned.
    UnfinishedCallback,
}

impl<O> From<Error> for Stop<O> {
    #[inline]
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Obstacle> for Stop {
    #[inline]
    fn from(obstacle: Obstacle) -> Self {
        Self::Blocked(obstacle)
    }
}

impl From<Stop<Error>> for Error {
    #[inline]
    fn from((Stop::Blocked(error) | Stop::Failed(error)): Stop<Error>) -> Self {
        error
    }
}

macro_rules! rooms {
    ($($room:ident: $prefix:literal $name:literal,)*) => {
        /// Room that work gives back when it finishes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Room {
            $($room,)*
        }

        impl Room {
            pub(crate) const fn name(self) -> &'static str {
                match self {
                    $(Self::$room => $name,)*
                }
            }

            /// The message for a stall. An error has one name, which there is the gate's.
            pub(crate) const fn stall_template(self) -> &'static str {
                match self {
                    $(Self::$room => concat!(
                        $prefix, $name,
                        " is used up by work that is waiting for gate or host step {asked} \"{name}\""
                    ),)*
                }
            }
        }
    };
}

rooms! {
    Blocks: "Limits::" "blocks",
    Buffers: "Limits::" "buffers",
    Callbacks: "Limits::" "callbacks",
    Commands: "Limits::" "commands",
    DeviceMemory: "" "device memory",
    ListCommands: "Limits::" "list_commands",
    Lists: "Limits::" "lists",
    StagingBytes: "Limits::" "staging_bytes",
    StagingPieces: "Limits::" "staging_pieces",
    Streams: "Limits::" "streams",
    Variants: "Limits::" "variants",
    WideBindings: "Limits::" "wide_bindings",
}

impl Room {
    /// Stops a step that finds all `limit` taken. Waiting helps only if some is `reclaimable`.
    #[cold]
    pub(crate) fn exhausted(self, limit: u32, reclaimable: bool) -> Stop {
        if reclaimable {
            Obstacle::NoRoom(self).into()
        } else {
            Limits::full(self.name(), limit).into()
        }
    }
}
