//! The source of every choice that Vulkan leaves open. Nothing else in the simulator is random, so a
//! seed and a [`Schedule`] fix a run.

use alloc::{sync::Arc, vec::Vec};
use core::{fmt, str::FromStr};
use spin::mutex::SpinMutex;
use tidegate_core::{Error, ErrorKind};

use crate::profile::Profile;

/// SplitMix64, which gives the same numbers on every machine.
#[derive(Clone, Debug)]
pub(crate) struct Rng(u64);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Above that of every party that has dropped to the lowest.
    fn priority(&mut self) -> u64 {
        self.next() | 1 << 63
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(bound)) >> 64) as u64
    }
}

/// The places of the bits that are set, lowest first.
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let lowest = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// How the device decides who goes next: the host, or one of its queues.
///
/// It prints as `random`, `pct:DEPTH:STEPS` or `path:0.2.1`, and parses from that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Schedule {
    /// Each choice is uniform.
    #[default]
    Random,
    /// Probabilistic concurrency testing: the party of highest priority goes, and now and then the
    /// leader drops to the lowest. It finds faults that need one party to fall far behind.
    /// [`Self::pct`] makes one.
    #[non_exhaustive]
    Pct {
        /// How many orderings the fault needs: priorities change `depth - 1` times. 3 is usual.
        depth: u8,
        /// About how many choices a run makes; see [`SimCounters::choices`](crate::SimCounters::choices).
        steps: u32,
    },
    /// The device makes these choices, and then always takes the first option. This repeats one run
    /// of an exhaustive search, whose report gives the path.
    #[non_exhaustive]
    Path(Vec<u8>),
}

impl Schedule {
    /// Creates a [`Self::Pct`] schedule.
    pub const fn pct(depth: u8, steps: u32) -> Self {
        Self::Pct { depth, steps }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Random => f.write_str("random"),
            Self::Pct { depth, steps } => write!(f, "pct:{depth}:{steps}"),
            Self::Path(path) => {
                f.write_str("path:")?;
                let dot = |at| if at == 0 { "" } else { "." };
                path.iter().enumerate().try_for_each(|(at, step)| write!(f, "{}{step}", dot(at)))
            }
        }
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || match text.split_once(':') {
            None => (text == "random").then_some(Self::Random),
            Some(("pct", rest)) => {
                let (depth, steps) = rest.split_once(':')?;
                Some(Self::Pct { depth: depth.parse().ok()?, steps: steps.parse().ok()? })
            }
            Some(("path", rest)) => {
                let steps = rest.split_terminator('.').map(|step| step.parse().ok());
                steps.collect::<Option<_>>().map(Self::Path)
            }
            Some(_) => None,
        };
        let expected = "a schedule is `random`, `pct:DEPTH:STEPS` or like `path:0.2.1`";
        parse().ok_or(Error::new(ErrorKind::Invalid, expected))
    }
}

/// The party that stands for the host. Those below are queues, and those above are threads.
pub(crate) const HOST: usize = Profile::MAX_QUEUES;

enum Strategy {
    Random,
    Pct {
        priorities: Vec<u64>,
        changes: Vec<u64>,
    },
    /// The devices of one run share the choices that were `made`, each with its number of options.
    Path {
        prefix: Vec<u8>,
        made: Arc<SpinMutex<Vec<(u8, u8)>>>,
    },
}

fn lowest_priority(choices: u64) -> u64 {
    (1 << 62) - choices
}

pub(crate) struct Chooser {
    rng: Rng,
    /// Apart from `rng`, so that garbage does not shift the schedule.
    noise: Rng,
    strategy: Strategy,
    last_party: usize,
    pub choices: u64,
}

impl Chooser {
    pub fn new(seed: u64, schedule: &Schedule) -> Self {
        let mut rng = Rng::new(seed);
        let noise = Rng::new(rng.next());
        let strategy = match schedule {
            Schedule::Random => Strategy::Random,
            Schedule::Pct { depth, steps } => Strategy::Pct {
                priorities: (0..=HOST).map(|_| rng.priority()).collect(),
                changes: (1..*depth).map(|_| rng.below((*steps).into())).collect(),
            },
            Schedule::Path(prefix) => {
                Strategy::Path { prefix: prefix.clone(), made: Arc::default() }
            }
        };
        Self { rng, noise, strategy, last_party: HOST, choices: 0 }
    }

    /// A generator for garbage or for the inside of a kernel, which no search enumerates.
    pub fn noise(&mut self) -> Rng {
        Rng::new(self.noise.next())
    }

    /// One of `options`. A search tries them all only if the host could tell them apart.
    pub fn pick(&mut self, options: u8, observable: bool) -> usize {
        match &mut self.strategy {
            _ if options < 2 => 0,
            Strategy::Path { .. } if !observable => 0,
            Strategy::Path { prefix, made } => {
                let mut made = made.lock();
                let taken = prefix.get(made.len()).map_or(0, |&step| step.min(options - 1));
                made.push((taken, options));
                taken.into()
            }
            _ => self.rng.below(options.into()) as usize,
        }
    }

    /// True once in `times`; a search tries both answers.
    pub fn one_in(&mut self, times: u32) -> bool {
        match self.strategy {
            Strategy::Path { .. } if times > 1 => self.pick(2, true) == 1,
            _ => times > 0 && self.rng.below(times.into()) == 0,
        }
    }

    /// Who goes next, of the parties whose bit is set in `ready`, which is not 0.
    ///
    /// The host cannot tell when the parties in `unseen` go, so a search takes those first.
    pub fn party(&mut self, ready: u32, unseen: u32) -> usize {
        let mut parties = bits(ready.into());
        let chosen = match &mut self.strategy {
            _ if ready.is_power_of_two() => Some(ready.trailing_zeros() as usize),
            Strategy::Path { .. } if unseen != 0 => Some(unseen.trailing_zeros() as usize),
            Strategy::Pct { priorities, changes } => {
                if changes.contains(&self.choices) {
                    priorities[self.last_party] = lowest_priority(self.choices);
                }
                parties.max_by_key(|&party| priorities[party])
            }
            _ => parties.nth(self.pick(ready.count_ones() as u8, true)),
        };
        self.choices += u64::from(!ready.is_power_of_two());
        self.last_party = chosen.unwrap_or(HOST);
        self.last_party
    }

    /// Which of the `ready` threads goes next; there is at least one. One that has `yielded` drops to
    /// the lowest priority.
    #[cfg(feature = "threads")]
    pub fn thread(&mut self, ready: &[usize], yielded: Option<usize>) -> usize {
        let (choices, is_choice) = (self.choices, ready.len() > 1);
        self.choices += u64::from(is_choice);
        let Strategy::Pct { priorities, changes } = &mut self.strategy else {
            return ready[self.pick(ready.len().try_into().unwrap_or(u8::MAX), true)];
        };
        let needed = ready.iter().chain(&yielded).max().map_or(0, |last| HOST + last + 2);
        priorities.resize_with(priorities.len().max(needed), || self.rng.priority());
        let priorities = &mut priorities[HOST + 1..];
        let leader = |priorities: &[u64]| ready.iter().copied().max_by_key(|&it| priorities[it]);
        let overtaken = leader(priorities).filter(|_| is_choice && changes.contains(&choices));
        for thread in overtaken.into_iter().chain(yielded) {
            priorities[thread] = lowest_priority(choices);
        }
        leader(priorities).unwrap_or(ready[0])
    }

    /// Makes this device's choices part of the path of the run's `first` device.
    #[cfg(feature = "std")]
    pub fn share_path(&mut self, first: &Self) {
        if let Strategy::Path { prefix, made } = &first.strategy {
            self.strategy = Strategy::Path { prefix: prefix.clone(), made: made.clone() };
        }
    }

    /// The path that follows this run's in depth-first order.
    #[cfg(feature = "std")]
    pub fn next_path(&self) -> Option<Schedule> {
        let Strategy::Path { made, .. } = &self.strategy else { return None };
        let made = made.lock();
        let turn = made.iter().rposition(|&(taken, options)| taken + 1 < options)?;
        let mut path: Vec<u8> = made[..=turn].iter().map(|&(taken, _)| taken).collect();
        path[turn] += 1;
        Some(Schedule::Path(path))
    }
}
