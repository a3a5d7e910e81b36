//! A record packs an access into one word: from the top, its workgroup's serial number, its time,
//! its lane and its site. So a workgroup's accesses before some time form one range of numbers.

use super::clocks::{Block, Clock};
use super::model::{Grid, Scope};

/// Zero is no access. The top bit is never set.
pub type Record = u64;

/// The widths of a record's fields, which follow the size of the kernel and of the dispatch.
#[derive(Clone, Copy)]
pub struct Layout {
    lane_shift: u32,
    time_shift: u32,
    serial_shift: u32,
    subgroup_bits: u32,
    /// The bits that tell invocations apart.
    invocation_mask: u64,
}

const LEAST_TIME_BITS: u32 = 16;

fn bits_for(count: u64) -> u32 {
    u64::BITS - count.saturating_sub(1).leading_zeros()
}

impl Layout {
    pub fn new(grid: Grid, sites: usize) -> Self {
        let (lane_shift, lane_bits) = (bits_for(sites as u64), bits_for(grid.lanes as u64));
        let time_shift = lane_shift + lane_bits;
        let time_bits = (63 - time_shift).saturating_sub(bits_for(grid.workgroups));
        let serial_shift = time_shift + time_bits.clamp(LEAST_TIME_BITS, Clock::BITS);
        Self {
            lane_shift,
            time_shift,
            serial_shift,
            subgroup_bits: bits_for(grid.subgroup_size as u64).min(lane_bits),
            invocation_mask: !0 << serial_shift | ((1 << time_shift) - (1 << lane_shift)),
        }
    }

    pub fn last_serial(&self) -> u64 {
        u64::MAX >> 1 >> self.serial_shift
    }

    pub fn last_time(&self) -> Clock {
        Clock::MAX >> (Clock::BITS - (self.serial_shift - self.time_shift))
    }

    /// The least record of a workgroup at a time.
    pub fn start(&self, serial: u64, time: Clock) -> Record {
        serial << self.serial_shift | u64::from(time) << self.time_shift
    }

    /// Completes a record that has all but its lane.
    #[inline(always)]
    pub fn with_lane(&self, record: Record, lane: u16) -> Record {
        record | u64::from(lane) << self.lane_shift
    }

    #[inline(always)]
    pub fn site(&self, record: Record) -> usize {
        (record & ((1 << self.lane_shift) - 1)) as usize
    }

    pub fn lane(&self, record: Record) -> u16 {
        ((record & ((1 << self.time_shift) - 1)) >> self.lane_shift) as u16
    }

    pub fn time(&self, record: Record) -> Clock {
        (record >> self.time_shift) as Clock & self.last_time()
    }

    #[inline(always)]
    pub fn serial(&self, record: Record) -> u64 {
        record >> self.serial_shift
    }

    #[inline(always)]
    pub fn is_same_invocation(&self, one: Record, other: Record) -> bool {
        (one ^ other) & self.invocation_mask == 0
    }

    /// The narrowest scope that holds the invocations of both.
    #[inline(always)]
    pub fn distance(&self, one: Record, other: Record) -> Scope {
        match (one ^ other) & self.invocation_mask {
            0 => Scope::Invocation,
            bits if bits >> self.serial_shift != 0 => Scope::Device,
            bits if bits >> self.lane_shift >> self.subgroup_bits != 0 => Scope::Workgroup,
            _ => Scope::Subgroup,
        }
    }

    /// An invocation's number in vector clocks.
    pub fn invocation(&self, serial: u64, lane: u16) -> u64 {
        serial << self.bits(Scope::Workgroup) | u64::from(lane)
    }

    /// The low bits in which the numbers of a scope's invocations differ.
    pub fn bits(&self, scope: Scope) -> u32 {
        match scope {
            Scope::Invocation => 0,
            Scope::Subgroup => self.subgroup_bits,
            Scope::Workgroup => self.time_shift - self.lane_shift,
            Scope::Device => 63,
        }
    }

    pub fn block(&self, serial: u64, lane: u16, scope: Scope) -> Block {
        Block::around(self.invocation(serial, lane), self.bits(scope))
    }
}
