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
        if users.is_empty() {
            users.owner = stream;
        }
        users.all += 1;
        users.by_others += u32::from(users.owner != stream);
    }

    #[inline]
    pub fn remove(&mut self, stream: Id, access: Access) {
        let users = self.users(access);
        users.all -= 1;
        users.by_others -= u32::from(users.owner != stream);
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
