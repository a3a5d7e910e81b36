//! Works out once which accesses a kernel's instructions can order at all. Most kernels can order
//! few, and the checker then keeps little state.

use alloc::vec::Vec;

use super::knowledge::{Channel, Channels};
use super::model::{Access, Class, Kind, Model, Scope, Semantics, Sync};

/// What holds for the accesses to one class of memory.
#[derive(Clone, Copy, Default)]
pub struct ClassRules {
    /// Its atomics can carry a release to an acquire, and this is the narrowest scope that they involve.
    pub messages: Option<Scope>,
    /// Accesses of different workgroups can be ordered.
    pub crosses_workgroups: bool,
    /// Whatever orders a read (or, second, a write) within a workgroup orders all that are as old.
    pub is_even: [bool; 2],
    /// All are non-private, and available and visible in their workgroup, so that order is enough there.
    pub is_coherent: bool,
    pub has_private: bool,
    /// A bit for each scope that a non-private access has.
    pub scopes: u8,
}

pub struct Rules {
    pub legacy: bool,
    /// Nothing orders but workgroup barriers, and each does all that it does at once and for all lanes.
    pub only_barriers: bool,
    /// `Subgroup` if anything has that scope, and otherwise `Workgroup`.
    pub narrowest: Scope,
    /// Some availability operation names several classes, so a write may be ordered by another class.
    pub has_escorts: bool,
    /// The fences and barriers that can pair with some other instruction.
    pub fences: Vec<Semantics>,
    pub classes: [ClassRules; 3],
    /// The channels of each class; none for memory that is never written.
    channels: [Channels; 3],
    /// The channels that order reads, if they are not those that order writes.
    read_orders: Channels,
}

fn orders(semantics: Semantics) -> bool {
    (semantics.acquire || semantics.release) && semantics.classes != 0
}

pub fn moves_writes(semantics: Semantics) -> bool {
    semantics.make_available || semantics.make_visible
}

/// Whether all lanes acquire at this barrier all that it releases, so that nothing is left to pair later.
fn is_closed(execution: Scope, semantics: Semantics, meets_atomics: bool) -> bool {
    execution >= Scope::Workgroup
        && (semantics.scope <= Scope::Workgroup || !meets_atomics)
        && semantics.acquire
        && semantics.release
}

impl Rules {
    pub fn new(model: &Model) -> Self {
        let accesses =
            |class| model.accesses.iter().flatten().filter(move |access| access.class == class);
        let has_atomics = |class| accesses(class).any(|access| access.kind.is_atomic());
        let is_written = |class| accesses(class).any(|access| access.kind.writes());
        let meets_atomics = |fence: Semantics| {
            Class::ALL.into_iter().any(|class| fence.names(class) && has_atomics(class))
        };
        let barriers = || {
            model.syncs.iter().filter_map(|sync| match *sync {
                Sync::Barrier(execution, semantics) => Some((execution, semantics)),
                _ => None,
            })
        };
        // `memoryBarrierShared()` beside `barrier()` adds nothing, unless there are atomics to pair with.
        let is_idle = |fence: Semantics| {
            let mut named =
                Class::ALL.into_iter().filter(|&class| fence.names(class) && is_written(class));
            let repeats = |class, (execution, barrier): (Scope, Semantics)| {
                barrier.acquire
                    && barrier.release
                    && barrier.names(class)
                    && barrier.scope >= execution
            };
            !moves_writes(fence)
                && !meets_atomics(fence)
                && named.all(|class| barriers().all(|barrier| repeats(class, barrier)))
        };
        let (mut fences, mut atomics) = (Vec::new(), Vec::new());
        let mut narrowest = Scope::Workgroup;
        let mut has_moves = false;
        for &sync in &model.syncs {
            let semantics = sync.semantics();
            has_moves |= moves_writes(semantics);
            narrowest = narrowest.min(semantics.scope);
            match sync {
                Sync::Atomic(class, _) if orders(semantics) => atomics.push((class, semantics)),
                Sync::Atomic(..) => {}
                Sync::Fence(_) if is_idle(semantics) => {}
                Sync::Barrier(execution, _)
                    if is_closed(execution, semantics, meets_atomics(semantics)) => {}
                _ => fences.extend(Some(semantics).filter(|&semantics| orders(semantics))),
            }
        }
        fences.sort_unstable();
        fences.dedup();
        let scopes = model.accesses.iter().flatten().map(|access| access.scope);
        let scopes = scopes
            .filter(|&scope| scope != Scope::Invocation)
            .chain(barriers().map(|barrier| barrier.0));
        let narrowest = scopes.fold(narrowest, Scope::min).max(Scope::Subgroup);
        let only_barriers =
            fences.is_empty() && atomics.is_empty() && !has_moves && narrowest == Scope::Workgroup;

        // The fences and atomics that synchronize through atomics on this class.
        let partners = |flag: Class| {
            let own = atomics.iter().filter(move |atomic| atomic.0 == flag).map(|atomic| atomic.1);
            own.chain(fences.iter().copied().filter(move |fence| fence.names(flag)))
        };
        let messages = |flag: Class| {
            let is_possible = has_atomics(flag)
                && partners(flag).any(|partner| partner.release)
                && partners(flag).any(|partner| partner.acquire);
            let atomic_scopes =
                accesses(flag).filter(|access| access.kind.is_atomic()).map(|access| access.scope);
            let widest = if has_moves { narrowest } else { widest(flag) };
            let scopes = partners(flag).map(|partner| partner.scope).chain(atomic_scopes);
            is_possible.then(|| scopes.fold(widest, Scope::min).max(Scope::Subgroup))
        };
        let has_messages = Class::ALL.into_iter().any(|flag| messages(flag).is_some());
        let class_rules = |class: Class| {
            let leaves = |partner: Semantics| {
                partner.release && partner.scope == Scope::Device && partner.names(class)
            };
            let carries = |flag| messages(flag).is_some() && partners(flag).any(leaves);
            let shared = || accesses(class).filter(|access| !access.private);
            // Such a read can owe its visibility to another, which must then be kept.
            let is_weak =
                |access: &Access| access.kind == Kind::Read && access.scope < Scope::Workgroup;
            let are_reads_even =
                only_barriers || model.legacy && !has_messages && narrowest == Scope::Workgroup;
            ClassRules {
                messages: messages(class),
                crosses_workgroups: class != Class::Shared
                    && (carries(Class::Buffer) || carries(Class::Image)),
                is_even: [are_reads_even && !shared().any(is_weak), only_barriers],
                is_coherent: accesses(class)
                    .all(|access| !access.private && access.scope >= Scope::Workgroup),
                has_private: accesses(class).any(|access| access.private),
                scopes: shared().fold(0, |scopes, access| scopes | 1 << access.scope as u8),
            }
        };
        let classes = Class::ALL.map(class_rules);

        let (mut channels, mut read_orders) = ([0; 3], 0);
        for class in Class::ALL.into_iter().filter(|&class| is_written(class)) {
            let of_reads = if model.legacy { Channel::order(class, true).bit() } else { 0 };
            let all = |channel: fn(Class, Scope, Scope) -> Channel| {
                let bits = Scope::ALL
                    .map(|own| Scope::ALL.map(|domain| channel(class, own, domain).bit()));
                bits.as_flattened().iter().sum::<Channels>()
            };
            channels[class as usize] |=
                all(Channel::reached) | Channel::order(class, false).bit() | of_reads;
            for escort in Class::ALL.into_iter().filter(|&escort| escort != class) {
                let names_both = |semantics: Semantics| {
                    semantics.make_available && semantics.names(class) && semantics.names(escort)
                };
                if model.syncs.iter().map(|sync| sync.semantics()).any(names_both) {
                    channels[escort as usize] |= all(Channel::escorted);
                }
            }
            read_orders |= of_reads;
        }
        let has_escorts = model
            .syncs
            .iter()
            .any(|sync| sync.semantics().make_available && sync.semantics().names_several());
        Self {
            has_escorts,
            legacy: model.legacy,
            only_barriers,
            narrowest,
            fences,
            classes,
            channels,
            read_orders,
        }
    }

    pub fn of(&self, class: Class) -> &ClassRules {
        &self.classes[class as usize]
    }

    /// The channel that orders such an access.
    pub fn order(&self, class: Class, kind: Kind) -> Channel {
        Channel::order(class, self.legacy && !kind.writes())
    }

    /// The channels of the classes that `semantics` names, if it reaches all invocations of `level`.
    pub fn named(&self, semantics: Semantics, level: Scope) -> Channels {
        let named = Class::ALL
            .into_iter()
            .filter(|&class| semantics.names(class) && semantics.scope >= level);
        named.fold(0, |all, class| all | self.channels[class as usize]) & Channel::passing(level)
    }

    pub fn released(&self, semantics: Semantics, level: Scope) -> Channels {
        if semantics.release { self.named(semantics, level) } else { 0 }
    }

    pub fn acquired(&self, semantics: Semantics, level: Scope) -> Channels {
        if semantics.acquire { self.named(semantics, level) } else { 0 }
    }

    /// What a control barrier releases and acquires among its lanes. GLSL's `barrier()` names only shared
    /// memory, and yet completes a memory barrier before it and orders every read.
    pub fn exchanged(&self, barrier: Semantics, level: Scope) -> [Channels; 2] {
        if self.legacy && (barrier.scope >= level || !orders(barrier)) {
            let everything = Semantics { scope: level, classes: 0b111, ..barrier };
            return [
                self.released(barrier, level) | self.read_orders,
                self.named(everything, level),
            ];
        }
        [self.released(barrier, level), self.acquired(barrier, level)]
    }
}

/// The widest scope whose invocations all see the same memory of this class.
pub fn widest(class: Class) -> Scope {
    if class == Class::Shared { Scope::Workgroup } else { Scope::Device }
}
