//! Random settings: any profile, schedule and policy, and limits that are roomy or tiny.

use alloc::format;

use super::dice::Dice;
use crate::scenario::file::VERSION;
use crate::scenario::settings::{ConfigSpec, LimitSpec, Ordering, Preset, Settings, Simulator};

pub(super) fn settings(dice: &mut Dice<'_>) -> Settings {
    let simulator = Simulator {
        seed: dice.below(1 << 16),
        profile: Some(dice.pick(&["discrete", "phone", "minimum", "discrete"]).into()),
        schedule: dice.maybe(2, &[1, 2, 3]).map(|depth| format!("pct:{depth}:40").into()),
    };
    let config = ConfigSpec {
        budget: dice.maybe(2, &[1, 2, 3, 8]),
        busy_timeout_ns: dice.maybe(5, &[0, 0, 20_000]),
        transfer_queue_bytes: dice.maybe(2, &[1, 64]),
        reorder: dice.maybe(10, &[false]),
        reserve_bytes: dice.maybe(12, &[2048, 8192]),
    };
    Settings {
        version: VERSION,
        ordering: dice.pick(&[Ordering::Order, Ordering::Order, Ordering::Explicit]),
        model: true,
        simulator,
        limits: limits(dice),
        config,
        ..Settings::default()
    }
}

fn limits(dice: &mut Dice<'_>) -> LimitSpec {
    let rarity = dice.pick(&[64, 8, 4, 2]);
    LimitSpec {
        preset: Some(Preset::Embedded),
        buffers: dice.maybe(rarity, &[3, 4, 6]),
        streams: dice.maybe(rarity, &[2, 3, 4]),
        kernels: dice.maybe(rarity, &[1, 2]),
        variants: dice.maybe(rarity, &[1, 2]),
        commands: dice.maybe(rarity, &[4, 5, 7, 12]),
        bindings: dice.maybe(rarity, &[2, 3]),
        push_bytes: dice.maybe(rarity * 4, &[4]),
        constants: dice.maybe(rarity, &[0]),
        gates: dice.maybe(rarity, &[1, 2]),
        callbacks: dice.maybe(rarity, &[1, 2]),
        failures: dice.maybe(rarity, &[0, 1, 2]),
        timings: dice.maybe(rarity, &[0, 1, 3]),
        lists: dice.maybe(rarity, &[1, 2]),
        list_commands: dice.maybe(rarity, &[2, 4, 8]),
        list_batches: dice.maybe(rarity, &[0, 1, 2]),
        batch_commands: dice.maybe(rarity, &[1, 2, 4]),
        batch_bindings: dice.maybe(rarity, &[12]),
        batches_in_flight: dice.maybe(rarity, &[1, 2]),
        queues: dice.maybe(rarity, &[1, 2]),
        blocks: dice.maybe(rarity, &[4, 4, 6]),
        block_bytes: Some(dice.pick(&[4096, 1024, 256])),
        staging_bytes: dice.maybe(rarity, &[64, 256, 1024]),
        staging_pieces: dice.maybe(rarity, &[1, 2, 3]),
    }
}
