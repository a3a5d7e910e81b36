//! The process under measurement: which CPU it runs on, and how much time and memory it takes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use anyhow::Context;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

/// The system's allocator, counting. It does not see what a Vulkan driver allocates.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(allocations() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(allocations() + 1);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATIONS.set(allocations() + 1);
        // SAFETY: as above.
        unsafe { System.realloc(old, layout, size) }
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(old, layout) }
    }
}

/// How many times this thread has allocated.
pub fn allocations() -> u64 {
    ALLOCATIONS.get()
}

/// The memory that this process occupies, a Vulkan driver's included.
pub fn resident_bytes() -> anyhow::Result<u64> {
    let status =
        std::fs::read_to_string("/proc/self/status").context("this needs Linux's /proc")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(1024 * line.context("the kernel gives no VmRSS")?.trim().parse::<u64>()?)
}

/// The CPU time that all threads of this process have taken, a Vulkan driver's included.
#[cfg(unix)]
pub fn cpu_seconds() -> anyhow::Result<f64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: there is room for the result.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    anyhow::ensure!(status == 0, "the system gives no CPU time");
    Ok(time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9)
}

#[cfg(not(unix))]
pub fn cpu_seconds() -> anyhow::Result<f64> {
    anyhow::bail!("CPU time is read only on Unix")
}

/// Pins this thread to the allowed CPU that has taken the fewest GPU interrupts, and names it.
/// A thread that shares a CPU with them can see round trips three times as long.
#[cfg(target_os = "linux")]
pub fn pin() -> Option<usize> {
    let interrupts = std::fs::read_to_string("/proc/interrupts").unwrap_or_default();
    // SAFETY: a set of zeros is valid, its true size is passed, and CPUs are below its capacity.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        let allowed = (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set));
        let cpu = allowed.rev().min_by_key(|&cpu| gpu_interrupts(&interrupts, cpu))?;
        libc::CPU_ZERO(&mut set);
        libc::CPU_SET(cpu, &mut set);
        (libc::sched_setaffinity(0, size_of_val(&set), &set) == 0).then_some(cpu)
    }
}

#[cfg(not(target_os = "linux"))]
pub fn pin() -> Option<usize> {
    None
}

#[cfg(target_os = "linux")]
fn gpu_interrupts(table: &str, cpu: usize) -> u64 {
    let mut lines = table.lines();
    let column = lines
        .next()
        .and_then(|head| head.split_whitespace().position(|it| it == format!("CPU{cpu}")));
    let gpus = lines.filter(|line| ["nvidia", "amdgpu", "i915"].iter().any(|it| line.contains(it)));
    gpus.filter_map(|line| line.split_whitespace().nth(1 + column?)?.parse::<u64>().ok()).sum()
}

#[cfg(all(test, target_os = "linux"))]
#[test]
fn only_a_gpus_interrupts_count_against_a_cpu() {
    let table = "  CPU0 CPU2\n 24: 900 1 PCI-MSI virtio\n 25: 0 70 PCI-MSI nvidia\n 26: 3 7 PCI-MSI nvidia\n";
    assert_eq!([0, 1, 2].map(|cpu| gpu_interrupts(table, cpu)), [3, 0, 77]);
}
