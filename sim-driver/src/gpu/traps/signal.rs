//! Handles `SIGSEGV`. Faults on closed pages are ours, and every other one goes to the program's own
//! handler, which this file keeps on the system's behalf.

use libc::{SIGSEGV, c_int, c_void, sigaction, siginfo_t};
use std::cell::Cell;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use tidegate_core::Access;

use super::library::{next_sigaction, pthread_sigmask};
use super::{Opened, find};
use crate::gpu::hold;

/// What the program has asked for, once our handler is installed.
static THEIRS: Mutex<Option<sigaction>> = Mutex::new(None);
/// The process that [`THEIRS`] is for, or 0. A child of `vfork` shares our memory but not our handlers.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// How often one access is sent back to fault on its thread's own stack. An access inside another
/// signal's handler never gets there, and is then let through unchecked.
const MAX_MOVES: u32 = 8;

thread_local!(static MOVES: Cell<u32> = const { Cell::new(0) });

/// Ours runs on the stack that the program's would, so that it can pass on a stack overflow.
fn set_ours(theirs_flags: c_int, old: *mut sigaction) -> bool {
    // SAFETY: all zero is an action with an empty mask, and the handler stays loaded.
    unsafe {
        let mut ours: sigaction = zeroed();
        ours.sa_sigaction = handle as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | theirs_flags & libc::SA_ONSTACK;
        next_sigaction(SIGSEGV, &ours, old) == 0
    }
}

pub fn claim() {
    OWNER.store(std::process::id(), Relaxed);
}

pub fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: the place of `errno` is this thread's own, and lasts as long as the thread.
    let errno = unsafe { *libc::__errno_location() };
    work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

pub fn install() -> bool {
    claim();
    let theirs = &mut *hold(&THEIRS);
    // SAFETY: all zero is the default action.
    let mut old: sigaction = unsafe { zeroed() };
    let is_set = set_ours(0, &mut old) && set_ours(old.sa_flags, null_mut());
    *theirs = is_set.then_some(old);
    is_set
}

/// Stands in for the program's `sigaction` of `SIGSEGV`.
///
/// # Safety
/// As for that call.
pub unsafe fn exchange(new: *const sigaction, old: *mut sigaction) -> c_int {
    // SAFETY: `new` is null or an action. It is read first, so that a fault finds the lock free.
    let asked = unsafe { new.as_ref().copied() };
    let before = match &mut *hold(&THEIRS) {
        Some(theirs) if OWNER.load(Relaxed) == std::process::id() => {
            std::mem::replace(theirs, asked.unwrap_or(*theirs))
        }
        // SAFETY: these are the caller's own arguments.
        _ => return unsafe { next_sigaction(SIGSEGV, new, old) },
    };
    set_ours(asked.unwrap_or(before).sa_flags, null_mut());
    // SAFETY: `old` is null or has room for an action.
    unsafe { old.as_mut() }.into_iter().for_each(|old| *old = before);
    0
}

/// Whether the faulting instruction writes.
///
/// # Safety
/// `context` is a handler's third argument.
#[cfg(target_arch = "x86_64")]
unsafe fn access(context: *mut c_void) -> Option<Access> {
    // SAFETY: a handler's third argument is a `ucontext_t`.
    let code =
        unsafe { (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs[libc::REG_ERR as usize] };
    Some(if code & 2 == 0 { Access::Read } else { Access::Write })
}

#[cfg(target_arch = "aarch64")]
unsafe fn access(context: *mut c_void) -> Option<Access> {
    const SYNDROME: u32 = 0x4553_5201;
    /// Where the records begin in `mcontext_t`. Each has a kind and a size, and the last is zero.
    const RECORDS: usize = 288;
    // SAFETY: the caller's promise; the kernel ends the list within the context.
    unsafe {
        let registers = &raw const (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        let mut record = registers.cast::<[u32; 4]>().byte_add(RECORDS);
        loop {
            match record.read() {
                [SYNDROME, _, low, _] => {
                    return Some(if low & 1 << 6 == 0 { Access::Read } else { Access::Write });
                }
                [_, 0, ..] => return None,
                [_, size, ..] => record = record.byte_add(size as usize),
            }
        }
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
unsafe fn access(_context: *mut c_void) -> Option<Access> {
    None
}

fn is_on_signal_stack() -> bool {
    // SAFETY: the call only fills `stack`.
    unsafe {
        let mut stack: libc::stack_t = zeroed();
        libc::sigaltstack(null(), &mut stack) == 0 && stack.ss_flags & libc::SS_ONSTACK != 0
    }
}

/// A fault on a mapping is synchronous, so this may lock and allocate wherever the faulting code
/// could have. Only a program that touches a closed page in another signal's handler can deadlock.
unsafe extern "C-unwind" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    const SEGV_ACCERR: c_int = 2;
    // SAFETY: `SA_SIGINFO` makes the system pass `info`, which has an address for this code.
    let address = unsafe { ((*info).si_code == SEGV_ACCERR).then(|| (*info).si_addr().addr()) };
    let mut found = None;
    keeping_errno(|| found = address.and_then(find));
    let Some((mapping, offset)) = found else {
        // SAFETY: these are the handler's arguments.
        return unsafe { pass_on(signal, info, context) };
    };
    keeping_errno(|| {
        if is_on_signal_stack() && MOVES.replace(MOVES.get() + 1) < MAX_MOVES {
            // That stack is too small for a report. The access faults again, on the thread's own.
            set_ours(0, null_mut());
            return;
        }
        set_ours(hold(&THEIRS).map_or(0, |theirs| theirs.sa_flags), null_mut());
        // SAFETY: this is the handler's argument.
        let access = unsafe { access(context) }.filter(|_| !is_on_signal_stack());
        MOVES.set(0);
        _ = std::panic::catch_unwind(|| drop(Opened::new(mapping, offset..offset + 1, access)));
    });
}

/// Does what the system would have done without us.
///
/// # Safety
/// The arguments are those of a handler.
unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let theirs = hold(&THEIRS).as_mut().map(|theirs| {
        let now = *theirs;
        if now.sa_flags & libc::SA_RESETHAND != 0 {
            theirs.sa_sigaction = libc::SIG_DFL;
        }
        now
    });
    let Some(theirs) = theirs else { return };
    // SAFETY: the program installed the handler with these flags. The system restores the mask when
    // ours returns.
    unsafe {
        let was_sent = (*info).si_code <= 0;
        match theirs.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                next_sigaction(SIGSEGV, &zeroed(), null_mut());
                // A true fault comes again by itself, with its own address.
                if was_sent {
                    libc::raise(SIGSEGV);
                }
            }
            handler => {
                // This leaves `SIGSEGV` open, which a `longjmp` out of the handler would not undo.
                pthread_sigmask(libc::SIG_BLOCK, &theirs.sa_mask, null_mut());
                // A handler of one argument ignores the other two.
                type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);
                std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
        }
    }
}
