//! Device addresses of buffers. None is ever given out twice, and a gap follows each buffer, so a
//! bad address tells what went wrong.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::{format, string::String};
use core::ops::Range;

use super::Memory;
use crate::table::Id;

/// Far from small integers, and from the low half of a true address.
const FIRST: u64 = 0x7a << 32;
const GAP: u64 = 1 << 20;
/// Destroyed buffers whose names are kept.
const MAX_REMEMBERED: usize = 1024;

#[derive(Default)]
pub(super) struct Addresses {
    used: u64,
    live: BTreeMap<u64, Id>,
    destroyed: VecDeque<(Range<u64>, String)>,
    /// The end of the highest buffer that has left `destroyed`.
    forgotten: u64,
}

impl Addresses {
    pub fn retire(&mut self, addresses: Range<u64>, name: String) {
        self.live.remove(&addresses.start);
        self.destroyed.push_back((addresses, name));
        if self.destroyed.len() > MAX_REMEMBERED
            && let Some((oldest, _)) = self.destroyed.pop_front()
        {
            self.forgotten = self.forgotten.max(oldest.end);
        }
    }
}

impl Memory {
    /// The device address of a buffer's first byte; 0 if there is no such buffer.
    pub fn address(&mut self, buffer: Id) -> u64 {
        let Some(resource) = self.resources.get_mut(buffer) else { return 0 };
        let Addresses { used, live, .. } = &mut self.addresses;
        *resource.address.get_or_insert_with(|| {
            let address = FIRST + *used;
            *used += resource.bytes.next_multiple_of(GAP) + GAP;
            live.insert(address, buffer);
            address
        })
    }

    /// Each buffer whose address was asked for.
    pub(crate) fn addressed(&self) -> impl Iterator<Item = (u64, Id)> {
        self.addresses.live.iter().map(|(&address, &buffer)| (address, buffer))
    }

    /// Why a kernel cannot reach `address`.
    pub(crate) fn explain_address(&self, address: u64) -> String {
        let Addresses { live, destroyed, forgotten, .. } = &self.addresses;
        if let Some((_, name)) = destroyed.iter().find(|(range, _)| range.contains(&address)) {
            return format!("The address is stale: it lay in {name}, which was destroyed");
        }
        let below = live.range(..=address).next_back();
        match below.and_then(|(first, &id)| Some((address - first, id, self.resources.get(id)?))) {
            Some((offset, id, buffer)) if offset < buffer.bytes => match self.placed(id) {
                Some(_) => format!(
                    "The access is undeclared: it starts at byte {offset} of {}, and leaves the \
                     ranges that the dispatch may reach",
                    buffer.name()
                ),
                None => format!("The address is stale: the memory of {} was freed", buffer.name()),
            },
            Some((offset, _, buffer)) if offset - buffer.bytes < GAP => format!(
                "The address is wild: it is byte {offset} of {}, which has {}",
                buffer.name(),
                buffer.bytes
            ),
            _ if (FIRST..*forgotten).contains(&address) => {
                "The address is wild, or that of a buffer which was destroyed long ago".into()
            }
            _ => "The address is wild: no buffer ever had it".into(),
        }
    }
}
