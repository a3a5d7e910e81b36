//! Chooses the queues to use from a device's families. The first queue runs every command.

use alloc::vec::Vec;
use ash::vk::{self, QueueFlags};
use tidegate_core::QueueInfo;

const MAX_COMPUTE_QUEUES: u32 = 4;
const MAX_TRANSFER_QUEUES: u32 = 2;
pub(crate) const MAX_QUEUES: usize = (MAX_COMPUTE_QUEUES + MAX_TRANSFER_QUEUES) as usize;

/// The queues to use, family after family; none if the device cannot compute.
pub(crate) fn choose(families: &[vk::QueueFamilyProperties], single: bool) -> Vec<QueueInfo> {
    // A family with few abilities is an engine of its own, and not, say, the video decoder.
    let narrowest = |with, without| {
        let fits = |flags: QueueFlags| flags.contains(with) && !flags.intersects(without);
        let found = (0..).zip(families).filter(|(_, it)| fits(it.queue_flags));
        let best = found.min_by_key(|(_, it)| it.queue_flags.as_raw().count_ones());
        best.map(|(index, family)| (index, family.queue_count))
    };
    // Queues of a graphics family do not overlap, and a dependency between them is slow.
    let general = narrowest(QueueFlags::COMPUTE, QueueFlags::empty()).map(|(index, _)| (index, 1));
    let Some((family, count)) = narrowest(QueueFlags::COMPUTE, QueueFlags::GRAPHICS).or(general)
    else {
        return Vec::new();
    };
    let mut queues =
        alloc::vec![QueueInfo::compute(family); count.min(MAX_COMPUTE_QUEUES) as usize];
    if let Some((family, count)) =
        narrowest(QueueFlags::TRANSFER, QueueFlags::COMPUTE | QueueFlags::GRAPHICS)
    {
        queues.extend((0..count.min(MAX_TRANSFER_QUEUES)).map(|_| QueueInfo::transfer(family)));
    }
    queues.truncate(if single { 1 } else { MAX_QUEUES });
    queues
}

/// Each family of `queues` with its number of queues.
pub(crate) fn families(queues: &[QueueInfo]) -> impl Iterator<Item = (u32, usize)> {
    queues.chunk_by(|a, b| a.family == b.family).map(|same| (same[0].family, same.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn family(flags: u32, count: u32) -> vk::QueueFamilyProperties {
        let family = vk::QueueFamilyProperties::default();
        family.queue_flags(QueueFlags::from_raw(flags)).queue_count(count)
    }

    #[test]
    fn a_discrete_card_gives_its_compute_and_copy_engines() {
        let (all, video, copy, compute) = (0b1111, 0b10_1100, 0b1100, 0b1110);
        let card = [family(all, 16), family(video, 7), family(copy, 3), family(compute, 8)];
        let queues = choose(&card, false);
        assert_eq!(families(&queues).collect::<Vec<_>>(), [(3, 4), (2, 2)]);
        assert_eq!(queues.iter().filter(|queue| queue.compute).count(), 4);
        assert_eq!(choose(&card, true), [QueueInfo::compute(3)]);
    }

    #[test]
    fn a_graphics_family_gives_one_queue_and_a_copy_engine_alone_none() {
        assert_eq!(choose(&[family(0b111, 16)], false), [QueueInfo::compute(0)]);
        assert_eq!(choose(&[family(0b100, 2)], false), []);
    }
}
