//! Every obstacle of a shared context, on the null backend and without a heap.
//!
//! `scripts/test` also runs this without `error-details`, where errors of one kind are all equal.

use core::mem::MaybeUninit;
use core::pin::pin;
use core::sync::atomic::{AtomicU32, Ordering};
use core::task::{self, Poll, Waker};
use core::time::Duration;
use tidegate_conformance::Null;
use tidegate_core::{
    Config, Context, ErrorKind, Limits, Result, Shared, SharedContext, SpinLock, Stream, StreamDesc,
};

const MAIN: Stream = Stream::DEFAULT;

fn open(limits: Limits) -> Shared<Null, SpinLock> {
    let arena = vec![MaybeUninit::uninit(); Context::<Null>::arena_bytes(&limits)].leak();
    let config = Config::new(limits).stall_timeout(Duration::ZERO);
    Shared::with_lock(Context::new_in(Null::new(), config, arena).unwrap())
}

fn poll<T>(future: core::pin::Pin<&mut impl Future<Output = T>>) -> Poll<T> {
    future.poll(&mut task::Context::from_waker(Waker::noop()))
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

#[test]
fn a_future_behind_a_closed_gate_waits_for_it() -> Result<()> {
    let shared = open(Limits::EMBEDDED);
    let gpu = &mut shared.context();
    let gate = gpu.create_gate("input")?;
    let end = gpu.on(MAIN).wait(gate)?;
    let mut future = pin!(shared.finished(end));
    assert_eq!(poll(future.as_mut()), Poll::Pending);
    assert_eq!(kind(gpu.wait(end)), Some(ErrorKind::Stalled));
    assert_eq!(gpu.on(MAIN).is_idle(), Ok(false));
    gpu.open_gate(gate)?;
    assert_eq!(poll(future), Poll::Ready(Ok(())));
    Ok(())
}

#[test]
fn held_work_that_fills_the_log_stalls_and_a_full_table_of_gates_does_not() -> Result<()> {
    let shared = open(Limits::MICROCONTROLLER);
    let gpu = &mut shared.context();
    let gate = gpu.create_gate("input")?;
    assert_eq!(kind(gpu.create_gate("second")), Some(ErrorKind::Full));
    let refusal = (0..10).find_map(|_| gpu.on(MAIN).wait(gate).err()).unwrap();
    assert_eq!(refusal.kind(), ErrorKind::Stalled);
    if !refusal.name().is_empty() {
        assert!(refusal.name() == "input" && refusal.to_string().contains("Limits::commands"));
    }
    gpu.open_gate(gate)?;
    gpu.synchronize()
}

#[test]
fn mapping_waits_for_running_work_and_reads_nothing_that_a_gate_holds() -> Result<()> {
    let shared = open(Limits::EMBEDDED);
    let gpu = &mut shared.context();
    let buffer = gpu.import_memory(bytes_of_words())?;
    gpu.on(MAIN).fill(buffer, 1)?;
    gpu.map_read(buffer, |_: &[u8]| ())?;
    let gate = gpu.create_gate("input")?;
    gpu.on(MAIN).wait(gate).and(gpu.on(MAIN).fill(buffer, 2))?;
    assert_eq!(kind(gpu.map_read(buffer, |_: &[u8]| ())), Some(ErrorKind::Stalled));
    gpu.map_write(buffer, |_: &mut [u8]| ())
}

fn bytes_of_words() -> &'static mut [u8] {
    #[repr(align(4))]
    struct Words([u8; 16]);
    &mut Box::leak(Box::new(Words([0; 16]))).0
}

/// With two gates closed, a callback's wait must be judged by the gate that holds it.
#[test]
fn a_callback_is_told_at_once_of_a_host_step_but_gives_a_gate_its_time() -> Result<()> {
    static CHECKED: AtomicU32 = AtomicU32::new(0);
    fn wait_for_both(gpu: &mut SharedContext<'_, Null, SpinLock>) -> Result<()> {
        let (other, gate) = (gpu.create_stream(StreamDesc::new())?, gpu.create_gate("input")?);
        let step = gpu.on(other).host_step("later", 1)?;
        // The null backend's clock stands still, so a wait that took this for the gate would not end.
        assert_eq!(kind(gpu.wait(step)), Some(ErrorKind::Stalled));
        assert_eq!(kind(gpu.wait_timeout(gate, Duration::ZERO)), Some(ErrorKind::Stalled));
        assert_eq!(kind(gpu.on(MAIN).synchronize()), Some(ErrorKind::Stalled));
        CHECKED.fetch_add(1, Ordering::Relaxed);
        gpu.open_gate(gate)
    }
    let arena = vec![MaybeUninit::uninit(); Context::<Null>::arena_bytes(&Limits::EMBEDDED)].leak();
    let shared = Shared::with_lock(Context::new_in(Null::new(), Limits::EMBEDDED, arena)?);
    shared.set_handler(|gpu, due| if due.user_data == 0 { wait_for_both(gpu) } else { Ok(()) });
    shared.context().on(MAIN).notify(0)?;
    shared.context().on(MAIN).synchronize()?;
    assert_eq!(CHECKED.load(Ordering::Relaxed), 1);
    Ok(())
}
