//! The budget of staging memory.
//!
//! Pieces that only the host can release (those of held work, and of read events) never take the
//! last piece, so a transfer on a free stream can always move.

use crate::error::{Error, ErrorKind};
use crate::limits::Limits;
use crate::obstacle::{Attempt, Obstacle, Room};

/// Large enough to hide the cost of a submit, small enough that the device starts early. On an H100,
/// pieces of half this size upload 2 to 3% slower.
const MAX_PIECE_BYTES: u64 = 8 << 20;
/// A server's devices write into a few MiB of its last cache, so a read is fastest if all its pieces
/// fit there: on an H100's Xeon, two of 2 MiB move half as much again as three of 4 MiB.
pub(crate) const MAX_READ_PIECE_BYTES: u64 = 2 << 20;

/// The size of the pieces that a large transfer goes in.
pub(crate) fn piece_bytes(limits: &Limits) -> u64 {
    (limits.staging_bytes / 4).clamp(8, MAX_PIECE_BYTES)
}

#[derive(Default)]
pub(super) struct Staging {
    bytes: u64,
    pieces: u32,
    /// The pieces of read events, which only the program can release.
    read_events: u32,
    peak_bytes: u64,
    peak_pieces: u32,
}

impl Staging {
    /// Whether work in flight will give back any piece.
    pub fn is_reclaimable(&self) -> bool {
        self.pieces > self.read_events
    }

    /// Checks that a piece fits; `pinned` if only the host could release it.
    pub fn check_room(&self, limits: &Limits, bytes: u64, pinned: bool) -> Attempt<()> {
        let spare_bytes = if pinned { piece_bytes(limits).min(limits.staging_bytes) } else { 0 };
        Error::check_limit("staging_bytes", bytes + spare_bytes, limits.staging_bytes)?;
        let pieces = u64::from(self.pieces + 1 + u32::from(pinned));
        for (room, needed, limit) in [
            (Room::StagingPieces, pieces, limits.staging_pieces.into()),
            (Room::StagingBytes, self.bytes + bytes + spare_bytes, limits.staging_bytes),
        ] {
            if needed > limit && self.is_reclaimable() {
                return Err(Obstacle::NoRoom(room).into());
            } else if needed > limit {
                let template = "Limits::{name} is {allowed}, but {asked} is needed, counting the \
                                reads that were not yet taken or discarded";
                let full = Error::new(ErrorKind::Full, template).with_name(room.name());
                return Err(full.with_amounts(needed, limit).into());
            }
        }
        Ok(())
    }

    pub fn take(&mut self, bytes: u64, of_read_event: bool) {
        self.bytes += bytes;
        self.pieces += 1;
        self.read_events += u32::from(of_read_event);
        self.peak_bytes = self.peak_bytes.max(self.bytes);
        self.peak_pieces = self.peak_pieces.max(self.pieces);
    }

    /// The program has taken or discarded a read event, whose piece now waits only for the device.
    pub fn end_read_event(&mut self) {
        self.read_events -= 1;
    }

    pub fn give_back(&mut self, bytes: u64) {
        self.bytes -= bytes;
        self.pieces -= 1;
    }

    /// `peak` starts as the configured limits. What sufficed includes the spare piece.
    pub fn report_use(&self, now: &mut Limits, peak: &mut Limits) {
        (now.staging_bytes, now.staging_pieces) = (self.bytes, self.pieces);
        let (bytes, pieces) = match self.peak_pieces {
            0 => (0, 0),
            pieces => (self.peak_bytes + piece_bytes(peak), pieces + 1),
        };
        peak.staging_bytes = peak.staging_bytes.min(bytes);
        peak.staging_pieces = peak.staging_pieces.min(pieces);
    }
}
