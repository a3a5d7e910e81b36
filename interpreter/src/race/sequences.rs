//! Release sequences: what an atomic write leaves at its location for the atomics that read from it.
//!
//! Two operations synchronize only if each one's scope holds the other's invocation. So a sequence has a part
//! for the device, one for each workgroup and one for each subgroup, and each side uses those in its scope.

use alloc::{collections::BTreeMap, rc::Rc};

use super::domains;
use super::knowledge::Knowledge;
use super::model::{Class, Scope, Semantics};
use super::rules::{moves_writes, widest};
use super::workgroup::{Context, Workgroup};

/// One lane's atomic.
#[derive(Clone, Copy)]
pub struct Atomic {
    pub location: u64,
    pub class: Class,
    pub lane: u16,
    pub semantics: Semantics,
}

impl Atomic {
    /// The scopes in which it can synchronize, each with its key in [`Workgroup::sequences`].
    fn levels(self, context: &Context) -> impl Iterator<Item = (Scope, (u64, Scope, u16))> + use<> {
        let (narrowest, layout) = (context.rules.of(self.class).messages, context.layout);
        let widest = self.semantics.scope.min(widest(self.class));
        let levels = Scope::ALL
            .into_iter()
            .filter(move |&level| narrowest.is_some_and(|least| least <= level) && level <= widest);
        levels.map(move |level| {
            (level, (self.location, level, (u64::from(self.lane) >> layout.bits(level)) as u16))
        })
    }
}

#[derive(Default)]
pub struct Sequences {
    /// By location: the sequence's number, and the part for the device.
    running: BTreeMap<u64, (u64, Knowledge)>,
    started: u64,
}

impl Sequences {
    /// A store has replaced the value at `location`.
    pub fn end(&mut self, location: u64) {
        self.running.remove(&location);
    }

    /// The atomic reads: it acquires, or leaves what it has read for a later fence.
    pub fn read(&self, context: &mut Context, workgroup: &mut Workgroup, atomic: Atomic) {
        let Some((number, for_device)) = self.running.get(&atomic.location) else { return };
        for (level, key) in atomic.levels(context) {
            let local =
                workgroup.sequences.get(&key).filter(|part| part.0 == *number).map(|part| &part.1);
            let carried = if level == Scope::Device { Some(for_device) } else { local };
            let Some(carried) = carried else { continue };
            let Context { rules, joins, .. } = context;
            let state = Rc::make_mut(&mut workgroup.lanes[usize::from(atomic.lane)]);
            state.known.learn(carried, rules.acquired(atomic.semantics, level), joins);
            for (fence, &kind) in state
                .fences
                .iter_mut()
                .zip(&rules.fences)
                .filter(|(_, kind)| kind.names(atomic.class))
            {
                fence.pending.learn(carried, rules.acquired(kind, level), joins);
            }
        }
    }

    /// The atomic writes: it releases, or carries what earlier fences have released.
    pub fn write(&mut self, context: &mut Context, workgroup: &mut Workgroup, atomic: Atomic) {
        let own = atomic.lane..atomic.lane + 1;
        for (level, key) in atomic.levels(context) {
            let (state, common) = (&workgroup.lanes[usize::from(atomic.lane)], &workgroup.common);
            let mut released = Knowledge::default();
            for kind in 0..state.fences.len() {
                let semantics = context.rules.fences[kind];
                let channels = if semantics.names(atomic.class) {
                    context.rules.released(semantics, level)
                } else {
                    0
                };
                for fence in [&common.fences[kind], &state.fences[kind]] {
                    workgroup.add_release(
                        context,
                        &mut released,
                        channels,
                        own.clone(),
                        (&fence.released, fence.time),
                    );
                }
            }
            let channels = context.rules.released(atomic.semantics, level);
            released.learn(&common.known, channels, &mut context.joins);
            workgroup.add_release(
                context,
                &mut released,
                channels,
                own.clone(),
                (&state.known, workgroup.now),
            );
            if released.channels() == 0 {
                continue;
            }
            let (number, for_device) = self.running.entry(atomic.location).or_insert_with(|| {
                self.started += 1;
                (self.started, Knowledge::default())
            });
            let carried = if level == Scope::Device {
                for_device
            } else {
                let part = workgroup.sequences.entry(key).or_default();
                if part.0 != *number {
                    *part = (*number, Knowledge::default());
                }
                &mut part.1
            };
            carried.learn(&released, !0, &mut context.joins);
            // This leaves readers room to gather from many sequences without joining them.
            carried.limit_depth(Knowledge::DEEPEST / 4, &mut context.joins);
        }
    }
}

/// Does the availability and visibility operations in the atomic's semantics.
pub fn move_writes(
    context: &mut Context,
    workgroup: &mut Workgroup,
    Atomic { lane, semantics, .. }: Atomic,
) {
    if moves_writes(semantics) && !context.rules.only_barriers {
        let mut known = workgroup.lanes[usize::from(lane)].known.clone();
        domains::move_writes(context, workgroup, lane..lane + 1, &mut known, semantics);
        Rc::make_mut(&mut workgroup.lanes[usize::from(lane)]).known = known;
    }
}
