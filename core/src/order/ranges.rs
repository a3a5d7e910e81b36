//! An index of the ranges that pending entries use, which finds those that overlap a given range in
//! logarithmic time.
//!
//! Each resource has an interval tree for each kind of access. The trees are treaps: sorted by range,
//! and kept balanced by a hash of each node's slot.

use super::log::{Log, Use};
use crate::arena::{Carver, Id, Table, table_bytes};
use crate::limits::Limits;

/// Firmware with a short log searches it as fast without an index, and saves the flash.
pub(super) const HAS_INDEX: bool = cfg!(any(feature = "range-index", test));

/// Pending uses that a search meets: a whole subtree, or the single use of an `entry`.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub entry: Option<Id>,
    /// Their stream, if they all have the same.
    pub stream: Option<Id>,
    /// The least and the greatest of their sequence numbers.
    pub oldest: u64,
    pub newest: u64,
}

impl Group {
    pub fn single(stream: Id, entry: Id, sequence: u64) -> Self {
        Self { entry: Some(entry), stream: Some(stream), oldest: sequence, newest: sequence }
    }
}

/// Sees each single use that matches, and returns for a subtree whether to search it.
pub(super) type Visitor<'a> = &'a mut dyn FnMut(Group) -> bool;

/// The uses of a resource that start before one offset and end after another.
pub(super) struct Query {
    pub resource: Id,
    pub starts_before: u64,
    pub ends_after: u64,
    /// Whether to find those that are `Read`, `Write` and `Shared`.
    pub accesses: [bool; 3],
}

impl Query {
    pub fn matches(&self, start: u64, end: u64) -> bool {
        start < self.starts_before && self.ends_after < end
    }
}

/// One use. The order of the fields is the order of a tree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Item {
    start: u64,
    end: u64,
    stream: Id,
    sequence: u64,
    entry: Id,
}

#[derive(Clone, Copy)]
struct Node {
    item: Item,
    /// Lesser and greater items. The first also links the vacant nodes.
    children: [Option<Id>; 2],
    /// The uses of the subtree, and their furthest end.
    group: Group,
    furthest: u64,
}

pub(super) struct RangeIndex {
    nodes: Table<Node>,
    vacant: Option<Id>,
    room: u32,
    /// For each resource, the root for each kind of access.
    roots: Table<[Option<Id>; 3]>,
    /// For each stream, the sequence number of the last held wait that was indexed.
    last_holds: Table<u64>,
    /// Every pending entry up to this sequence number is indexed.
    pub complete_up_to: u64,
}

impl RangeIndex {
    /// Nodes, resources and streams. Ranges that find no node are compared one by one.
    #[inline(always)]
    const fn sizes(limits: &Limits) -> (u32, u32, u32) {
        let nodes = 2 * (limits.commands + limits.list_commands);
        if HAS_INDEX { (nodes, limits.resources(), limits.streams) } else { (0, 0, 0) }
    }

    #[inline(always)]
    pub const fn arena_bytes(limits: &Limits) -> u64 {
        let (nodes, resources, streams) = Self::sizes(limits);
        table_bytes::<Node>(nodes as u64)
            + table_bytes::<[Option<Id>; 3]>(resources as u64)
            + table_bytes::<u64>(streams as u64)
    }

    pub fn new(carver: &mut Carver, limits: &Limits) -> Self {
        let (room, resources, streams) = Self::sizes(limits);
        let (nodes, roots) = (carver.table(room), carver.table(resources));
        let last_holds = carver.table(streams);
        Self { nodes, vacant: None, room, roots, last_holds, complete_up_to: 0 }
    }

    /// Adds the ranges of a stream's next entry, or none if they may not fit.
    ///
    /// A use replaces its stream's last use of the same range, which finishes first. It does not
    /// across a wait that `holds`, since then the earlier use can run while the later is held.
    pub fn add_entry(&mut self, log: &Log, stream: Id, entry: Id, holds: bool) -> bool {
        if log.commands_of(entry).map(|id| log.uses(id).len()).sum::<usize>() > self.room as usize {
            return false;
        }
        let last_hold = self.last_holds.cover(stream, 0);
        *last_hold = if holds { log[entry].sequence } else { *last_hold };
        let last_hold = *last_hold;
        self.update(log, stream, entry, &|index, root, item| {
            Some(index.insert(root, item, last_hold))
        });
        true
    }

    pub fn remove_entry(&mut self, log: &Log, stream: Id, entry: Id) {
        self.update(log, stream, entry, &Self::remove);
    }

    /// Applies `change` to the tree of each range of an entry.
    fn update(&mut self, log: &Log, stream: Id, entry: Id, change: Change<'_>) {
        for command in log.commands_of(entry) {
            for &Use { start, end, resource, access, .. } in log.uses(command) {
                let Some(resource) = resource else { continue };
                let item = Item { start, end, stream, sequence: log[entry].sequence, entry };
                let root = self.roots.cover(resource, [None; 3])[access as usize];
                self.roots[resource][access as usize] = change(self, root, &item);
            }
        }
    }

    fn insert(&mut self, root: Option<Id>, new: &Item, last_hold: u64) -> Id {
        let Some(id) = root else { return self.add_node(*new) };
        let Node { item, children, .. } = &mut self.nodes[id];
        let is_same = (item.start, item.end, item.stream) == (new.start, new.end, new.stream);
        if is_same && item.sequence > last_hold {
            *item = *new;
            return self.summarize(id);
        }
        let side = usize::from(*item < *new);
        let child = children[side];
        let child = self.insert(child, new, last_hold);
        if weight(child) < weight(id) {
            return self.set_child(id, side, Some(child));
        }
        let lowered = self.set_child(id, side, self.nodes[child].children[side ^ 1]);
        self.set_child(child, side ^ 1, Some(lowered))
    }

    fn add_node(&mut self, item: Item) -> Id {
        let group = Group::single(item.stream, item.entry, item.sequence);
        let node = Node { item, children: [None; 2], group, furthest: 0 };
        let id = match self.vacant {
            Some(id) => {
                self.vacant = core::mem::replace(&mut self.nodes[id], node).children[0];
                id
            }
            None => self.nodes.push(node),
        };
        self.room -= 1;
        self.summarize(id)
    }

    /// Removes an item, unless a later one has replaced it.
    fn remove(&mut self, root: Option<Id>, old: &Item) -> Option<Id> {
        let id = root?;
        let Node { item, children, .. } = self.nodes[id];
        if item == *old {
            self.nodes[id].children[0] = self.vacant.replace(id);
            self.room += 1;
            return self.join(children);
        }
        let side = usize::from(item < *old);
        let child = self.remove(children[side], old);
        Some(self.set_child(id, side, child))
    }

    /// Joins a tree of lesser items and one of greater items.
    fn join(&mut self, mut trees: [Option<Id>; 2]) -> Option<Id> {
        let [Some(lesser), Some(greater)] = trees else { return trees[0].or(trees[1]) };
        let (root, inner) =
            if weight(lesser) > weight(greater) { (lesser, 1) } else { (greater, 0) };
        trees[inner ^ 1] = self.nodes[root].children[inner];
        let child = self.join(trees);
        Some(self.set_child(root, inner, child))
    }

    fn set_child(&mut self, id: Id, side: usize, child: Option<Id>) -> Id {
        self.nodes[id].children[side & 1] = child;
        self.summarize(id)
    }

    /// Brings what a node knows of its subtree up to date.
    fn summarize(&mut self, id: Id) -> Id {
        let Node { item, children, .. } = self.nodes[id];
        let single = Group::single(item.stream, item.entry, item.sequence);
        let (mut group, mut furthest) = (Group { entry: None, ..single }, item.end);
        for child in children.iter().flatten().map(|&child| &self.nodes[child]) {
            group.stream = group.stream.filter(|_| child.group.stream == group.stream);
            group.oldest = group.oldest.min(child.group.oldest);
            group.newest = group.newest.max(child.group.newest);
            furthest = furthest.max(child.furthest);
        }
        let node = &mut self.nodes[id];
        (node.group, node.furthest) = (group, furthest);
        id
    }

    pub fn search(&self, query: &Query, visit: Visitor<'_>) {
        let Some(roots) = self.roots.find(query.resource) else { return };
        for (&root, is_asked) in roots.iter().zip(query.accesses) {
            self.search_tree(root.filter(|_| is_asked), query, visit);
        }
    }

    fn search_tree(&self, root: Option<Id>, query: &Query, visit: Visitor<'_>) {
        let Some(node) = root.map(|id| &self.nodes[id]) else { return };
        let Node { item, children: [lesser, greater], group, furthest } = *node;
        if furthest <= query.ends_after || !visit(group) {
            return;
        }
        if query.matches(item.start, item.end) {
            visit(Group::single(item.stream, item.entry, item.sequence));
        }
        let greater = greater.filter(|_| item.start < query.starts_before);
        // The newer side goes first, since what is found there often makes the other needless.
        let is_newest = greater.is_some_and(|id| self.nodes[id].group.newest == group.newest);
        let (first, second) = if is_newest { (greater, lesser) } else { (lesser, greater) };
        self.search_tree(first, query, visit);
        self.search_tree(second, query, visit);
    }
}

type Change<'a> = &'a dyn Fn(&mut RangeIndex, Option<Id>, &Item) -> Option<Id>;

/// A node weighs more than all below it. No two slots have the same weight.
fn weight(id: Id) -> u32 {
    let mixed = (id.index() as u32).wrapping_mul(0x9e37_79b1);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}

#[cfg(test)]
impl RangeIndex {
    pub fn is_empty(&self) -> bool {
        self.room == self.nodes.capacity() && self.roots.iter().all(|roots| *roots == [None; 3])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arena::{Settled, settle_for_test};

    fn index() -> Settled<RangeIndex> {
        let limits = Limits { commands: 60, list_commands: 40, ..Limits::EMBEDDED };
        settle_for_test(1 << 17, |carver| RangeIndex::new(carver, &limits))
    }

    fn item(start: u64, sequence: u64) -> Item {
        Item { start, end: start + 1, stream: Id::FIRST, sequence, entry: Id::FIRST }
    }

    /// The items of a tree in order, checking that no node outweighs its parent.
    fn items(index: &RangeIndex, root: Option<Id>) -> std::vec::Vec<(u64, u64)> {
        let Some(id) = root else { return std::vec![] };
        let Node { item, children, .. } = index.nodes[id];
        assert!(children.iter().flatten().all(|&child| weight(child) < weight(id)));
        let [lesser, greater] = children.map(|child| items(index, child));
        [lesser, std::vec![(item.start, item.sequence)], greater].concat()
    }

    #[test]
    fn a_use_replaces_only_one_that_is_later_than_the_last_hold() {
        for (last_hold, kept) in [(4, &[7][..]), (5, &[5, 7]), (6, &[5, 7])] {
            let index = &mut *index();
            let root = index.insert(None, &item(0, 5), 0);
            let root = index.insert(Some(root), &item(0, 7), last_hold);
            assert!(items(index, Some(root)).iter().map(|(_, sequence)| sequence).eq(kept));
        }
    }

    #[test]
    fn ranges_that_come_in_order_leave_a_shallow_tree() {
        fn depth(index: &RangeIndex, root: Option<Id>) -> u32 {
            let below = |id| index.nodes[id].children.map(|child| depth(index, child));
            root.map(below).map_or(0, |[lesser, greater]| 1 + lesser.max(greater))
        }
        let (index, mut root) = (&mut *index(), None);
        for start in 0..200 {
            root = Some(index.insert(root, &item(start, 1), 0));
        }
        assert_eq!(index.room, 0);
        assert!(depth(index, root) <= 20);
        for start in (0..200).step_by(2) {
            root = index.remove(root, &item(start, 1));
        }
        assert!(items(index, root).into_iter().eq((1..200).step_by(2).map(|start| (start, 1))));
    }
}
