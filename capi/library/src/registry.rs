//! Finds an open context by its handle. That takes no lock, and a stale handle reaches no freed memory.

use crate::hosted::Hosted;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};
use tidegate::{Error, ErrorKind, Result};
use tidegate_c::calls::tg_context;
use tidegate_c::host::STALE_CONTEXT;

const MAX_CONTEXTS: usize = 4096;

struct Slot {
    /// 0 while the slot is free.
    serial: AtomicU32,
    context: AtomicPtr<Hosted>,
}

static SLOTS: [Slot; MAX_CONTEXTS] =
    [const { Slot { serial: AtomicU32::new(0), context: AtomicPtr::new(ptr::null_mut()) } }; _];
/// Slots change only under this lock.
static LAST_SERIAL: Mutex<u32> = Mutex::new(0);

pub fn add(context: Box<Hosted>) -> Result<tg_context> {
    let mut serial = LAST_SERIAL.lock().unwrap_or_else(PoisonError::into_inner);
    let full = Error::new(ErrorKind::Full, "{allowed} contexts are open");
    let free = (0..).zip(&SLOTS).find(|(_, slot)| slot.serial.load(Ordering::Relaxed) == 0);
    let (index, slot) = free.ok_or(full.with_amounts(0, MAX_CONTEXTS as u64))?;
    // The core runs out of context ids before this could wrap.
    *serial += 1;
    slot.context.store(Box::into_raw(context), Ordering::Relaxed);
    slot.serial.store(*serial, Ordering::Release);
    Ok(tg_context::new(index, *serial))
}

#[inline(always)]
fn slot_of(handle: tg_context) -> Result<&'static Slot> {
    let is_current = |slot: &&Slot| slot.serial.load(Ordering::Acquire) == handle.serial();
    SLOTS
        .get(handle.slot())
        .filter(is_current)
        .filter(|_| handle.serial() != 0)
        .ok_or(STALE_CONTEXT)
}

/// # Safety
/// The reference is not used once the context is removed.
#[inline(always)]
pub unsafe fn find<'a>(handle: tg_context) -> Result<&'a Hosted> {
    // SAFETY: `add` stored the pointer before the serial that `slot_of` has just acquired.
    Ok(&*slot_of(handle)?.context.load(Ordering::Relaxed))
}

/// # Safety
/// Nothing uses the context.
pub unsafe fn remove(handle: tg_context) -> Result<Box<Hosted>> {
    let _changing = LAST_SERIAL.lock();
    let slot = slot_of(handle)?;
    slot.serial.store(0, Ordering::Relaxed);
    // SAFETY: the pointer is the box that `add` gave up, and the lock lets only one caller take it.
    Ok(Box::from_raw(slot.context.swap(ptr::null_mut(), Ordering::Relaxed)))
}
