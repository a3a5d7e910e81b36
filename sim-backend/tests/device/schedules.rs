//! The choices: every order that Vulkan allows occurs, and a seed or a path replays it.

use crate::rig::*;
use std::collections::BTreeSet;
use tidegate_sim::{Exploration, Fault, FindingKind, Schedule, Sim, When};

/// The order in which the host sees one submission on each of three queues finish.
fn completion_order(sim: Sim) -> Vec<u32> {
    let mut rig = Rig::of(sim);
    let mut jobs: Vec<_> = (0..3).map(|queue| (queue, rig.submit(queue, vec![]))).collect();
    let mut order = Vec::new();
    while !jobs.is_empty() {
        let (queue, job) = jobs.remove(0);
        if rig.poll(&job).unwrap() {
            order.push(queue);
            rig.retire(job);
        } else {
            jobs.push((queue, job));
        }
    }
    order
}

#[test]
fn unordered_commands_run_in_either_order_also_across_batches_and_queues() {
    for (split, queue) in [(false, 0), (true, 0), (true, 1)] {
        let winner = |seed| {
            let mut rig = Rig::new(&settings().seed(seed).allow(FindingKind::Hazard));
            let x = rig.buffer(COHERENT, 64);
            let mut steps = vec![fill(&x, 0..4, 1), fill(&x, 0..4, 2), HOST_BARRIER];
            if split {
                rig.submit(0, vec![steps.remove(0)]);
            }
            rig.submit(queue, steps);
            tidegate_core::backend::Backend::wait_idle(&mut rig.sim);
            rig.read(&x, 0..1)[0]
        };
        assert_eq!((0..32).map(winner).collect::<BTreeSet<_>>(), [1, 2].into());
    }
}

#[test]
fn random_and_pct_schedules_replay_and_stay_within_what_the_search_finds() {
    let mut all = BTreeSet::new();
    let search = settings().explore(10_000, |sim| {
        all.insert(completion_order(sim));
        Ok::<_, ()>(())
    });
    assert!(matches!(search, Ok(Exploration::Finished { .. })), "{search:?}");
    assert!(all.len() >= 4, "{all:?}");
    for schedule in [Schedule::Random, Schedule::Pct { depth: 3, steps: 12 }] {
        let run = |seed| {
            completion_order(settings().seed(seed).schedule(schedule.clone()).build().unwrap())
        };
        assert_eq!((0..500).map(run).collect::<BTreeSet<_>>(), all, "{schedule}");
        assert!((0..50).all(|seed| run(seed) == run(seed)));
    }
}

#[test]
fn a_search_says_when_it_was_cut_short_and_its_failure_replays_from_text() {
    let in_order =
        |sim| Some(completion_order(sim)).filter(|order| order[0] != 0).map_or(Ok(()), Err);
    assert_eq!(settings().explore(1, in_order), Ok(Exploration::Unfinished { runs: 1 }));
    let Ok(Exploration::Failed { schedule, error, .. }) = settings().explore(10_000, in_order)
    else {
        panic!("no schedule lets another queue finish first");
    };
    let replay = settings().schedule(schedule.to_string().parse().unwrap());
    assert_eq!(in_order(replay.build().unwrap()).err(), error);
}

#[test]
fn a_search_tries_both_outcomes_of_a_random_fault() {
    let mut outcomes = Vec::new();
    let search = settings()
        .inject(Fault::FailedCompile, When::OneIn(1000))
        .allow(FindingKind::Leak)
        .explore(10, |sim| {
            let mut rig = Rig::of(sim);
            outcomes.push([(); 2].map(|()| rig.try_kernel("nothing", 0).is_ok()));
            Ok::<_, ()>(())
        });
    assert_eq!(search, Ok(Exploration::Finished { runs: 4 }));
    assert_eq!(outcomes, [[true, true], [true, false], [false, true], [false, false]]);
}

#[test]
fn schedules_print_and_parse() {
    for text in ["random", "pct:3:40", "path:", "path:0.2.1"] {
        assert_eq!(text.parse::<Schedule>().unwrap().to_string(), text);
    }
    for text in ["", "pct:3", "pct:300:1", "path:1..2", "path:x", "other:1"] {
        assert!(text.parse::<Schedule>().is_err(), "{text}");
    }
}
