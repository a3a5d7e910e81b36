//! Vulkan's memory model, relation by relation as its appendix defines them, with no thought for speed.
//! It shares nothing with the interpreter. The places where the manual departs from the appendix say so.

use spirv::MemorySemantics as Semantics;

use super::notation::{Action, BUFFER, FIRST_COHERENT, IMAGE, Model, SHARED, Scope, Step};

const CLASSES: [Semantics; 3] = [BUFFER, SHARED, IMAGE];
const ALL_CLASSES: Semantics = BUFFER.union(SHARED).union(IMAGE);
const DOMAINS: [Scope; 4] = [Scope::Subgroup, Scope::Workgroup, Scope::QueueFamily, Scope::Device];

/// For each operation, a bit for each that it comes before.
type Relation = Vec<u128>;

/// One invocation's part in a step.
#[derive(Clone)]
struct Operation {
    agent: u32,
    /// The step's place in the program.
    place: usize,
    step: Step,
    /// The classes that its release covers, and its acquire. They differ only in GLSL450.
    released: Semantics,
    acquired: Semantics,
}

impl Operation {
    fn is_in_scope_with(&self, other: &Self) -> bool {
        self.step
            .scope
            .min(other.step.scope)
            .is_some_and(|scope| scope.holds(self.agent, other.agent))
    }

    fn accesses(&self, class: Semantics) -> bool {
        self.step.action.is_access() && self.step.class() == class
    }

    fn touches(&self, byte: Byte) -> bool {
        self.step.action.is_access()
            && self.step.variable == byte.variable
            && self.step.bytes.contains(&byte.offset)
            && (self.step.class() != SHARED || self.agent / 8 == byte.workgroup)
    }

    fn bytes(&self) -> impl Iterator<Item = Byte> {
        let (variable, workgroup) = (self.step.variable, self.agent / 8);
        self.step.bytes.clone().map(move |offset| Byte { variable, offset, workgroup })
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.step.action.is_access() && self.bytes().any(|byte| other.touches(byte))
    }

    fn is_mutually_ordered_with(&self, other: &Self) -> bool {
        self.step.action.is_atomic()
            && other.step.action.is_atomic()
            && self.step.bytes == other.step.bytes
            && self.overlaps(other)
            && self.is_in_scope_with(other)
    }

    /// Whether it includes an availability operation (or, by `flag`, a visibility operation) on `byte`.
    fn performs(&self, flag: Semantics, byte: Byte, class: Semantics) -> bool {
        let Step { action, semantics, scope, .. } = self.step;
        let implies =
            if flag == Semantics::MAKE_AVAILABLE { action.writes() } else { action.reads() };
        semantics.contains(flag | class) || implies && scope.is_some() && self.touches(byte)
    }
}

#[derive(Clone, Copy)]
struct Byte {
    variable: usize,
    offset: u32,
    /// Tells the copies of a shared variable apart.
    workgroup: u32,
}

fn members(mut set: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = set.trailing_zeros();
        set ^= 1u128.checked_shl(first)?;
        Some(first as usize)
    })
}

struct Execution {
    model: Model,
    operations: Vec<Operation>,
    /// Program order.
    later: Relation,
    happens_before: Relation,
}

impl Execution {
    /// With `of_reads`, the order that holds after a read.
    fn new(steps: &[Step], model: Model, of_reads: bool) -> Self {
        let mut operations = Vec::new();
        for (place, step) in steps.iter().enumerate() {
            let mut step = step.clone();
            if step.action == Action::Fail {
                step.semantics = Semantics::empty();
            }
            let classes = |order| match step.semantics.contains(order) {
                true => step.semantics & ALL_CLASSES,
                false => Semantics::empty(),
            };
            let (mut released, mut acquired) =
                (classes(Semantics::RELEASE), classes(Semantics::ACQUIRE));
            // The manual's rules for GLSL450: what is coherent, and what a control barrier orders.
            match (model, step.action) {
                (Model::Glsl450, Action::Read | Action::Write) => {
                    let is_coherent = step.variable >= FIRST_COHERENT;
                    step.scope = Some(if is_coherent { Scope::Device } else { Scope::Workgroup });
                    step.is_private = false;
                }
                (Model::Glsl450, Action::Barrier(_)) => {
                    acquired = ALL_CLASSES;
                    released = if of_reads { ALL_CLASSES } else { released };
                }
                _ => {}
            }
            let part = |agent| Operation {
                agent: agent as u32,
                place,
                step: step.clone(),
                released,
                acquired,
            };
            operations.extend(members(step.who.into()).map(part));
        }
        assert!(operations.len() <= 128, "the program is too long");
        let mut this = Self { model, operations, later: vec![], happens_before: vec![] };
        this.later = this.relation(|a, b| a.agent == b.agent && a.place < b.place);
        this.happens_before = this.later.clone();
        // A set of several classes orders no pair of accesses that its members do not.
        for class in CLASSES {
            let between_threads = this.inter_thread_happens_before(class);
            this.happens_before
                .iter_mut()
                .zip(between_threads)
                .for_each(|(all, more)| *all |= more);
        }
        this
    }

    fn set(&self, has: impl Fn(&Operation) -> bool) -> u128 {
        self.operations.iter().rev().fold(0, |set, operation| set << 1 | u128::from(has(operation)))
    }

    fn relation(&self, relates: impl Fn(&Operation, &Operation) -> bool) -> Relation {
        self.operations.iter().map(|a| self.set(|b| relates(a, b))).collect()
    }

    /// The other invocations' parts in the same control barrier.
    fn partners(&self, barrier: usize) -> u128 {
        let a = &self.operations[barrier];
        let Action::Barrier(scope) = a.step.action else { return 0 };
        self.set(|b| a.place == b.place && a.agent != b.agent && scope.holds(a.agent, b.agent))
    }

    /// The atomic writes that head a release sequence from which `read` reads.
    fn heads(&self, read: usize) -> u128 {
        let reader = &self.operations[read];
        let (mut heads, mut sequence) = (0, Vec::new());
        for (at, write) in self.operations[..read].iter().enumerate().rev() {
            if !write.step.action.writes() || !write.overlaps(reader) {
                continue;
            }
            if sequence.iter().chain([&reader]).all(|later| write.is_mutually_ordered_with(later)) {
                heads |= 1 << at;
            }
            if !write.step.action.reads() {
                break;
            }
            sequence.push(write);
        }
        heads
    }

    fn synchronizes_with(&self, class: Semantics) -> Relation {
        let all = &self.operations;
        let mut relation = vec![0; all.len()];
        let mut pair = |releases: u128, acquires: u128| {
            for (a, b) in members(releases).flat_map(|a| members(acquires).map(move |b| (a, b))) {
                relation[a] |= u128::from(all[a].is_in_scope_with(&all[b])) << b;
            }
        };
        // The manual's rule for GLSL450: a fence serves all that follows it across control barriers, and all that precedes it.
        let mut linked = self.later.clone();
        for at in (0..all.len()).rev().filter(|_| self.model == Model::Glsl450) {
            let met =
                members(self.later[at] | 1 << at).fold(0, |met, own| met | self.partners(own));
            linked[at] |= members(met)
                .fold(0, |linked_to, partner| linked_to | self.later[partner] | linked[partner]);
        }
        let before = |order: &Relation, b: usize| {
            (0..all.len()).fold(0, |set, a| set | (order[a] >> b & 1) << a)
        };
        let fences = self.set(|a| !a.step.action.is_access());
        for (at, operation) in all.iter().enumerate() {
            for partner in members(self.partners(at)) {
                pair(
                    fences & before(&linked, at) | 1 << at,
                    fences & self.later[partner] | 1 << partner,
                );
            }
            if operation.step.action.is_atomic() && operation.step.action.reads() {
                // A barrier takes part here by the semantics that it states.
                let serving = |atomic: &Operation, order| {
                    let states = |a: &Operation| {
                        a.step.semantics.contains(order | class | atomic.step.class())
                    };
                    fences
                        & self.set(|a| {
                            states(a) && a.step.scope.unwrap().holds(a.agent, atomic.agent)
                        })
                };
                let acquires = serving(operation, Semantics::ACQUIRE);
                for head in members(self.heads(at)) {
                    let releases = serving(&all[head], Semantics::RELEASE);
                    pair(
                        releases & before(&linked, head) | 1 << head,
                        acquires & linked[at] | 1 << at,
                    );
                }
            }
        }
        relation
    }

    fn inter_thread_happens_before(&self, class: Semantics) -> Relation {
        let synchronizes_with = self.synchronizes_with(class);
        let releases = self.set(|a| a.released.contains(class));
        let acquires = self.set(|a| a.acquired.contains(class));
        let covered = releases | acquires | self.set(|a| a.accesses(class));
        let edges = |a: usize| {
            let when = |set: u128, targets: u128| if set >> a & 1 == 1 { targets } else { 0 };
            when(releases, synchronizes_with[a] & acquires)
                | when(covered, self.later[a] & releases)
                | when(acquires, self.later[a] & covered)
        };
        let mut relation: Relation = (0..self.operations.len()).map(edges).collect();
        for middle in members(releases | acquires) {
            let onwards = relation[middle];
            relation
                .iter_mut()
                .filter(|row| **row >> middle & 1 == 1)
                .for_each(|row| *row |= onwards);
        }
        relation
    }

    fn is_before(&self, a: usize, b: usize) -> bool {
        self.happens_before[a] >> b & 1 == 1
    }

    /// For each domain, the far ends of the availability chains that start at the write `access`, or of the
    /// visibility chains that end at the read.
    fn chains(&self, access: usize, flag: Semantics, byte: Byte) -> [u128; 4] {
        let (all, own) = (&self.operations, &self.operations[access]);
        let follows = |near, far| match flag == Semantics::MAKE_AVAILABLE {
            true => self.is_before(near, far),
            false => self.is_before(far, near),
        };
        let performers = self.set(|a| a.performs(flag, byte, own.step.class()));
        let mut ends = [0; 4];
        for (level, domain) in DOMAINS.into_iter().enumerate() {
            for link in members(performers).filter(|&link| all[link].step.scope >= Some(domain)) {
                let is_first = all[link].agent == own.agent && follows(access, link)
                    || link == access && own.step.scope.is_some();
                let extends = |narrower: usize| {
                    members(ends[narrower]).any(|near| {
                        DOMAINS[narrower].holds(all[near].agent, all[link].agent)
                            && follows(near, link)
                    })
                };
                if is_first || (0..level).any(extends) {
                    ends[level] |= 1 << link;
                }
            }
        }
        ends
    }

    /// Whether `x` is location-ordered before `y` for this byte. `after_reads` is the order after a read.
    fn is_location_ordered(&self, x: usize, y: usize, byte: Byte, after_reads: &Self) -> bool {
        let (first, second) = (&self.operations[x], &self.operations[y]);
        if first.agent == second.agent {
            return true;
        }
        if first.step.is_private || second.step.is_private {
            return false;
        }
        if !first.step.action.writes() {
            return after_reads.is_before(x, y);
        }
        if first.step.action.reads() && self.is_before(x, y) {
            return true;
        }
        let available = self.chains(x, Semantics::MAKE_AVAILABLE, byte);
        let visible = match second.step.action.writes() {
            true => [1 << y; 4],
            false => self.chains(y, Semantics::MAKE_VISIBLE, byte),
        };
        DOMAINS.into_iter().enumerate().any(|(level, domain)| {
            domain.holds(first.agent, second.agent)
                && members(available[level])
                    .any(|end| self.happens_before[end] & visible[level] != 0)
        })
    }
}

/// Whether the program has a data race when its steps happen in their order.
pub fn has_race(steps: &[Step], model: Model) -> bool {
    let execution = Execution::new(steps, model, false);
    let of_reads = (model == Model::Glsl450).then(|| Execution::new(steps, model, true));
    let all = &execution.operations;
    let races = |x: usize, y: usize| {
        let actions = [all[x].step.action, all[y].step.action];
        // The manual's rule: a plain read may seed a compare-and-swap.
        let swaps = |later: &Operation| matches!(later.step.action, Action::Swap | Action::Fail);
        let is_seed = actions == [Action::Read, Action::Swap]
            || actions == [Action::Swap, Action::Read] && all[y..].iter().any(swaps);
        // The manual's rule: a plain write stands for the accesses to its bytes that are ordered before it.
        let is_replaced =
            |byte| all[x + 1..y].iter().any(|a| a.step.action == Action::Write && a.touches(byte));
        let after_reads = of_reads.as_ref().unwrap_or(&execution);
        // The manual's rule for GLSL450: whoever has counted last may reset the counter.
        let is_reset = |byte| {
            let latest = (x..y).rev().find(|&at| all[at].touches(byte)).unwrap();
            model == Model::Glsl450
                && actions[0].is_atomic()
                && actions[0].writes()
                && actions[1] == Action::Write
                && matches!(all[latest].step.action, Action::Add | Action::Swap)
                && execution.is_location_ordered(latest, y, byte, after_reads)
        };
        actions.iter().any(|action| action.writes())
            && all[x].overlaps(&all[y])
            && !all[x].is_mutually_ordered_with(&all[y])
            && !is_seed
            && (all[x]
                .bytes()
                .filter(|&byte| all[y].touches(byte) && !is_replaced(byte) && !is_reset(byte)))
            .any(|byte| !execution.is_location_ordered(x, y, byte, after_reads))
    };
    (0..all.len()).any(|y| (0..y).any(|x| races(x, y)))
}
