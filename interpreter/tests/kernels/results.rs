//! Results that no single real device can vouch for: every subgroup size, seeds and exact bits.

use std::collections::BTreeSet;

use tidegate_interpreter::{Program, Target};

use crate::{Rig, module};

#[test]
fn subgroup_operations_match_a_model_at_every_size() {
    for size in [4, 8, 16, 32, 64, 128] {
        let mut rig = Rig::new(&[200 * 48]);
        let program = Program::load(&module!("subgroups"), "main", &[], Target::new(size)).unwrap();
        assert_eq!(rig.run(&program, 1).faults, []);
        for (me, found) in (0u32..).zip(rig.words(0).chunks(12)).filter(|(me, _)| me % 7 != 0) {
            let peers = || (0..200).filter(move |lane| lane % 7 != 0 && lane / size == me / size);
            let values = |keep: &dyn Fn(u32) -> bool| {
                peers().filter(|&lane| keep(lane)).map(|lane| lane * lane).collect::<Vec<_>>()
            };
            let (all, odd) = (values(&|_| true), || peers().filter(|lane| lane % 2 == 1));
            let expected = [
                all.iter().sum(),
                values(&|lane| lane <= me).iter().sum(),
                values(&|lane| lane < me).pop().unwrap_or(0),
                values(&|lane| lane / 4 == me / 4).iter().sum(),
                all[0],
                (peers().next() == Some(me)).into(),
                odd().count() as u32,
                odd().filter(|&lane| lane < me).count() as u32,
                odd().next_back().unwrap() % size,
                all[all.len() - 1],
                size - 1 - me % size,
                me / size + 1000 * 200u32.div_ceil(size),
            ];
            assert_eq!(found, expected, "lane {me} at size {size}");
        }
    }
}

fn special(seed: u64) -> Vec<u32> {
    let constants = [(0, 8), (1, 2.5f32.to_bits().into()), (77, 1)];
    let program = Program::load(&module!("special"), "main", &constants, Target::new(4)).unwrap();
    let mut rig = Rig { seed, ..Rig::new(&[4 * (7 + 24)]) };
    rig.settings.checks = false;
    rig.run(&program, 3);
    rig.words(0)
}

#[test]
fn floats_have_the_same_bits_on_every_machine() {
    assert_eq!(special(0)[1..5], [0x7fc0_0000, 0x7fc0_0000, 0x3f57_6aa4, 2.5f32.to_bits()]);
}

#[test]
fn the_seed_decides_order_and_garbage() {
    assert_eq!(special(5), special(5));
    let runs: Vec<_> = (0..64).map(special).collect();
    let orders: BTreeSet<_> = runs.iter().map(|run| &run[7..]).collect();
    let garbage: BTreeSet<_> = runs.iter().map(|run| run[5]).collect();
    assert_eq!((orders.len(), garbage.len()), (64, 64));
    assert!(runs.iter().all(|run| run[6] == 24));
}

#[test]
fn the_plain_form_gives_the_bits_of_the_fast_one() {
    let kernels = [(module!("subgroups"), 1), (module!("spread"), 5)];
    for (words, groups) in kernels {
        let [plain, fast] = [true, false].map(|plain| {
            let program = Program::load(&words, "main", &[], Target { plain, ..Target::new(16) });
            let mut rig = Rig::new(&[9600, 9600]);
            assert_eq!(rig.run(&program.unwrap(), groups).faults, []);
            assert!(!rig.undefined.meets(0..19200) && rig.words(0).iter().any(|&word| word != 0));
            rig.bytes
        });
        assert!(plain == fast);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_barely_used_gibibyte_costs_little() {
    let program = Program::load(&module!("sparse"), "main", &[], Target::new(32)).unwrap();
    let mut rig = Rig::new(&[1 << 30]);
    assert_eq!(rig.run(&program, 1).faults, []);
    assert_eq!(rig.bytes[63 << 24], 63);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak_kib: u64 = peak.trim_end_matches("kB").trim().parse().unwrap();
    // Other tests share the process, and a touched word may bring in a huge page.
    assert!(peak_kib < 400 << 10, "{peak_kib} KiB");
}
