//! Transfers of ordinary memory for the libraries that leave staging to their user.
//! Two slots alternate, so the host's copy of one piece overlaps the device's copy of the other.

use anyhow::Result;
use tidegate_llm::graph::{Graph, Place, Tensor};

use super::Style;

// tidegate's own routine, so that no contender wins by how the host copies.
#[path = "../../../../core/src/memory/bulk.rs"]
mod bulk;

impl Style {
    /// The host's copy to or from a staging slot.
    pub(super) fn host_copy(&self, from: &[u8], to: &mut [u8]) {
        if self.plain_memcpy {
            return to.copy_from_slice(from);
        }
        assert_eq!(from.len(), to.len());
        // SAFETY: the slices are of one length, and cannot overlap.
        unsafe { bulk::copy(from.as_ptr(), to.as_mut_ptr(), from.len()) }
    }
}

/// A library's side of a staged transfer. A slot is the index of a staging tensor.
pub trait Staged {
    /// Waits until `slot` is free, fills it, and starts copying it into `tensor` at `offset`.
    fn send(&mut self, slot: usize, piece: &[u8], tensor: usize, offset: u64) -> Result<()>;
    /// Starts copying part of `tensor` into `slot`, after all earlier work.
    fn request(&mut self, slot: usize, tensor: usize, offset: u64, len: u64) -> Result<()>;
    /// Waits for that copy and takes the piece.
    fn receive(&mut self, slot: usize, piece: &mut [u8]) -> Result<()>;
}

/// Two upload and two readback slots, numbered after a graph's own tensors.
#[derive(Clone, Copy)]
pub struct Slots {
    first: usize,
    bytes: usize,
}

impl Slots {
    /// Gives the slots, and the place and size of every buffer to create.
    pub fn after(graph: &Graph, style: Style) -> (Self, Vec<(Place, u64)>) {
        let shape = |tensor: &Tensor| (tensor.place, tensor.len);
        let mut buffers: Vec<_> = graph.tensors.iter().map(shape).collect();
        let largest = buffers.iter().map(|&(_, len)| len as usize).max().unwrap_or(4);
        let slots = Self { first: buffers.len(), bytes: largest.min(style.piece_bytes) };
        let places = [Place::Upload, Place::Upload, Place::Readback, Place::Readback];
        buffers.extend(places.map(|place| (place, slots.bytes as u64)));
        (slots, buffers)
    }

    pub fn upload(self, job: &mut impl Staged, tensor: usize, bytes: &[u8]) -> Result<()> {
        for (index, piece) in bytes.chunks(self.bytes).enumerate() {
            job.send(self.first + index % 2, piece, tensor, (index * self.bytes) as u64)?;
        }
        Ok(())
    }

    pub fn download(self, job: &mut impl Staged, tensor: usize, bytes: &mut [u8]) -> Result<()> {
        let mut requested = None;
        for (index, piece) in bytes.chunks_mut(self.bytes).enumerate() {
            let slot = self.first + 2 + index % 2;
            job.request(slot, tensor, (index * self.bytes) as u64, piece.len() as u64)?;
            if let Some((slot, piece)) = requested.replace((slot, piece)) {
                job.receive(slot, piece)?;
            }
        }
        requested.map_or(Ok(()), |(slot, piece)| job.receive(slot, piece))
    }
}
