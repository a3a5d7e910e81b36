//! Counts of the pending commands that use a resource.
//!
//! They decide when it can be released, and rule out most conflicts between streams at once. The
//! command log has the exact ranges for the rest.

use crate::arena::Id;
use crate::kernel::Access;

#[derive(Clone, Copy)]
struct Users {
    /// The stream of the first use since there were none.
    owner: Id,
    all: u32,
    by_others: u32,
}

impl Users {
    const NONE: Self = Self { owner: Id::FIRST, all: 0, by_others: 0 };

    #[inline]
    fn is_empty(&self) -> bool {
        self.all == 0
    }

    #[inline]
    fn add_other(&mut self, stream: Id) {
        if self.is_empty() { self.owner = stream } else { self.by_others += 1 }
    }

    #[inline]
    fn only(&self, stream: Id) -> bool {
        self.is_empty() || (self.owner == stream && self.by_others == 0)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Usage {
    readers: Users,
    writers: Users,
}

impl Usage {
    pub const IDLE: Self = Self { readers: Users::NONE, writers: Users::NONE };

    #[inline]
    fn users(&mut self, access: Access) -> &mut Users {
        if access == Access::Read { &mut self.readers } else { &mut self.writers }
    }

    #[inline]
    pub fn add(&mut self, stream: Id, access: Access) {
        let users = self.users(access);
        if users.owner != stream {
            users.add_other(stream);
        }
        users.all += 1;
    }

    #[inline]
    pub fn remove(&mut self, stream: Id, access: Access) {
        let users = self.users(access);
        users.all -= 1;
        if users.owner != stream {
            users.by_others -= 1;
        }
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.readers.is_empty() && self.writers.is_empty()
    }

    /// Whether a pending use by another stream may conflict with `access`.
    #[inline]
    pub fn is_contested(&self, stream: Id, access: Access) -> bool {
        !self.writers.only(stream) || (access != Access::Read && !self.readers.only(stream))
    }

    /// Whether any pending use may conflict with `access` by the host.
    pub fn excludes(&self, access: Access) -> bool {
        !self.writers.is_empty() || (access != Access::Read && !self.readers.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rng::Rng;
    use std::vec::Vec;

    const ACCESSES: [Access; 3] = [Access::Read, Access::Write, Access::Shared];

    #[test]
    fn counts_of_uses_answer_as_a_list_of_them_does() {
        let (mut rng, mut usage, mut pending) = (Rng(1), Usage::IDLE, Vec::<(Id, Access)>::new());
        // The stream that began each spell of reads and of writes. Its place is not passed on.
        let mut owners = [Id::FIRST; 2];
        let kind = |access| usize::from(access != Access::Read);
        for _ in 0..1000 {
            if rng.below(5) < pending.len() as u64 {
                let (stream, access) =
                    pending.swap_remove(rng.below(pending.len() as u64) as usize);
                usage.remove(stream, access);
            } else {
                let (stream, access) =
                    (Id::at(rng.below(2) as usize), ACCESSES[rng.below(3) as usize]);
                if pending.iter().all(|&(_, other)| kind(other) != kind(access)) {
                    owners[kind(access)] = stream;
                }
                usage.add(stream, access);
                pending.push((stream, access));
            }
            assert_eq!(usage.is_idle(), pending.is_empty());
            for access in ACCESSES {
                let rivals = pending.iter().filter(|&&(_, other)| kind(other) + kind(access) > 0);
                assert_eq!(usage.excludes(access), rivals.clone().count() > 0);
                for me in [Id::at(0), Id::at(1)] {
                    let mine = |&(stream, other): &_| stream == me && owners[kind(other)] == me;
                    assert_eq!(usage.is_contested(me, access), !rivals.clone().all(mine));
                }
            }
        }
    }
}
