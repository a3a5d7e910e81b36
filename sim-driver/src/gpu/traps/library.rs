//! Replaces some of the C library's calls when the driver is preloaded: those that hand a program's
//! buffer to the operating system, and those that would disable our handler of `SIGSEGV`.
//!
//! They may unwind, since cancelling a thread does.
#![allow(clippy::missing_safety_doc, reason = "each has the contract of the call that it replaces")]

use libc::{
    FILE, c_int, c_uint, c_void, iovec, msghdr, off_t, off64_t, sigset_t, sockaddr, socklen_t,
};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use tidegate_core::Access;

use super::{ANY_MAPPED, Opened, find, signal};
use crate::gpu::process;

/// Calls the definition of a function that comes after ours. An older C library may have none, and
/// a program that looks the name up finds ours all the same: it gets -1.
macro_rules! next {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
        // SAFETY: the name is null or a function of this type, and the arguments are the caller's own.
        unsafe {
            if NEXT.load(Relaxed).is_null() {
                let name = concat!(stringify!($name), "\0");
                NEXT.store(libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()), Relaxed);
            }
            type Next = unsafe extern "C-unwind" fn($($type),*) -> $result;
            std::mem::transmute::<*mut c_void, Option<Next>>(NEXT.load(Relaxed))
                .map_or(!0, |next| next($($argument),*))
        }
    }};
}

pub fn is_interposed() -> bool {
    // SAFETY: the name ends with a zero byte.
    let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"fread".as_ptr()) };
    process::module_of(found) == process::own_module()
}

/// A call may fill less than it is given, so what it writes is left for the comparison to find.
const FILLS: Option<Access> = None;
const DRAINS: Option<Access> = Some(Access::Read);

fn open(start: *const c_void, bytes: usize, access: Option<Access>) -> Option<Opened> {
    let (mapping, offset) = find(start.addr()).filter(|_| bytes > 0)?;
    Some(Opened::new(mapping, offset..offset.saturating_add(bytes), access))
}

fn open_each(list: *const iovec, count: c_int, access: Option<Access>) -> Vec<Opened> {
    let count = if list.is_null() || !ANY_MAPPED.load(Relaxed) { 0 } else { count.clamp(0, 1024) };
    // SAFETY: the caller of the C function promises that many entries.
    let entries = (0..count as usize).map(|at| unsafe { list.add(at).read() });
    entries.filter_map(|entry| open(entry.iov_base, entry.iov_len, access)).collect()
}

fn open_message(message: *const msghdr, access: Option<Access>) -> Vec<Opened> {
    // SAFETY: the caller of the C function promises a message.
    let parts = unsafe { message.as_ref() }.map(|it| (it.msg_iov, it.msg_iovlen as c_int));
    parts.map_or_else(Vec::new, |(list, count)| open_each(list, count, access))
}

macro_rules! transfers {
    ($([$($name:ident)*] $arguments:tt -> $result:ty: $opened:expr;)*) => {
        $($(transfers!(@one $name $arguments $result, $opened);)*)*
    };
    (@one $name:ident ($($argument:ident: $type:ty),*) $result:ty, $opened:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            let _opened = $opened;
            next!($name($($argument: $type),*) -> $result)
        }
    };
}

transfers! {
    [read](file: c_int, to: *mut c_void, bytes: usize) -> isize: open(to, bytes, FILLS);
    [__read_chk](file: c_int, to: *mut c_void, bytes: usize, room: usize) -> isize: open(to, bytes, FILLS);
    [pread](file: c_int, to: *mut c_void, bytes: usize, at: off_t) -> isize: open(to, bytes, FILLS);
    [pread64](file: c_int, to: *mut c_void, bytes: usize, at: off64_t) -> isize: open(to, bytes, FILLS);
    [__pread_chk](file: c_int, to: *mut c_void, bytes: usize, at: off_t, room: usize) -> isize: open(to, bytes, FILLS);
    [__pread64_chk](file: c_int, to: *mut c_void, bytes: usize, at: off64_t, room: usize) -> isize:
        open(to, bytes, FILLS);
    [readv](file: c_int, list: *const iovec, count: c_int) -> isize: open_each(list, count, FILLS);
    [preadv](file: c_int, list: *const iovec, count: c_int, at: off_t) -> isize: open_each(list, count, FILLS);
    [preadv64](file: c_int, list: *const iovec, count: c_int, at: off64_t) -> isize:
        open_each(list, count, FILLS);
    [preadv2](file: c_int, list: *const iovec, count: c_int, at: off_t, flags: c_int) -> isize:
        open_each(list, count, FILLS);
    [preadv64v2](file: c_int, list: *const iovec, count: c_int, at: off64_t, flags: c_int) -> isize:
        open_each(list, count, FILLS);
    [recvmsg](socket: c_int, message: *mut msghdr, flags: c_int) -> isize: open_message(message, FILLS);
    [__recv_chk](socket: c_int, to: *mut c_void, bytes: usize, room: usize, flags: c_int) -> isize:
        open(to, bytes, FILLS);
    [__recvfrom_chk](socket: c_int, to: *mut c_void, bytes: usize, room: usize, flags: c_int, peer: *mut sockaddr,
        size: *mut socklen_t) -> isize: open(to, bytes, FILLS);
    [recv](socket: c_int, to: *mut c_void, bytes: usize, flags: c_int) -> isize: open(to, bytes, FILLS);
    [recvfrom](socket: c_int, to: *mut c_void, bytes: usize, flags: c_int, peer: *mut sockaddr, size: *mut socklen_t)
        -> isize: open(to, bytes, FILLS);
    [getrandom](to: *mut c_void, bytes: usize, flags: c_uint) -> isize: open(to, bytes, FILLS);
    [fread fread_unlocked](to: *mut c_void, size: usize, count: usize, stream: *mut FILE) -> usize:
        open(to, size.saturating_mul(count), FILLS);
    [__fread_chk __fread_unlocked_chk](to: *mut c_void, room: usize, size: usize, count: usize, stream: *mut FILE) -> usize:
        open(to, size.saturating_mul(count), FILLS);
    [write](file: c_int, from: *const c_void, bytes: usize) -> isize: open(from, bytes, DRAINS);
    [pwrite](file: c_int, from: *const c_void, bytes: usize, at: off_t) -> isize: open(from, bytes, DRAINS);
    [pwrite64](file: c_int, from: *const c_void, bytes: usize, at: off64_t) -> isize: open(from, bytes, DRAINS);
    [writev](file: c_int, list: *const iovec, count: c_int) -> isize: open_each(list, count, DRAINS);
    [pwritev](file: c_int, list: *const iovec, count: c_int, at: off_t) -> isize: open_each(list, count, DRAINS);
    [pwritev64](file: c_int, list: *const iovec, count: c_int, at: off64_t) -> isize: open_each(list, count, DRAINS);
    [pwritev2](file: c_int, list: *const iovec, count: c_int, at: off_t, flags: c_int) -> isize:
        open_each(list, count, DRAINS);
    [pwritev64v2](file: c_int, list: *const iovec, count: c_int, at: off64_t, flags: c_int) -> isize:
        open_each(list, count, DRAINS);
    [sendmsg](socket: c_int, message: *const msghdr, flags: c_int) -> isize: open_message(message, DRAINS);
    [send](socket: c_int, from: *const c_void, bytes: usize, flags: c_int) -> isize: open(from, bytes, DRAINS);
    [sendto](socket: c_int, from: *const c_void, bytes: usize, flags: c_int, peer: *const sockaddr, size: socklen_t)
        -> isize: open(from, bytes, DRAINS);
    [fwrite fwrite_unlocked](from: *const c_void, size: usize, count: usize, stream: *mut FILE) -> usize:
        open(from, size.saturating_mul(count), DRAINS);
}

pub unsafe fn next_sigaction(
    number: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    next!(sigaction(number: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    number: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the program promises that each pointer is null or an action, as `sigaction` requires.
    unsafe {
        if number == libc::SIGSEGV {
            return signal::exchange(new, old);
        }
        let kept = new
            .as_ref()
            .map(|new| libc::sigaction { sa_mask: without_faults(new.sa_mask), ..*new });
        next_sigaction(number, kept.as_ref().map_or(new, std::ptr::from_ref), old)
    }
}

/// Sets the handler of `SIGSEGV` as `signal` does, and returns the old one.
fn exchange_handler(handler: usize, flags: c_int) -> usize {
    // SAFETY: all zero is an action with an empty mask.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (handler, flags);
        if signal::exchange(&new, &mut old) == 0 { old.sa_sigaction } else { libc::SIG_ERR }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn signal(number: c_int, handler: usize) -> usize {
    if number == libc::SIGSEGV {
        return exchange_handler(handler, libc::SA_RESTART);
    }
    next!(signal(number: c_int, handler: usize) -> usize)
}

/// What `signal` means in strict ISO C.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sysv_signal(number: c_int, handler: usize) -> usize {
    if number == libc::SIGSEGV {
        return exchange_handler(handler, libc::SA_RESETHAND | libc::SA_NODEFER);
    }
    next!(__sysv_signal(number: c_int, handler: usize) -> usize)
}

/// A thread that blocks `SIGSEGV` dies of its first fault, and many block every signal.
fn without_faults(mut set: sigset_t) -> sigset_t {
    // SAFETY: it is a set of signals.
    unsafe { libc::sigdelset(&mut set, libc::SIGSEGV) };
    set
}

macro_rules! masks {
    ($($name:ident($($argument:ident: $type:ty),*) blocks $set:ident if $blocks:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name($($argument: $type),*) -> c_int {
            // SAFETY: the program promises null or a set of signals, as the C function requires.
            let kept = unsafe { $set.as_ref() }.copied().filter(|_| $blocks).map(without_faults);
            let $set = kept.as_ref().map_or($set, std::ptr::from_ref);
            next!($name($($argument: $type),*) -> c_int)
        }
    )*};
}

masks! {
    pthread_sigmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) blocks set if how != libc::SIG_UNBLOCK;
    sigprocmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) blocks set if how != libc::SIG_UNBLOCK;
    pthread_attr_setsigmask_np(thread: *mut libc::pthread_attr_t, set: *const sigset_t) blocks set if true;
    sigsuspend(set: *const sigset_t) blocks set if true;
}
