//! Copies the caller's labels. Each distinct text is kept once, until its table is dropped.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

const USUAL_BYTES: usize = 4 << 20;
/// What an entry costs besides its text, so that the room bounds the memory.
const ENTRY_BYTES: usize = 64;

pub struct Labels(Mutex<Table>);

struct Table {
    /// Not `Box`, whose moves would claim the text for itself.
    texts: HashSet<Arc<str>>,
    room: usize,
}

impl Labels {
    /// With 0, the usual room.
    pub fn new(bytes: u32) -> Arc<Self> {
        let room = if bytes == 0 { USUAL_BYTES } else { bytes as usize };
        Arc::new(Self(Mutex::new(Table { texts: HashSet::new(), room })))
    }

    /// Returns `None` if there is no room.
    ///
    /// # Safety
    /// The copy is not used once the table is dropped.
    pub unsafe fn keep(&self, text: &str) -> Option<&'static str> {
        let table = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: both references point into an `Arc` that the table keeps until it is dropped.
        if let Some(kept) = table.texts.get(text) {
            return Some(&*Arc::as_ptr(kept));
        }
        table.room = table.room.checked_sub(text.len() + ENTRY_BYTES)?;
        let copy = Arc::<str>::from(text);
        let kept = &*Arc::as_ptr(&copy);
        table.texts.insert(copy);
        Some(kept)
    }
}

/// A copy that lasts as long as the process, for the few file names and messages that a program has.
pub fn lasting(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = texts.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
    texts.insert(kept);
    kept
}
