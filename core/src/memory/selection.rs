//! Which of a device's memory types serves each kind of buffer.

use crate::command::MemoryKind;
use crate::info::MemoryType;

/// The best type among those in the mask `allowed`. Ties go to the first, as Vulkan lists the
/// faster one first.
pub(crate) fn choose(types: &[MemoryType], allowed: u32, kind: MemoryKind) -> Option<u8> {
    let usable = (0..32).zip(types).filter(|(index, memory)| {
        allowed >> index & 1 != 0 && (memory.host_visible || kind == MemoryKind::Device)
    });
    let best = usable.min_by_key(|(_, memory)| {
        let (local, size) = (memory.device_local, !memory.heap_bytes);
        match kind {
            // The small host-visible window of a discrete card must not attract device buffers.
            MemoryKind::Device => (!local, false, size, memory.host_visible, false),
            // The device reads uncached memory without snooping the host's caches.
            MemoryKind::Upload => (local, !memory.coherent, size, memory.cached, false),
            // Uncached reads are some hundred times slower.
            MemoryKind::Readback => (!memory.cached, local, size, false, !memory.coherent),
        }
    });
    best.map(|(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn discrete() -> [MemoryType; 4] {
        let uncached = |memory| MemoryType { cached: false, ..memory };
        [
            uncached(MemoryType::unified(2, 256 << 20)),
            MemoryType::device(0, 8 << 30),
            uncached(MemoryType::host(1, 16 << 30)),
            MemoryType { coherent: false, ..MemoryType::host(1, 16 << 30) },
        ]
    }

    #[test]
    fn each_kind_gets_its_own_type_on_a_discrete_card() {
        let kinds = [MemoryKind::Device, MemoryKind::Upload, MemoryKind::Readback];
        assert_eq!(kinds.map(|kind| choose(&discrete(), !0, kind)), [Some(1), Some(2), Some(3)]);
    }

    #[test]
    fn only_allowed_types_are_chosen_and_mapped_kinds_must_map() {
        assert_eq!(choose(&discrete(), 0b0101, MemoryKind::Device), Some(0));
        assert_eq!(choose(&discrete(), 0b0010, MemoryKind::Upload), None);
    }
}
