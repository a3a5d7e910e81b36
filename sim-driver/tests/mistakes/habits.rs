//! What correct programs do that traps, waits and reports must bear.

use crate::program::*;
use ash::vk::{self, PipelineStageFlags as Stage};
use std::io::{Read, Seek, Write};
use std::os::fd::IntoRawFd;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

macro_rules! named {
    ($($name:ident)*) => { &[$((stringify!($name), $name)),*] };
}

type Programs = &'static [(&'static str, fn(&Program))];

/// Each must end well, and without a finding.
pub const CORRECT: Programs = named! {
    reads_a_file_into_a_trapped_page
    has_its_own_fault_handler
    uses_a_trapped_page_with_all_signals_blocked
    uses_a_trapped_page_in_a_handler_that_blocks_all_signals
    calls_write_in_a_signal_handler
    reads_back_equal_bytes_from_a_file
    rewrites_an_exclusive_buffer_with_equal_words
    forks_with_a_trapped_page
    frees_what_a_partial_binding_does_not_touch
    waits_for_a_query
    keeps_its_report_when_it_replaces_itself
    only_polls_its_fence
    relies_on_another_threads_wait
    is_released_by_another_thread
    times_out_on_a_fence_that_is_not_submitted
    submits_on_and_on
};

/// Each has a test of its own.
pub const OTHERS: Programs = named! {
    crashes repeats_a_hazard prints_what_the_seed_decides imports_its_own_mapping
    reads_behind_a_slow_kernel cleans_up_after_a_loss
    stalls_beside_a_thread waits_for_a_busy_thread waits_for_a_sleeping_thread
};

/// A buffer that the device has written without a host barrier, so that its page stays closed.
fn trapped(p: &Program) -> Buffer {
    let [buffer] = p.buffers();
    p.begin(0).fill(buffer, 9).run();
    buffer
}

fn holds(p: &Program, buffer: Buffer, value: u32) {
    let [result] = p.buffers();
    p.begin(0).step(buffer, result).barrier(SHADER_WRITE, HOST_READ).run();
    assert_eq!(result.read(WORDS - 1), value + 1);
}

fn reads_a_file_into_a_trapped_page(p: &Program) {
    for is_buffered in [false, true] {
        let (buffer, mut file) = (trapped(p), tempfile::tempfile().unwrap());
        file.write_all(&[5; BYTES as usize]).and_then(|()| file.rewind()).unwrap();
        if is_buffered {
            let stream = unsafe { libc::fdopen(file.into_raw_fd(), c"r".as_ptr()) };
            // Without a buffer of its own, the stream hands ours to the kernel.
            unsafe { libc::setvbuf(stream, null_mut(), libc::_IONBF, 0) };
            assert_eq!(unsafe { libc::fread(buffer.words.cast(), 4, WORDS, stream) }, WORDS);
        } else {
            file.read_exact(unsafe {
                std::slice::from_raw_parts_mut(buffer.words.cast(), BYTES as usize)
            })
            .unwrap();
        }
        holds(p, buffer, 0x0505_0505);
    }
}

fn closed_page() -> *mut u8 {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    unsafe { libc::mmap(null_mut(), 1, libc::PROT_NONE, flags, -1, 0) }.cast()
}

fn has_its_own_fault_handler(p: &Program) {
    static FAULTS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn open_page(_: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        FAULTS.fetch_add(1, Relaxed);
        unsafe { libc::mprotect((*info).si_addr(), 1, libc::PROT_READ) };
    }
    let buffer = trapped(p);
    let (mut action, mut seen): (libc::sigaction, libc::sigaction) = unsafe { std::mem::zeroed() };
    (action.sa_sigaction, action.sa_flags) = (open_page as *const () as usize, libc::SA_SIGINFO);
    unsafe { libc::sigaction(libc::SIGSEGV, &action, null_mut()) };
    unsafe { libc::sigaction(libc::SIGSEGV, null_mut(), &mut seen) };
    // A child that shares our memory resets the handlers, as Python's do before they run a program.
    extern "C" fn reset(_: *mut libc::c_void) -> i32 {
        unsafe { libc::sigaction(libc::SIGSEGV, &std::mem::zeroed(), null_mut()) }
    }
    let mut stack = vec![0_u128; 4096];
    let (top, flags) = (stack.as_mut_ptr_range().end.cast(), libc::CLONE_VM | libc::CLONE_VFORK);
    assert!(unsafe { libc::clone(reset, top, flags, null_mut()) } > 0);
    buffer.write(4);
    unsafe { closed_page().read_volatile() };
    assert_eq!((FAULTS.load(Relaxed), seen.sa_sigaction), (1, action.sa_sigaction));
    holds(p, buffer, 4);
}

fn uses_a_trapped_page_with_all_signals_blocked(p: &Program) {
    let (buffer, mut all) = (trapped(p), unsafe { std::mem::zeroed() });
    unsafe { libc::sigfillset(&mut all) };
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &all, null_mut()) };
    buffer.write(4);
    holds(p, buffer, 4);
}

fn handle(signal: i32, handler: extern "C" fn(i32)) {
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_RESTART);
    unsafe { libc::sigfillset(&mut action.sa_mask) };
    unsafe { libc::sigaction(signal, &action, null_mut()) };
}

fn uses_a_trapped_page_in_a_handler_that_blocks_all_signals(p: &Program) {
    static WORD: AtomicPtr<u32> = AtomicPtr::new(null_mut());
    extern "C" fn write_word(_: i32) {
        unsafe { WORD.load(Relaxed).add(WORDS - 1).write_volatile(4) };
    }
    let buffer = trapped(p);
    WORD.store(buffer.words, Relaxed);
    handle(libc::SIGUSR1, write_word);
    unsafe { libc::raise(libc::SIGUSR1) };
    holds(p, buffer, 4);
}

/// The signals interrupt the driver while it maps and unmaps memory.
fn calls_write_in_a_signal_handler(p: &Program) {
    static SIGNALS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn wake(_: i32) {
        SIGNALS.fetch_add(1, Relaxed);
        unsafe { libc::write(-1, SIGNALS.as_ptr().cast(), 1) };
    }
    handle(libc::SIGALRM, wake);
    let often = libc::timeval { tv_sec: 0, tv_usec: 100 };
    let timer = libc::itimerval { it_interval: often, it_value: often };
    unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, null_mut()) };
    while SIGNALS.load(Relaxed) < 3000 {
        let [buffer] = p.buffers();
        unsafe { p.device.destroy_buffer(buffer.raw, None) };
        unsafe { p.device.free_memory(buffer.memory, None) };
    }
}

fn reads_back_equal_bytes_from_a_file(p: &Program) {
    let (buffer, mut file) = (trapped(p), tempfile::tempfile().unwrap());
    file.write_all(&9_u32.to_ne_bytes().repeat(WORDS)).and_then(|()| file.rewind()).unwrap();
    let part = libc::iovec { iov_base: buffer.words.cast(), iov_len: BYTES as usize };
    assert_eq!(unsafe { libc::preadv2(file.into_raw_fd(), &part, 1, 0, 0) }, BYTES as isize);
    p.fence();
    assert_eq!(buffer.read(0), 9);
}

/// What the host writes belongs to no queue family, whether the device has read or written it before.
fn rewrites_an_exclusive_buffer_with_equal_words(p: &Program) {
    let (a, [b]) = (p.new_buffer(vk::SharingMode::EXCLUSIVE, true), p.buffers());
    p.begin(0).fill(a, 3).run();
    for family in [1, 0, 1] {
        a.write(3);
        p.begin(family).step(a, b).run();
    }
}

fn reads_behind_a_slow_kernel(p: &Program) {
    let ([a, b, c], commands) = (p.buffers(), p.begin(0));
    commands.step(a, b).barrier(SHADER_WRITE, TRANSFER_READ).copy(b, c);
    let fence = commands.barrier(TRANSFER_WRITE, HOST_READ).submit();
    // Only the second read is a mistake, since nothing writes the input.
    assert_eq!([a.read(0), c.read(0)], [1, 1]);
    p.wait(fence);
    assert_eq!(c.read(0), 2);
}

fn forks_with_a_trapped_page(p: &Program) {
    let (buffer, mut status) = (trapped(p), 0);
    match unsafe { libc::fork() } {
        0 => unsafe { libc::_exit(buffer.read(0) as i32) },
        child => unsafe { libc::waitpid(child, &mut status, 0) },
    };
    assert_eq!(libc::WEXITSTATUS(status), 9);
}

fn frees_what_a_partial_binding_does_not_touch(_: &Program) {
    let p = Program::open(vk::DescriptorBindingFlags::PARTIALLY_BOUND);
    let ([a, b], commands) = (p.buffers(), p.begin(0));
    commands.bind(a, b, 0);
    let fence = commands.dispatch(0).submit();
    unsafe { p.device.destroy_buffer(a.raw, None) };
    p.wait(fence);
}

fn waits_for_a_query(p: &Program) {
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
    let pool = unsafe { p.device.create_query_pool(&info, None) }.unwrap();
    let ([a, b], commands, mut ticks) = (p.buffers(), p.begin(0), [0_u64]);
    unsafe { p.device.cmd_reset_query_pool(commands.raw, pool, 0, 1) };
    commands.step(a, b);
    unsafe { p.device.cmd_write_timestamp(commands.raw, Stage::BOTTOM_OF_PIPE, pool, 0) };
    commands.submit();
    let flags = vk::QueryResultFlags::WAIT | vk::QueryResultFlags::TYPE_64;
    unsafe { p.device.get_query_pool_results(pool, 0, &mut ticks, flags) }.unwrap();
    assert_ne!(ticks, [0]);
}

/// The second submit loses the device, and only the wait for a query says so.
fn cleans_up_after_a_loss(p: &Program) {
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
    let pool = unsafe { p.device.create_query_pool(&info.query_count(1), None) }.unwrap();
    let ([a, b], lost) = (p.buffers(), Err(vk::Result::ERROR_DEVICE_LOST));
    p.begin(0).step(a, b).submit();
    unsafe {
        assert_eq!(p.device.queue_submit(p.queues[0], &[], p.fence()), lost);
        let wait = vk::QueryResultFlags::WAIT;
        assert_eq!(p.device.get_query_pool_results(pool, 0, &mut [0_u32], wait), lost);
        p.device.destroy_buffer(a.raw, None);
    }
}

/// It runs three times as one process, the last two as under `tidegate exec`.
fn keeps_its_report_when_it_replaces_itself(_: &Program) {
    use std::{env, os::unix::process::CommandExt, path::PathBuf};
    let folder = PathBuf::from(env::var_os("TIDEGATE_REPORT").unwrap()).with_file_name("all");
    std::fs::create_dir_all(&folder).unwrap();
    if folder.read_dir().unwrap().count() < 2 {
        let round = env::var("ROUND").unwrap_or_default() + "+";
        assert!(round.len() <= 2, "the second report replaced the first");
        let mut again = std::process::Command::new(env::current_exe().unwrap());
        again.args(env::args().skip(1)).env("ROUND", round).env("TIDEGATE_REPORT_DIR", folder);
        panic!("{}", again.exec());
    }
}

fn only_polls_its_fence(p: &Program) {
    let [a, b] = p.buffers();
    let fence = p.begin(0).step(a, b).barrier(SHADER_WRITE, HOST_READ).submit();
    while !unsafe { p.device.get_fence_status(fence) }.unwrap() {}
    assert_eq!(b.read(0), 2);
}

fn relies_on_another_threads_wait(p: &Program) {
    let ([a, b], device) = (p.buffers(), p.device.clone());
    let fence = p.begin(0).step(a, b).barrier(SHADER_WRITE, HOST_READ).submit();
    std::thread::spawn(move || unsafe { device.wait_for_fences(&[fence], true, u64::MAX) })
        .join()
        .unwrap()
        .unwrap();
    assert_eq!(b.read(0), 2);
}

/// Its input is written after the submission too, but before the signal.
fn is_released_by_another_thread(p: &Program) {
    let ([a, b], semaphore) = (p.buffers(), p.semaphore(vk::SemaphoreType::TIMELINE));
    let commands = p.begin(0);
    commands.barrier((Stage::HOST, vk::AccessFlags::HOST_WRITE), SHADER_READ);
    commands.step(a, b).barrier(SHADER_WRITE, HOST_READ);
    let (fence, device) =
        (commands.submit_with(Some((semaphore, 1, Stage::ALL_COMMANDS)), None), p.device.clone());
    a.write(6);
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(100));
        unsafe {
            device
                .signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(1))
        }
    });
    p.wait(fence);
    assert_eq!(b.read(0), 7);
}

fn times_out_on_a_fence_that_is_not_submitted(p: &Program) {
    assert_eq!(
        unsafe { p.device.wait_for_fences(&[p.fence()], true, 1_000_000) },
        Err(vk::Result::TIMEOUT)
    );
}

/// `TIDEGATE_FULL=1` makes it a million submissions.
fn submits_on_and_on(p: &Program) {
    let rounds: usize = if std::env::var_os("TIDEGATE_FULL").is_some() { 1_000_000 } else { 4000 };
    let ([a, b], fence) = (p.buffers(), p.fence());
    let commands = [p.begin(0).copy(a, b).barrier(TRANSFER_WRITE, HOST_READ).end()];
    let heap_after = |rounds: std::ops::Range<usize>| {
        for round in rounds {
            a.write(round as u32);
            unsafe {
                p.device.queue_submit(
                    p.queues[0],
                    &[vk::SubmitInfo::default().command_buffers(&commands)],
                    fence,
                )
            }
            .unwrap();
            p.wait(fence);
            unsafe { p.device.reset_fences(&[fence]) }.unwrap();
            assert_eq!(b.read(0), round as u32);
        }
        let heap = unsafe { libc::mallinfo2() };
        heap.uordblks + heap.hblkhd
    };
    let (early, late) = (heap_after(0..rounds / 4), heap_after(rounds / 4..rounds));
    println!(
        "the heap has {early} bytes after {} submissions, and {late} after {rounds}",
        rounds / 4
    );
    assert!(late < early + 16_384);
}

fn crashes(p: &Program) {
    trapped(p);
    unsafe { closed_page().read_volatile() };
}

fn repeats_a_hazard(p: &Program) {
    for _ in 0..5 {
        let [a, b] = p.buffers();
        p.begin(0).fill(a, 2).copy(a, b).run();
    }
}

fn prints_what_the_seed_decides(p: &Program) {
    println!("{}", p.new_buffer(vk::SharingMode::CONCURRENT, true).read(0));
    for _ in 0..20 {
        let ([a, b], commands) = (p.buffers(), p.begin(0));
        let fence = commands.fill(a, 2).copy(a, b).barrier(TRANSFER_WRITE, HOST_READ).submit();
        let polls =
            (0..).take_while(|_| !unsafe { p.device.get_fence_status(fence) }.unwrap()).count();
        println!("{polls} {}", b.read(0));
    }
}

fn stalls_beside_a_thread(p: &Program) {
    std::thread::spawn(|| std::thread::sleep(Duration::MAX));
    p.wait(p.fence());
}

/// Waits for a thread that makes no call for 11 seconds, and that does `work` meanwhile.
fn waits_for_a_thread(p: &Program, work: fn()) {
    let (semaphore, device) = (p.semaphore(vk::SemaphoreType::TIMELINE), p.device.clone());
    let fence = p.begin(0).submit_with(Some((semaphore, 1, Stage::ALL_COMMANDS)), None);
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(1));
        work();
        std::thread::sleep(Duration::from_secs(10));
        let signal = vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(1);
        unsafe { device.signal_semaphore(&signal) }
    });
    p.wait(fence);
}

fn waits_for_a_busy_thread(p: &Program) {
    waits_for_a_thread(p, || {
        let mut used: libc::timespec = unsafe { std::mem::zeroed() };
        while used.tv_sec == 0 && used.tv_nsec < 600_000_000 {
            unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut used) };
        }
    });
}

fn waits_for_a_sleeping_thread(p: &Program) {
    waits_for_a_thread(p, || {});
}

fn imports_its_own_mapping(p: &Program) {
    let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
        .handle_type(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT)
        .host_pointer(trapped(p).words.cast());
    let info = vk::MemoryAllocateInfo::default().allocation_size(4096).push_next(&mut import);
    let imported = unsafe { p.device.allocate_memory(&info, None) };
    assert_eq!(imported, Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE));
}
