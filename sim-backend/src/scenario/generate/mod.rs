//! Random scenarios over every operation. Most steps are valid, and the rest are so wrong that any
//! backend refuses them: kernels stay in bounds, and an indirect grid only ever holds 0, 1 or 2.

mod commands;
mod dice;
mod settings;
mod steps;

use alloc::vec::Vec;
use smallvec::{SmallVec, smallvec};
use tidegate_core::ImageDesc;

use super::Scenario;
use super::file::MAX_MODEL_STEPS;
use super::settings::{Ordering, Settings, StreamSpec};
use super::step::{Name, Op, Place, Step};
use crate::choice::{Rng, bits};
use dice::Dice;

/// The most objects of one kind.
const MAX_OBJECTS: usize = 16;
/// The buffer that indirect dispatches read.
const GRID: &str = "grid";

/// The names of one kind of object, without allocating: a letter and a hexadecimal digit.
#[derive(Clone, Copy)]
struct Kind(&'static str);

impl Kind {
    const BUFFER: Self = Self("b0b1b2b3b4b5b6b7b8b9babbbcbdbebf");
    const IMAGE: Self = Self("i0i1i2i3i4i5i6i7i8i9iaibicidieif");
    const STREAM: Self = Self("s0s1s2s3s4s5s6s7s8s9sasbscsdsesf");
    const EVENT: Self = Self("e0e1e2e3e4e5e6e7e8e9eaebecedeeef");
    const FRAME: Self = Self("f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff");
    const GATE: Self = Self("g0g1g2g3g4g5g6g7g8g9gagbgcgdgegf");
    const LIST: Self = Self("l0l1l2l3l4l5l6l7l8l9lalblcldlelf");
    const TICKET: Self = Self("t0t1t2t3t4t5t6t7t8t9tatbtctdtetf");

    fn name(self, number: usize) -> Name {
        self.0[2 * number..][..2].into()
    }
}

/// Objects of one kind, each with whether it is still there.
struct Pool<T>(SmallVec<[(T, bool); MAX_OBJECTS]>);

impl<T: Copy> Pool<T> {
    fn add(&mut self, object: T) -> Option<usize> {
        (self.0.len() < MAX_OBJECTS).then(|| {
            self.0.push((object, true));
            self.0.len() - 1
        })
    }

    /// One that is there and `fits`; now and then any.
    fn choose(&self, dice: &mut Dice<'_>, fits: impl Fn(&T) -> bool) -> Option<(usize, T)> {
        let any = dice.one_in(40);
        let mut fitting =
            self.0.iter().enumerate().filter(|(_, (it, live))| any || (*live && fits(it)));
        let nth = dice.below(fitting.clone().count() as u64);
        fitting.nth(nth as usize).map(|(number, &(object, _))| (number, object))
    }

    fn remove(&mut self, dice: &mut Dice<'_>, fits: impl Fn(&T) -> bool) -> Option<usize> {
        let (number, _) = self.choose(dice, fits)?;
        self.0[number].1 = false;
        Some(number)
    }
}

#[derive(Clone, Copy)]
struct Buffer {
    len: u64,
    mapped: bool,
}

#[derive(Clone, Copy)]
struct List {
    len: u32,
    ended: bool,
    uses: Uses,
}

/// Resources as bits: the buffers, then the images, then the grid.
type Uses = u64;
const GRID_USE: Uses = 1 << (2 * MAX_OBJECTS);

struct Generator<'a> {
    dice: Dice<'a>,
    settings: Settings,
    steps: Vec<Step>,
    /// The first is the default stream, and each has the event of its own number.
    streams: Pool<()>,
    buffers: Pool<Buffer>,
    images: Pool<ImageDesc>,
    gates: Pool<()>,
    lists: Pool<List>,
    tickets: Pool<()>,
    events: Vec<Name>,
    /// Whether dispatches may reach their ranges by address.
    has_addresses: bool,
    /// For each resource, the stream that used it last.
    last_users: [Option<usize>; 2 * MAX_OBJECTS + 1],
}

impl Scenario {
    /// A random program of `steps` steps (at most 1,000), with random settings and `model = true`.
    ///
    /// The same arguments give the same scenario on every machine, but not in every release.
    pub fn random(seed: u64, steps: usize) -> Self {
        Generator::new(Dice { bytes: &[], rng: Rng::new(seed) })
            .finish(|generator| generator.steps.len() >= steps, steps)
    }
}

/// Scenarios as [`Scenario::random`] makes them, of up to 200 steps. Each byte makes one choice.
#[cfg(feature = "arbitrary")]
impl<'a> arbitrary::Arbitrary<'a> for Scenario {
    fn arbitrary(input: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        let bytes = input.bytes(input.len().min(2048))?;
        let generator = Generator::new(Dice { bytes, rng: Rng::new(0) });
        Ok(generator.finish(|generator| generator.dice.bytes.is_empty(), 200))
    }
}

impl<'a> Generator<'a> {
    fn new(mut dice: Dice<'a>) -> Self {
        let settings = settings::settings(&mut dice);
        // The other profiles refuse addresses.
        let rarity = if settings.simulator.profile.as_deref() == Some("discrete") { 3 } else { 30 };
        let mut generator = Self {
            settings,
            has_addresses: dice.one_in(rarity),
            dice,
            steps: Vec::with_capacity(32),
            streams: Pool(smallvec![((), true)]),
            buffers: Pool(SmallVec::new()),
            images: Pool(SmallVec::new()),
            gates: Pool(SmallVec::new()),
            lists: Pool(SmallVec::new()),
            tickets: Pool(SmallVec::new()),
            events: Vec::new(),
            last_users: [None; _],
        };
        for number in 1..=generator.dice.below(4) as usize {
            let spec = generator.stream_spec();
            generator.streams.add(());
            generator.settings.streams.insert(Kind::STREAM.name(number), spec);
        }
        for number in 0..=generator.dice.below(3) as usize {
            let len = generator.buffer_len();
            generator.buffers.add(Buffer { len, mapped: false });
            generator.settings.buffers.insert(Kind::BUFFER.name(number), len);
        }
        generator
    }

    /// Each scenario leaves some topics out, so that the others meet more often.
    fn finish(mut self, is_done: impl Fn(&Self) -> bool, most: usize) -> Scenario {
        let most = most.min(MAX_MODEL_STEPS / 2);
        let mut menu = SmallVec::<[_; 128]>::new();
        for &(rarity, topic) in steps::TOPICS {
            if self.dice.one_in(rarity) {
                menu.extend_from_slice(topic);
            }
        }
        while !is_done(&self) && self.steps.len() < most {
            self.dice.pick(&menu)(&mut self);
        }
        self.steps.truncate(most);
        Scenario {
            settings: self.settings,
            modules: Default::default(),
            steps: self.steps,
            lines: Vec::new(),
        }
    }

    fn stream_spec(&mut self) -> StreamSpec {
        StreamSpec {
            priority: self.dice.pick(&[0, 0, -1, 1, 100]),
            blocking: self.dice.one_in(4),
            budget: self.dice.maybe(5, &[1, 2, 100]),
        }
    }

    fn buffer_len(&mut self) -> u64 {
        let odd = self.dice.maybe(6, &[0, 3, 7, 37, 100, 258]);
        odd.unwrap_or_else(|| self.dice.pick(&[16, 64, 64, 128, 320, 512]))
    }

    fn stream(&mut self) -> usize {
        self.streams.choose(&mut self.dice, |()| true).map_or(0, |(number, ())| number)
    }

    fn push(&mut self, op: Op) -> Option<()> {
        self.push_on(0, op)
    }

    fn push_on(&mut self, stream: usize, op: Op) -> Option<()> {
        let on = (stream > 0).then(|| Kind::STREAM.name(stream));
        self.steps.push(Step { place: Place { on, ..Place::default() }, op });
        Some(())
    }

    fn push_anywhere(&mut self, op: Op) -> Option<()> {
        let stream = self.stream();
        self.push_on(stream, op)
    }

    fn record(&mut self, stream: usize) -> Option<()> {
        let event = Kind::EVENT.name(stream);
        if !self.events.contains(&event) {
            self.events.push(event.clone());
        }
        self.push_on(stream, Op::Record { event })
    }

    /// Enqueues on any stream. Under explicit ordering it nearly always adds the waits first.
    fn enqueue(&mut self, uses: Uses, op: Op) -> Option<()> {
        let (stream, mut awaited) = (self.stream(), 0u32);
        for resource in bits(uses) {
            let Some(other) = self.last_users[resource].replace(stream) else { continue };
            let is_needed = self.settings.ordering == Ordering::Explicit && other != stream;
            if is_needed && awaited >> other & 1 == 0 && !self.dice.one_in(50) {
                awaited |= 1 << other;
                if self.streams.0[other].1 {
                    self.record(other);
                }
                self.push_on(stream, Op::Wait { event: Kind::EVENT.name(other) });
            }
        }
        self.push_on(stream, op)
    }
}
