//! Creates pools of timestamps, records the commands that use them, and reads their results.

use ash::vk::{self, Handle as _, QueryResultFlags as Flags};
use std::ops::Range;
use tidegate_core::backend::Pitched;
use tidegate_sim::device::{Device, Layout, QueryCopy, Side};

use crate::device::Call;
use crate::failure::{Result, refuse_if, require};
use crate::pointers::{Allocator, Out};
use crate::sync;

fn queries(first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count)
}

pub fn create(
    call: Call<'_>,
    info: &vk::QueryPoolCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::QueryPool>,
) -> Result {
    call.create(out, || {
        refuse_if(info.query_type != vk::QueryType::TIMESTAMP, "queries other than timestamps")?;
        let count = info.query_count;
        Ok(call.gpu().create_queries(count))
    })
}

pub fn destroy(call: Call<'_>, pool: vk::QueryPool, _: Allocator) -> Result {
    call.destroy(&mut call.objects(), pool, |gpu, pool, _| {
        gpu.destroy_queries(pool, None);
        Ok(())
    })
}

pub fn reset(call: Call<'_>, pool: vk::QueryPool, first: u32, count: u32) -> Result {
    let pool = *call.objects().get(pool)?;
    call.gpu().reset_queries(pool, queries(first, count));
    Ok(())
}

#[allow(clippy::too_many_arguments, reason = "they are Vulkan's")]
pub fn results(
    call: Call<'_>,
    handle: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    out: Out<u8>,
    stride: u64,
    flags: Flags,
) -> Result {
    let (pool, queries) = (*call.objects().get(handle)?, queries(first, count));
    let (width, with_availability) = (
        if flags.contains(Flags::TYPE_64) { 8 } else { 4 },
        flags.contains(Flags::WITH_AVAILABILITY),
    );
    let end = stride
        .saturating_mul(count.saturating_sub(1).into())
        .saturating_add(width << u8::from(with_availability));
    require(count == 0 || end <= size as u64, "the results do not fit")?;
    let read = |device: &Device| -> Vec<_> {
        queries.clone().map(|query| device.query(pool, query)).collect()
    };
    let timeout_ns = if flags.contains(Flags::WAIT) { u64::MAX } else { 0 };
    let unwritten =
        |device: &Device| read(device).into_iter().filter(Option::is_none).map(|_| None).collect();
    let waited = sync::wait(call, (timeout_ns, vk::Result::NOT_READY), true, unwritten);
    let results = read(&call.gpu());
    for (index, ticks) in (0..).zip(results) {
        let availability = with_availability.then_some(u64::from(ticks.is_some()));
        for (start, value) in [(index * stride, ticks), (index * stride + width, availability)] {
            let bytes = value.into_iter().flat_map(u64::to_le_bytes).take(width as usize);
            (start as usize..).zip(bytes).for_each(|(at, byte)| out.set_nth(at, byte));
        }
    }
    // Vulkan lets a program destroy a pool once it has the results, with no wait for a fence.
    let has_results = waited.is_ok() && count > 0;
    if let Some(entry) = call.objects().entries.get_mut(&handle.as_raw()).filter(|_| has_results) {
        entry.last_use = Default::default();
    }
    waited
}

pub fn record_reset(call: Call<'_>, pool: vk::QueryPool, first: u32, count: u32) -> Result {
    call.record(move |to| {
        let pool = *to.keep(pool)?;
        to.recorder.reset_queries(pool, queries(first, count));
        Ok(())
    })
}

/// It is taken once all earlier commands have ended, which every stage allows.
pub fn record_timestamp<Stage>(
    call: Call<'_>,
    _: Stage,
    pool: vk::QueryPool,
    query: u32,
) -> Result {
    call.record(move |to| {
        let pool = *to.keep(pool)?;
        to.recorder.timestamp(pool, query);
        Ok(())
    })
}

#[allow(clippy::too_many_arguments, reason = "they are Vulkan's")]
pub fn record_copy(
    call: Call<'_>,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    buffer: vk::Buffer,
    offset: u64,
    stride: u64,
    flags: Flags,
) -> Result {
    call.record(move |to| {
        let rows = Pitched { offset, row_pitch: stride, slice_pitch: 0 };
        let pool = *to.keep(pool)?;
        Ok(to.recorder.copy_queries(QueryCopy {
            pool,
            queries: queries(first, count),
            to: Side { resource: to.objects.get(buffer)?.id, rows, layout: Layout::UNDEFINED },
            wide: flags.contains(Flags::TYPE_64),
            with_availability: flags.contains(Flags::WITH_AVAILABILITY),
        })?)
    })
}
