//! The check of the program's streams: what orders two calls, and what only seems to.

use std::time::Duration;
use tidegate_core::{
    Buffer, BufferDesc, Config, Context, Event, Limits, Policy, Result, Stream, StreamDesc,
    Strided, Transfer,
};
use tidegate_sim::{Finding, FindingKind, Profile, Sim, SimBuilder};

struct Program {
    gpu: Context<Sim>,
    a: Stream,
    b: Stream,
    x: Buffer,
    y: Buffer,
}

impl Program {
    fn new(settings: &SimBuilder, policy: Policy) -> Self {
        let config = Config::new(Limits::EMBEDDED).policy(policy);
        let mut gpu = Context::new(settings.build().unwrap(), config).unwrap();
        let [a, b] = [(); 2].map(|()| gpu.create_stream(StreamDesc::new()).unwrap());
        let [x, y] =
            ["x", "y"].map(|name| gpu.create_buffer(BufferDesc::device(64).label(name)).unwrap());
        Self { gpu, a, b, x, y }
    }

    #[track_caller]
    fn produce(&mut self, stream: Stream) -> Result<Event> {
        self.gpu.on(stream).transfer(Transfer::fill(self.x.slice(..32), 7).label("produce"))
    }

    #[track_caller]
    fn consume(&mut self, stream: Stream) -> Result<Event> {
        self.gpu
            .on(stream)
            .transfer(Transfer::copy(self.x.slice(16..48), self.y.slice(..32)).label("consume"))
    }
}

/// On every profile and seed, `case` gives one missing dependency, and none once repaired.
#[track_caller]
fn twins(case: impl Fn(&mut Program, bool) -> Result<()>) -> Finding {
    let mut last = None;
    for profile in Profile::basic() {
        for (seed, repaired) in (0..4).flat_map(|seed| [(seed, true), (seed, false)]) {
            let mut program =
                Program::new(&Sim::builder().profile(profile.clone()).seed(seed), Policy::Explicit);
            let result = case(&mut program, repaired).and_then(|()| program.gpu.synchronize());
            let mut findings = program.gpu.backend().probe().findings();
            let kinds: Vec<_> = findings.iter().map(|found| found.kind).collect();
            assert_eq!(
                kinds,
                Vec::from_iter((!repaired).then_some(FindingKind::MissingDependency)),
                "{findings:#?}"
            );
            assert_eq!(result.is_ok(), repaired, "{result:?}");
            last = findings.pop();
        }
    }
    last.unwrap()
}

#[test]
fn a_missing_wait_is_reported_with_both_calls_the_bytes_and_the_mend() {
    let line = line!();
    let finding = twins(|p, repaired| {
        let produced = p.produce(p.a)?;
        p.gpu.on(p.b).wait(if repaired { produced } else { Event::COMPLETE })?;
        p.consume(p.b).map(drop)
    });
    let (file, first, second) = (file!(), line + 2, line + 4);
    let expected = format!(
        "missing-dependency: `consume` reads bytes 16..32 of `x` that `produce` writes on another stream, \
         and nothing orders them. Record an event on stream 1 after `produce`, and make stream 2 wait for \
         it before `consume`\n  `produce` on stream 1 at {file}:{first}\n  `consume` on stream 2 at \
         {file}:{second}\n  seed 3, profile discrete"
    );
    assert_eq!(finding.to_string(), expected);
}

#[test]
fn an_event_covers_only_what_came_before_it() {
    twins(|p, repaired| {
        let early = p.gpu.on(p.a).record()?;
        p.produce(p.a)?;
        let late = p.gpu.on(p.a).record()?;
        p.gpu.on(p.b).wait(if repaired { late } else { early })?;
        p.consume(p.b).map(drop)
    });
}

#[test]
fn work_that_has_finished_orders_nothing_until_the_host_has_seen_it() {
    twins(|p, repaired| {
        let produced = p.produce(p.a)?;
        p.gpu.flush()?;
        p.gpu.backend().probe().advance(Duration::from_secs(1));
        let unrelated = p.gpu.on(p.b).fill(p.y, 1)?;
        p.gpu.wait(if repaired { produced } else { unrelated })?;
        p.consume(p.b).map(drop)
    });
}

#[test]
fn a_synchronize_orders_the_streams_that_it_covers() {
    for whole_context in [false, true] {
        twins(|p, repaired| {
            p.produce(p.a)?;
            match (repaired, whole_context) {
                (true, true) => p.gpu.synchronize()?,
                (true, false) => p.gpu.on(p.a).synchronize()?,
                (false, _) => p.gpu.on(Stream::DEFAULT).synchronize()?,
            }
            p.consume(p.b).map(drop)
        });
    }
}

#[test]
fn the_default_stream_orders_blocking_streams_both_ways_and_no_others() {
    for default_first in [false, true] {
        twins(|p, repaired| {
            let other = p.gpu.create_stream(StreamDesc::new().blocking(repaired))?;
            let [first, second] =
                if default_first { [Stream::DEFAULT, other] } else { [other, Stream::DEFAULT] };
            p.produce(first)?;
            p.consume(second).map(drop)
        });
    }
}

#[test]
fn two_blocking_streams_are_ordered_only_through_the_default_stream() {
    twins(|p, repaired| {
        let [first, second] =
            [(); 2].map(|()| p.gpu.create_stream(StreamDesc::new().blocking(true)));
        p.produce(first?)?;
        p.gpu.on(if repaired { Stream::DEFAULT } else { p.a }).record()?;
        p.consume(second?).map(drop)
    });
}

#[test]
fn work_behind_a_gate_follows_what_the_host_saw_before_opening_it() {
    twins(|p, repaired| {
        let gate = p.gpu.create_gate("gate")?;
        p.gpu.on(p.b).wait(gate)?;
        p.consume(p.b)?;
        let produced = p.produce(p.a)?;
        p.gpu.wait(if repaired { produced } else { Event::COMPLETE })?;
        p.gpu.free(p.x)?;
        p.gpu.open_gate(gate)
    });
}

#[test]
fn a_delivered_callback_tells_the_host_that_its_stream_got_there() {
    twins(|p, repaired| {
        p.produce(p.a)?;
        p.gpu.on(if repaired { p.a } else { p.b }).notify(0)?;
        assert!((0..1000).any(|_| p.gpu.poll().is_some()));
        p.consume(p.b).map(drop)
    });
}

#[test]
fn a_new_stream_inherits_no_order_from_the_destroyed_one_whose_number_it_takes() {
    for mend in ["event", "host", "synchronize"] {
        let finding = twins(|p, repaired| {
            let produced = p.produce(p.a)?;
            p.gpu.destroy_stream(p.a)?;
            let mut new = p.b;
            for _ in 0..3 {
                p.gpu.backend().probe().advance(Duration::from_secs(1));
                p.gpu.poll();
                p.gpu.destroy_stream(new)?;
                new = p.gpu.create_stream(StreamDesc::new())?;
            }
            match mend {
                _ if !repaired => {}
                "event" => _ = p.gpu.on(new).wait(produced)?,
                "host" => p.gpu.wait(produced)?,
                _ => p.gpu.synchronize()?,
            }
            p.consume(new).map(drop)
        });
        assert_eq!(finding.sites[0].stream, Some(1));
    }
}

#[test]
fn neither_the_waits_nor_the_events_of_a_destroyed_stream_pass_to_its_successor() {
    for successor_produces in [false, true] {
        twins(|p, repaired| {
            let early = p.produce(if successor_produces { p.a } else { p.b })?;
            p.gpu.on(p.a).wait(early)?;
            p.gpu.destroy_stream(p.a)?;
            p.gpu.flush()?;
            p.gpu.backend().probe().advance(Duration::from_secs(1));
            p.gpu.poll();
            let new = p.gpu.create_stream(StreamDesc::new())?;
            if !successor_produces {
                p.gpu.on(new).wait(if repaired { early } else { Event::COMPLETE })?;
                return p.consume(new).map(drop);
            }
            let late = p.gpu.on(new).fill(p.x.slice(60..), 1)?;
            p.gpu.on(p.b).wait(late)?;
            p.gpu.on(p.b).wait(if repaired { early } else { Event::COMPLETE })?;
            p.consume(p.b).map(drop)
        });
    }
}

#[test]
fn streams_may_write_interleaved_rows_of_one_buffer() {
    twins(|p, repaired| {
        for (stream, offset) in [(p.a, 0), (p.b, if repaired { 8 } else { 4 })] {
            let [from, to] = [p.x, p.y].map(|buffer| Strided::rows(buffer, offset, 16));
            p.gpu.on(stream).transfer(Transfer::copy_strided(from, to, [8, 4, 1]))?;
        }
        Ok(())
    });
}

#[test]
fn the_default_policy_lists_each_dependency_that_it_added_and_fails_nothing() {
    for listing in [false, true] {
        let settings =
            if listing { Sim::builder().list_dependencies(true) } else { Sim::builder() };
        let mut p = Program::new(&settings, Policy::Order);
        for _ in 0..2 {
            p.produce(p.a).unwrap();
            p.consume(p.b).unwrap();
            p.consume(p.b).unwrap();
        }
        assert_eq!(p.gpu.synchronize(), Ok(()));
        let added = p.gpu.backend().probe().added_dependencies();
        let pairs: Vec<_> =
            added.iter().map(|one| [one.sites[0].label, one.sites[1].label]).collect();
        let all = [["produce", "consume"], ["consume", "produce"], ["produce", "consume"]];
        assert_eq!(pairs, if listing { &all[..] } else { &[] });
    }
}

/// A call in the model: every call that comes before it, as a bit mask, and the words it uses.
#[derive(Clone, Copy, Default)]
struct Node {
    before: u64,
    reads: u32,
    writes: u32,
}

/// Runs a random program, and says whether plain reachability finds a race in it.
fn random_program(p: &mut Program, mut state: u64) -> bool {
    let mut below = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let blocking = p.gpu.create_stream(StreamDesc::new().blocking(true)).unwrap();
    let streams = [Stream::DEFAULT, blocking, p.a, p.b];
    let (mut nodes, mut events) =
        (vec![Node { before: 1, ..Node::default() }], vec![Event::COMPLETE]);
    let (mut tails, mut host) = ([0; 4], 0);
    while nodes.len() < 24 {
        let (on, other, [from, to]) =
            (below(4), nodes.len() - 1 - below(nodes.len().min(3)), [below(8), below(8)]);
        let implicit = if on < 2 { tails[1 - on] } else { 0 };
        let mut node =
            Node { before: tails[on] | implicit | host | 1 << nodes.len(), ..Node::default() };
        let word = |at: usize| p.x.slice(4 * at as u64..4 * at as u64 + 4);
        events.push(match below(8) {
            0 => {
                _ = p.gpu.wait(events[other]);
                host |= nodes[other].before;
                continue;
            }
            1..3 if from != to => {
                (node.reads, node.writes) = (1 << from, 1 << to);
                p.gpu.on(streams[on]).copy(word(from), word(to)).unwrap()
            }
            _ => {
                node.before |= nodes[other].before;
                p.gpu.on(streams[on]).wait(events[other]).unwrap()
            }
        });
        tails[on] = node.before;
        nodes.push(node);
    }
    let conflict = |a: &Node, b: &Node| a.writes & (b.reads | b.writes) | a.reads & b.writes != 0;
    (0..nodes.len()).any(|late| {
        (0..late).any(|early| {
            nodes[late].before >> early & 1 == 0 && conflict(&nodes[early], &nodes[late])
        })
    })
}

#[test]
fn random_programs_are_reported_exactly_when_they_race() {
    let (profiles, mut racy) = (Profile::basic(), 0);
    for seed in 0..1500 {
        let settings = Sim::builder().seed(seed).profile(profiles[seed as usize % 3].clone());
        let mut program = Program::new(&settings, Policy::Explicit);
        let (races, probe) = (random_program(&mut program, seed), program.gpu.backend().probe());
        _ = program.gpu.synchronize();
        let first = probe.findings().first().map(|found| found.kind);
        assert_eq!(
            first,
            races.then_some(FindingKind::MissingDependency),
            "seed {seed}: {:#?}",
            probe.findings()
        );
        racy += u32::from(races);
    }
    assert!((300..1200).contains(&racy), "{racy}");
}
