//! What an invocation, a fence or an atomic location knows of earlier accesses.
//!
//! Knowledge is a vector clock for each channel. Most of what is acquired is never asked about, so a union
//! is only noted, and is worked out by the first question.

use alloc::{rc::Rc, vec::Vec};
use core::cell::{Ref, RefCell};

use super::clocks::{Block, Clock, Clocks, Joins};
use super::model::{Class, Scope};

/// One thing that can be known of an access.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Channel(u8);

/// A bit for each [`Channel`].
pub type Channels = u128;

impl Channel {
    /// How many channels say that an access happens before.
    pub const ORDERS: usize = 6;

    /// The access happens before. `is_read` is for GLSL450, where barriers order reads that they do not name.
    pub const fn order(class: Class, is_read: bool) -> Self {
        Self(class as u8 + 3 * is_read as u8)
    }

    /// A write that made itself available in the scope `own` has come to the knower's instance of `domain`,
    /// by availability or visibility operations. In the domain `Invocation`, it is visible to the knower.
    pub const fn reached(class: Class, own: Scope, domain: Scope) -> Self {
        Self(Self::ORDERS as u8 + 24 * domain as u8 + 8 * class as u8 + own as u8)
    }

    /// The same, where the availability operation names other classes too, whose releases then carry it.
    pub const fn escorted(class: Class, own: Scope, domain: Scope) -> Self {
        Self(Self::reached(class, own, domain).0 + 4)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn bit(self) -> Channels {
        1 << self.0
    }

    /// The channels that still hold for another invocation of this scope.
    pub const fn passing(scope: Scope) -> Channels {
        !0 << Self::reached(Class::Buffer, Scope::Invocation, scope).0 | ((1 << Self::ORDERS) - 1)
    }
}

type Table = Vec<(Channel, Clocks)>;

enum Form {
    /// In all of the node's channels.
    Fact(Block, Clock),
    /// The first, and these channels of the second.
    Union(Knowledge, Knowledge, Channels),
    /// In the order of channels.
    Table(Table),
}

struct Node {
    channels: Channels,
    /// The form, and how many unions deep it is.
    form: RefCell<(Form, u16)>,
}

#[derive(Clone, Default)]
pub struct Knowledge(Option<Rc<Node>>);

/// Two are equal if they are the same version.
impl PartialEq for Knowledge {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }
}

impl Knowledge {
    /// Deeper unions are worked out at once, which bounds recursion and the memory of a long loop.
    pub const DEEPEST: u16 = 256;

    fn new(channels: Channels, form: Form, depth: u16) -> Self {
        Self((channels != 0).then(|| Rc::new(Node { channels, form: RefCell::new((form, depth)) })))
    }

    /// That `block` did what it did before `time`.
    pub fn fact(channels: Channels, block: Block, time: Clock) -> Self {
        Self::new(channels, Form::Fact(block, time), 0)
    }

    pub fn of(channel: Channel, clocks: Clocks) -> Self {
        if clocks == Clocks::default() {
            return Self::default();
        }
        Self::new(channel.bit(), Form::Table(alloc::vec![(channel, clocks)]), 0)
    }

    pub fn channels(&self) -> Channels {
        self.0.as_ref().map_or(0, |node| node.channels)
    }

    fn depth(&self) -> u16 {
        self.0.as_ref().map_or(0, |node| node.form.borrow().1)
    }

    /// Adds these channels of `other`.
    pub fn learn(&mut self, other: &Self, channels: Channels, joins: &mut Joins) {
        let channels = channels & other.channels();
        let is_repeat = |node: &Rc<Node>| matches!(&node.form.borrow().0, Form::Union(_, last, had) if last == other && channels & !had == 0);
        if channels == 0 || self == other || self.0.as_ref().is_some_and(is_repeat) {
            return;
        }
        if self.0.is_none() && channels == other.channels() {
            return self.clone_from(other);
        }
        self.limit_depth(Self::DEEPEST, joins);
        other.limit_depth(Self::DEEPEST, joins);
        let (all, depth) = (self.channels() | channels, self.depth().max(other.depth()) + 1);
        *self = Self::new(all, Form::Union(core::mem::take(self), other.clone(), channels), depth);
    }

    pub fn limit_depth(&self, depth: u16, joins: &mut Joins) {
        if self.depth() >= depth {
            self.table(joins);
        }
    }

    /// Works out the table, once.
    fn table(&self, joins: &mut Joins) -> Option<Ref<'_, Table>> {
        let node = self.0.as_ref()?;
        let new = match &node.form.borrow().0 {
            Form::Table(_) => None,
            &Form::Fact(block, time) => {
                let clocks = Clocks::of(block, time);
                Some(each(node.channels).map(|channel| (channel, clocks.clone())).collect())
            }
            Form::Union(first, second, taken) => {
                let tables = [first.table(joins), second.table(joins)];
                let [first, second] =
                    tables.each_ref().map(|table| table.as_deref().map_or(&[][..], |table| table));
                Some(unite(node.channels, first, second, *taken, joins))
            }
        };
        if let Some(table) = new {
            node.form.replace((Form::Table(table), 0));
        }
        Ref::filter_map(node.form.borrow(), |(form, _)| {
            if let Form::Table(table) = form { Some(table) } else { None }
        })
        .ok()
    }

    pub fn clocks(&self, channel: Channel, joins: &mut Joins) -> Clocks {
        if self.channels() & channel.bit() == 0 {
            return Clocks::default();
        }
        self.table(joins).map(|table| find(&table, channel)).unwrap_or_default()
    }

    pub fn covers(
        &self,
        channel: Channel,
        invocation: u64,
        time: Clock,
        joins: &mut Joins,
    ) -> bool {
        self.clocks(channel, joins).covers(invocation, time)
    }
}

fn each(mut channels: Channels) -> impl Iterator<Item = Channel> {
    core::iter::from_fn(move || {
        let first = channels.trailing_zeros();
        channels ^= 1u128.checked_shl(first)?;
        Some(Channel(first as u8))
    })
}

fn find(table: &[(Channel, Clocks)], channel: Channel) -> Clocks {
    table.iter().find(|entry| entry.0 == channel).map(|entry| entry.1.clone()).unwrap_or_default()
}

fn unite(
    all: Channels,
    first: &[(Channel, Clocks)],
    second: &[(Channel, Clocks)],
    taken: Channels,
    joins: &mut Joins,
) -> Table {
    // Neighbouring channels mostly hold the same clocks, and go on sharing them.
    let mut last = <([Clocks; 2], Clocks)>::default();
    let entry = |channel: Channel| {
        let second = if taken & channel.bit() == 0 { &[] } else { second };
        let operands = [find(first, channel), find(second, channel)];
        if operands != last.0 {
            last = (operands.clone(), operands[0].join(&operands[1], joins));
        }
        (channel, last.1.clone())
    };
    each(all).map(entry).collect()
}
