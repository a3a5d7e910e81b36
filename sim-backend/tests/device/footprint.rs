//! The simulator's memory follows what is touched, and does not grow with the length of a run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use tidegate_core::{
    Access, BindingLayout, Config, Context, Dispatch, Limits, NativeKernel, Policy, Stream,
    StreamDesc,
};
use tidegate_sim::{LoadSpirv, Profile, Sim};

thread_local! {
    static HELD_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD_BYTES.set(HELD_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        HELD_BYTES.set(HELD_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD_BYTES.set(HELD_BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The heap may differ by less than a byte for each of the later rounds.
fn assert_constant(rounds: u64, mut round: impl FnMut(u64)) {
    let mut peak_over = |range: std::ops::Range<u64>| {
        range.fold(0, |peak, at| {
            round(at);
            peak.max(HELD_BYTES.get())
        })
    };
    let (early, late) = (peak_over(0..rounds / 5), peak_over(rounds / 5..rounds));
    assert!(late - early < (rounds * 4 / 5) as isize, "the heap grew from {early} to {late} bytes");
}

fn open(profile: Profile) -> Context<Sim> {
    let sim = Sim::builder().profile(profile).kernel("nothing", |_| {}).build().unwrap();
    Context::new(sim, Config::new(Limits::EMBEDDED).policy(Policy::Explicit)).unwrap()
}

const ONE_OUTPUT: NativeKernel<'_> =
    NativeKernel::new("nothing", &[BindingLayout::storage(0, Access::Write)]);

/// Replays keep this quick: the device and the checker see every command, and the core only the list.
#[test]
fn a_million_commands_take_constant_memory() {
    let mut gpu = open(Profile::phone());
    let (kernel, buffer) =
        (gpu.create_native_kernel(ONE_OUTPUT).unwrap(), gpu.create_buffer(1024).unwrap());
    let list = gpu.create_list("list", |list| {
        (0..40).map(|at| at % 10 * 64).try_for_each(|start| {
            let range = buffer.slice(start..start + 16);
            list.dispatch(Dispatch::new(kernel, [1; 3]).bind(0, range)).map(drop)
        })
    });
    let list = list.unwrap();
    assert_constant(25_000, |_| _ = gpu.on(Stream::DEFAULT).replay(list).unwrap());
    assert_eq!(gpu.synchronize(), Ok(()));
    assert_eq!(gpu.backend().probe().counters().dispatches, 1_000_000);
}

#[test]
fn commands_on_ever_new_ranges_take_constant_memory() {
    ever_new_ranges(Profile::phone(), 50_000);
    ever_new_ranges(Profile::discrete(), 50_000);
}

fn ever_new_ranges(profile: Profile, commands: u64) {
    let mut gpu = open(profile);
    let (kernel, buffer) =
        (gpu.create_native_kernel(ONE_OUTPUT).unwrap(), gpu.create_buffer(64 << 20).unwrap());
    assert_constant(commands, |at| {
        let mut dispatch = Dispatch::new(kernel, [1; 3]);
        dispatch.bind(0, buffer.slice(at * 64..at * 64 + 16));
        let event = gpu.on(Stream::DEFAULT).dispatch(&dispatch).unwrap();
        if at % 1000 == 0 {
            gpu.wait(event).unwrap();
        }
    });
    assert_eq!(
        (gpu.synchronize(), gpu.backend().probe().counters().dispatches),
        (Ok(()), commands)
    );
}

#[test]
fn rounds_of_buffers_gates_and_waits_take_constant_memory_without_polling() {
    for profile in [Profile::phone(), Profile::discrete()] {
        let mut gpu = open(profile);
        let kernel = gpu.create_native_kernel(ONE_OUTPUT).unwrap();
        let other = gpu.create_stream(StreamDesc::new().blocking(true)).unwrap();
        assert_constant(30_000, |at| {
            let (buffer, gate) =
                (gpu.on(Stream::DEFAULT).upload(&[at]).unwrap(), gpu.create_gate("gate").unwrap());
            gpu.on(other).wait(gate).unwrap();
            gpu.on(other).dispatch(Dispatch::new(kernel, [1; 3]).bind(0, buffer)).unwrap();
            gpu.free(buffer).unwrap();
            gpu.open_gate(gate).unwrap();
        });
        assert_eq!(gpu.synchronize(), Ok(()));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_gibibyte_that_is_barely_used_costs_little() {
    let resident_kib = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<i64>().unwrap()
    };
    for profile in Profile::basic() {
        let (before, name) = (resident_kib(), profile.name.clone());
        let mut gpu = open(profile);
        let (kernel, buffer) = (
            gpu.load_spirv(crate::kernels::SHIFT, "shift").unwrap(),
            gpu.create_buffer(1 << 30).unwrap(),
        );
        let mut stream = gpu.on(Stream::DEFAULT);
        let (from, to) = (buffer.slice(..1 << 27), buffer.slice(1 << 29..5 << 27));
        stream
            .dispatch(Dispatch::new(kernel, [1; 3]).bind(0, from).bind(1, to).push(&1u32))
            .unwrap();
        assert_eq!(stream.read_vec(buffer.slice(1 << 29..(1 << 29) + 8)), Ok(vec![0u32, 1]));
        // The margin is for the tests that run beside this one.
        let grown_kib = resident_kib() - before;
        assert!(grown_kib < 48 << 10, "{name}: {grown_kib} KiB");
    }
}
