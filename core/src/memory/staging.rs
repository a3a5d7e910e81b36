//! The budget of staging memory.
//!
//! Pieces that only the host can release (those of held work, and of read events) never take the
//! last piece, so a transfer on a free stream can always move.

use crate::limits::Limits;

/// Large enough to hide the cost of a submit, small enough that the device starts early. On an H100,
/// pieces of half this size upload 2 to 3% slower.
const MAX_PIECE_BYTES: u64 = 8 << 20;
/// A server's devices write into a few MiB of its last cache, so a read is fastest if all its pieces
/// fit there: on an H100's Xeon, two of 2 MiB move half as much again as three of 4 MiB.
pub(crate) const MAX_READ_PIECE_BYTES: u64 = 2 << 20;

#[derive(Default)]
pub(crate) struct Staging {
    pub bytes: u64,
    pub pieces: u32,
    /// The pieces of read events, which only the program can release.
    pub read_events: u32,
    pub peak_bytes: u64,
    pub peak_pieces: u32,
}

/// What the pieces in use may add up to.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub bytes: u64,
    pub pieces: u32,
}

impl Allowance {
    /// The allowance when a piece is added; `pinned` if only the host can release that piece.
    pub fn new(limits: &Limits, pinned: bool) -> Self {
        let (bytes, pieces) = if pinned { (piece_bytes(limits), 1) } else { (0, 0) };
        Self {
            bytes: limits.staging_bytes.saturating_sub(bytes),
            pieces: limits.staging_pieces.saturating_sub(pieces),
        }
    }
}

/// The size of the pieces that a large transfer goes in.
pub(crate) fn piece_bytes(limits: &Limits) -> u64 {
    (limits.staging_bytes / 4).clamp(8, MAX_PIECE_BYTES)
}

impl Staging {
    pub fn take(&mut self, bytes: u64) {
        self.bytes += bytes;
        self.pieces += 1;
        self.peak_bytes = self.peak_bytes.max(self.bytes);
        self.peak_pieces = self.peak_pieces.max(self.pieces);
    }

    pub fn give_back(&mut self, bytes: u64) {
        self.bytes -= bytes;
        self.pieces -= 1;
    }
}
