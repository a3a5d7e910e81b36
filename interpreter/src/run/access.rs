//! Loads, stores, atomics and addresses. Out of bounds, a read gives zero and a write is dropped.

use alloc::vec::Vec;

use super::lanes::dense;
use super::memory::{Holes, Map, read, write};
use super::reach::{Part, Request};
use super::{Machine, Poll, Wave};
use super::{Spot, report::Use};
use crate::chunk::{Operand, flat, flat_mut};
use crate::code::{Address, Atomic, Effect, Inst, NOWHERE, POISON, ZERO};
use crate::floats::{from_half, to_half};
use crate::math::Math;
use crate::race::Kind;
use crate::taint::{Known, Origin, Taint};

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn load(&mut self, wave: &mut Wave, inst: &Inst, address: Address) {
        let ([result, _], [view, first, last, ..]) = (inst.results, inst.args);
        self.expect_defined(wave, inst, [view, first, last], Use::Address);
        let Wave { registers, lanes, scratch, seating, .. } = wave;
        let (request, mut list) = (Request::new(*seating, inst, Kind::Read, address), lanes.list());
        // If all lanes read the same bytes, one can do it for all, unless their order matters.
        let mut same = false;
        if let (Some(view), Some(_), Some(_)) =
            (registers.uniform(view), registers.uniform(first), registers.uniform(last))
        {
            let store = &self.stores[self.view(view).1.area];
            same = store.seat_bytes == 0
                || usize::from(list[list.len() - 1]) < seating.seat_and_end(list[0]).1;
            if same && !(address.may_race && store.shadow.is_some()) {
                list = &list[..1];
            }
        }
        let (mut taints, mut poll) = (Vec::new(), None);
        registers.overwrite(result, |out, registers| {
            let out = flat_mut(out);
            self.reach(
                request,
                (registers, [view, first, last]),
                (list, address.offset),
                scratch,
                |this, part| {
                    this.watch(&part, None);
                    this.gather(&part, out, &mut taints);
                    poll = this
                        .overdue
                        .then(|| Poll::new(&part, 0, out[usize::from(part.lanes[0])].into()));
                },
            );
            scratch.lists().missed.iter().for_each(|&lane| out[usize::from(lane)] = 0);
        });
        wave.poll = poll.or(wave.poll);
        if same {
            registers.set_uniform(result, registers.get(result, list[0].into()));
            if let Some(&(_, taint)) = taints.first() {
                taints = lanes.list().iter().map(|&lane| (lane, taint)).collect();
            }
        }
        taints
            .into_iter()
            .for_each(|(lane, taint)| registers.set_taint(result, lane.into(), taint));
    }

    #[inline]
    fn gather(&mut self, part: &Part<'_>, out: &mut [u32], taints: &mut Vec<(u16, Taint)>) {
        let (store, size, words) = (&self.stores[part.area], part.request.bytes, &mut self.words);
        let bytes = &store.bytes()[part.base..];
        match dense(part.lanes) {
            Some(neighbours) => part.offsets.gather(&mut out[neighbours], bytes),
            None => {
                part.offsets.gather(&mut words[..part.lanes.len()], bytes);
                part.lanes
                    .iter()
                    .zip(&*words)
                    .for_each(|(&lane, &word)| out[usize::from(lane)] = word);
            }
        }
        if !store.may_have_holes(&self.map, || part.hull()) {
            return;
        }
        if let Holes::Shared(shade) = &store.holes {
            let bits = &mut words[..part.lanes.len()];
            part.offsets.gather(bits, &shade.bits[part.base..]);
            if bits.iter().fold(0, |any, bits| any | bits) == 0 {
                return;
            }
        }
        let all = (0..part.lanes.len())
            .map(|index| (part.lanes[index], self.taint(part, index, 0, size)));
        taints.extend(all.filter(|(_, taint)| taint.bits != 0));
    }

    /// The undefined bits that a lane reads, in up to four bytes from `skip` on.
    #[inline]
    pub(super) fn taint(&self, part: &Part<'_>, index: usize, skip: usize, bytes: u8) -> Taint {
        let taint = self.stores[part.area].taint(&self.map, part.at(index) + skip, bytes);
        Taint { origin: taint.origin.read(part.request.site, part.offset_in_view(index)), ..taint }
    }

    #[inline(never)]
    pub(super) fn store(&mut self, wave: &mut Wave, inst: &Inst, address: Address) {
        let [view, first, last, value, ..] = inst.args;
        self.expect_defined(wave, inst, [view, first, last], Use::Address);
        let Wave { registers, lanes, scratch, seating, .. } = wave;
        let (request, values) =
            (Request::new(*seating, inst, Kind::Write, address), registers.operand(value));
        let is_undefined = registers.is_undefined(value, lanes);
        self.reach(
            request,
            (registers, [view, first, last]),
            (lanes.list(), address.offset),
            scratch,
            |this, part| {
                this.watch(&part, Some(&|lane| values.get(lane.into()).into()));
                let words = match (values, dense(part.lanes)) {
                    (Operand::Lanes(row), Some(neighbours)) => &flat(row)[neighbours],
                    _ => {
                        this.words
                            .iter_mut()
                            .zip(part.lanes)
                            .for_each(|(word, &lane)| *word = values.get(lane.into()));
                        &this.words[..part.lanes.len()]
                    }
                };
                let bytes =
                    this.stores[part.area].bytes_mut().get_mut(part.base..).unwrap_or_default();
                part.offsets.scatter(words, bytes);
                let places = (0..part.lanes.len()).map(|index| part.at(index));
                if is_undefined {
                    let taints = part.lanes.iter().map(|&lane| registers.taint(value, lane.into()));
                    this.store_taints(&part, address.bytes, places.zip(taints).collect());
                } else {
                    this.define(part.area, address.bytes, places);
                }
            },
        );
    }

    /// Notes that up to four bytes at each place now hold a defined value.
    #[inline]
    pub(super) fn define(&mut self, area: usize, bytes: u8, places: impl Iterator<Item = usize>) {
        let store = &mut self.stores[area];
        match (&mut store.holes, &mut self.map) {
            (Holes::Shared(shade), _) if shade.count > 0 => {
                places.for_each(|at| shade.store(at, bytes, Taint::NONE))
            }
            (Holes::Mapped, Map::Own(map)) => {
                map.store(bytes, places.map(|at| (store.position + at as u64, Taint::NONE)))
            }
            // A thread's trace says what it has written.
            _ => {}
        }
    }

    /// Notes the undefined bits of up to four bytes at each place.
    pub(super) fn store_taints(
        &mut self,
        part: &Part<'_>,
        bytes: u8,
        mut stores: Vec<(usize, Taint)>,
    ) {
        let stored = u32::MAX >> (32 - 8 * u32::from(bytes));
        if stores.iter().all(|(_, taint)| taint.bits & stored == 0) {
            return self.define(part.area, bytes, stores.into_iter().map(|(at, _)| at));
        }
        let store = &mut self.stores[part.area];
        if let Holes::Shared(shade) = &mut store.holes {
            return stores.into_iter().for_each(|(at, taint)| shade.store(at, bytes, taint));
        }
        let Map::Own(map) = &mut self.map else {
            self.stopped = true;
            return;
        };
        if store.bytes_mut().is_empty() {
            return;
        }
        for (_, Taint { origin, .. }) in stores.iter_mut().filter(|(_, taint)| taint.bits != 0) {
            let describe = || {
                map.source_of(self.reporter.stored(
                    map,
                    origin.source,
                    part.request.site,
                    part.view,
                ))
            };
            origin.source =
                *self.stored.entry((origin.source, part.request.site)).or_insert_with(describe);
            origin.offset = self.setup.launch.name.1;
        }
        store.holes = Holes::Mapped;
        map.store(bytes, stores.into_iter().map(|(at, taint)| (store.position + at as u64, taint)));
    }

    /// Gives whether any lane changed memory.
    pub(super) fn atomic(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        address: Address,
        atomic: Atomic,
    ) -> bool {
        let [view, offset, ..] = inst.args;
        self.expect_defined(wave, inst, [view, offset], Use::Address);
        let Wave { registers, lanes, scratch, seating, poll, .. } = wave;
        let kind = self.setup.code.model.accesses[usize::from(inst.site)]
            .map_or(Kind::AtomicUpdate, |access| access.kind);
        let (request, mut olds, mut changed) =
            (Request::new(*seating, inst, kind, address), Vec::new(), false);
        let turn = self.dice.roll() as usize;
        self.reach(
            request,
            (registers, [view, ZERO, offset]),
            (lanes.list(), address.offset),
            scratch,
            |this, part| {
                let count = part.lanes.len();
                for step in 0..count {
                    let index = ((turn >> 1) % count
                        + if turn & 1 == 0 { step } else { count - step })
                        % count;
                    let [value, comparator] = [2, 4]
                        .map(|at| registers.get_pair(&inst.args[at..], part.lanes[index].into()));
                    let (old, new) = this.update(&part, index, atomic, value, comparator);
                    changed |= old.0.value != new;
                    *poll = Some(Poll::new(&part, index, old.0.value));
                    olds.push((part.lanes[index], old));
                }
            },
        );
        inst.results.into_iter().for_each(|reg| registers.set_uniform(reg, 0));
        let results = &inst.results[..address.bytes.div_ceil(4).into()];
        olds.into_iter().for_each(|(lane, (old, origin))| {
            registers.set_pair(results, lane.into(), old, origin)
        });
        changed
    }

    /// One lane's atomic. Gives the old value and the new one.
    fn update(
        &mut self,
        part: &Part<'_>,
        index: usize,
        atomic: Atomic,
        value: (Known, Origin),
        comparator: (Known, Origin),
    ) -> ((Known, Origin), u64) {
        let (at, bytes) = (part.at(index), part.request.bytes);
        let halves = [(0, bytes.min(4)), (4, 4)].into_iter().take(bytes.div_ceil(4).into());
        let mut old = (
            Known { value: read(self.stores[part.area].bytes(), at, bytes) as u64, undefined: 0 },
            Origin::UNWRITTEN,
        );
        for (skip, bytes) in halves.clone() {
            let taint = self.taint(part, index, skip, bytes);
            if taint.bits != 0 {
                (old.0.undefined, old.1) =
                    (old.0.undefined | u64::from(taint.bits) << (8 * skip), taint.origin);
            }
        }
        let (new, wrote) = apply(atomic.effect, old.0, value.0, comparator.0);
        if !matches!(atomic.effect, Effect::Load) {
            write(self.stores[part.area].bytes_mut(), at, bytes, new.value.into());
            let sources = if matches!(atomic.effect, Effect::Exchange) {
                [value; 3]
            } else {
                [old, value, comparator]
            };
            let origin = sources
                .into_iter()
                .find(|(known, _)| known.undefined != 0)
                .map_or(old.1, |(_, origin)| origin);
            for (skip, bytes) in halves {
                match (new.undefined >> (8 * skip)) as u32 {
                    0 => self.define(part.area, bytes, [at + skip].into_iter()),
                    bits => {
                        self.store_taints(part, bytes, [(at + skip, Taint { bits, origin })].into())
                    }
                }
            }
        }
        if let (Some(touching), Some(races)) = (self.touching(part), &mut self.races) {
            let semantics = if wrote { atomic.semantics } else { atomic.unequal };
            races.atomic(
                touching,
                part.request.seating.position(part.lanes[index]),
                part.offsets.each()[index],
                semantics,
                wrote,
            );
            self.report_races(part);
        }
        (old, new.value)
    }

    pub(super) fn length(&mut self, wave: &mut Wave, inst: &Inst) {
        let ([result, _], [view, ..]) = (inst.results, inst.args);
        let Wave { registers, lanes, .. } = wave;
        let bytes = |view| self.view(view).1.range.len().try_into().unwrap_or(u32::MAX);
        registers.set_uniform(result, bytes(registers.get(view, lanes.list()[0].into())));
        for lane in lanes.iter().take(
            if registers.uniform(view).is_some() && !registers.may_be_undefined(view) {
                0
            } else {
                usize::MAX
            },
        ) {
            registers.set(
                result,
                lane,
                bytes(registers.get(view, lane)),
                registers.taint(view, lane).widened(),
            );
        }
    }

    pub(super) fn resolve(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        bytes: u32,
        (alignment, width): (u32, u8),
        write: bool,
    ) {
        let ([view, offset], [low, high, added, ..]) = (inst.results, inst.args);
        self.expect_defined(wave, inst, [low, high, added], Use::Address);
        let Wave { registers, lanes, seating, .. } = wave;
        let uniform = [low, high, added].iter().all(|&reg| registers.uniform(reg).is_some());
        let list = &lanes.list()[..if uniform { 1 } else { lanes.list().len() }];
        registers.overwrite(offset, |offsets, registers| {
            let ([low, high, added], offsets) =
                ([low, high, added].map(|reg| registers.operand(reg)), flat_mut(offsets));
            // The last view that held a whole access, its address, and the highest offset that it can serve.
            let mut recent = (NOWHERE, 0, None);
            let mut demanded = if self.checks { alignment } else { width.into() };
            for (index, lane) in list.iter().map(|&lane| usize::from(lane)).enumerate() {
                let address = (u64::from(low.get(lane)) | u64::from(high.get(lane)) << 32)
                    .wrapping_add(added.get(lane).into());
                let (distance, is_aligned) =
                    (address.wrapping_sub(recent.1), address & u64::from(demanded - 1) == 0);
                if Some(distance) <= recent.2 && is_aligned && added.get(lane) != POISON {
                    (self.words[index], offsets[lane]) = (recent.0, distance as u32);
                    continue;
                }
                let found = self
                    .setup
                    .views
                    .resolve(address, bytes, write)
                    .filter(|_| added.get(lane) != POISON);
                (self.words[index], offsets[lane]) =
                    found.filter(|_| address.is_multiple_of(width.into())).unwrap_or((NOWHERE, 0));
                if let Some((number, offset)) = found.filter(|_| is_aligned) {
                    let view = self.view(number).1;
                    let last = view
                        .range
                        .len()
                        .min(POISON as usize)
                        .checked_sub(bytes as usize)
                        .filter(|_| view.writable || !write);
                    recent = (number, address - u64::from(offset), last.map(|last| last as u64));
                } else if self.checks {
                    let spot = Spot {
                        site: inst.site,
                        who: self.who(*seating, lane as u16),
                        view: NOWHERE,
                    };
                    let address = (added.get(lane) != POISON).then_some(address);
                    self.reporter.bad_address(spot, write, address, found.map(|_| alignment));
                    // One misaligned lane is enough for the report.
                    demanded = found.map_or(demanded, |_| width.into());
                }
            }
        });
        let views = &self.words[..list.len()];
        if uniform {
            registers.set_uniform(offset, registers.get(offset, list[0].into()));
        }
        registers.set_uniform(view, views[0]);
        for (&lane, &other) in list.iter().zip(views).filter(|(_, other)| **other != views[0]) {
            registers.set(view, lane.into(), other, Taint::NONE);
        }
    }
}

/// The value that an atomic leaves, and whether it counts as a write.
fn apply(effect: Effect, old: Known, value: Known, comparator: Known) -> (Known, bool) {
    const ZERO: Known = Known { value: 0, undefined: 0 };
    match effect {
        Effect::Load => (old, false),
        Effect::Exchange => (value, true),
        Effect::CompareExchange => {
            let equal = Known {
                value: (old.value == comparator.value).into(),
                undefined: Math::Eq.undefined([old, comparator, ZERO], true),
            };
            let undefined = Math::Select.undefined([equal, value, old], true);
            (
                Known { value: if equal.value == 1 { value.value } else { old.value }, undefined },
                equal.value == 1,
            )
        }
        Effect::Update(combine) => (combine.apply(old, value), true),
        Effect::UpdateHalf(math) => {
            let result =
                to_half(math.narrow(from_half(old.value as u32), from_half(value.value as u32), 0));
            (
                Known {
                    value: result.into(),
                    undefined: math.undefined([old, value, ZERO], false) & 0xffff,
                },
                true,
            )
        }
    }
}
