//! What goes into the next batch, and where its barriers are. These decisions are pure: they read
//! the log and the queues, and know no backend.

pub(crate) mod cut;
pub(crate) mod waves;
