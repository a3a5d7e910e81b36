//! A one-queue device whose batches finish only when a test says so, and whose waits really block.
//! It panics if a fence is used again while a thread sleeps on it.

use shuttle::sync::{Condvar, Mutex, MutexGuard};
use std::ptr::NonNull;
use std::sync::Arc;
use tidegate_core::backend::*;
use tidegate_core::{DeviceInfo, Error, ErrorKind, MemoryType, QueueInfo, Result};

#[derive(Default)]
pub struct State {
    pub submitted: u64,
    pub finished: u64,
    pub commands: u64,
    /// Threads that are inside `Port::wait`.
    pub sleepers: u32,
    pub is_off: bool,
    wakes: u64,
    /// For each fence, the submission that it now stands for.
    fences: Vec<u64>,
}

#[derive(Clone, Default)]
pub struct Device(Arc<(Mutex<State>, Condvar)>);

impl Device {
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.0.0.lock().unwrap());
        self.0.1.notify_all();
        result
    }

    pub fn once(&self, ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.0.1.wait_while(self.0.0.lock().unwrap(), |state| !ready(state)).unwrap()
    }

    /// Finishes batches one by one, until the device is switched off.
    pub fn run(&self) {
        while !self.once(|state| state.finished < state.submitted || state.is_off).is_off {
            self.change(|state| state.finished += 1);
        }
    }
}

const NO_KERNELS: Error = Error::new(ErrorKind::Unsupported, "this device only fills");

// SAFETY: it touches nothing, and a mapped block lives until it is freed.
unsafe impl Backend for Device {
    type Memory = Vec<u32>;
    type Buffer = ();
    type Image = ();
    type Module = ();
    type Kernel = ();
    /// How many fills it holds.
    type Batch = u64;
    /// Its index, and its submission.
    type Fence = (usize, u64);
    type Port = Self;

    fn name(&self) -> &str {
        "scheduled"
    }
    fn info(&self) -> &DeviceInfo {
        &DeviceInfo::MINIMUM
    }
    fn queues(&self) -> &[QueueInfo] {
        const { &[QueueInfo::compute(0)] }
    }
    fn memory_types(&self) -> &[MemoryType] {
        const { &[MemoryType::device(0, 1 << 30), MemoryType::host(1, 1 << 16)] }
    }
    fn port(&self) -> Self {
        self.clone()
    }
    unsafe fn allocate(
        &mut self,
        kind: u32,
        bytes: u64,
    ) -> Result<(Vec<u32>, Option<NonNull<u8>>)> {
        let mut words = vec![0; kind as usize * bytes.div_ceil(4) as usize];
        let start = NonNull::new(words.as_mut_ptr().cast()).filter(|_| kind == 1);
        Ok((words, start))
    }
    unsafe fn create_buffer(&mut self, bytes: u64) -> Result<((), Requirements)> {
        Ok(((), Requirements::new(bytes, 4, 0b11)))
    }
    unsafe fn bind_buffer(&mut self, (): &mut (), _: &Vec<u32>, _: u64) -> Result<()> {
        Ok(())
    }
    unsafe fn destroy_buffer(&mut self, (): ()) {}
    unsafe fn create_module(&mut self, _: ModuleSource<'_>) -> Result<()> {
        Err(NO_KERNELS)
    }
    fn module_bytes((): &()) -> &[u8] {
        &[]
    }
    unsafe fn destroy_kernel(&mut self, (): ()) {}
    unsafe fn create_batch(&mut self, _: &BatchDesc) -> Result<u64> {
        Ok(0)
    }
    unsafe fn begin_batch(&mut self, batch: &mut u64, _: bool) -> Result<()> {
        *batch = 0;
        Ok(())
    }
    unsafe fn record(&mut self, batch: &mut u64, command: Command<'_, (), ()>, _: Origin) {
        *batch += u64::from(matches!(command, Command::Fill { .. }));
    }
    unsafe fn dispatch<'a>(
        &mut self,
        _: &mut u64,
        (): &(),
        _: Grid<'a, ()>,
        _: &[u8],
        _: impl Iterator<Item = Bound<'a, (), ()>>,
        _: Origin,
    ) {
    }
    unsafe fn end_batch(&mut self, _: &mut u64) -> Result<()> {
        Ok(())
    }
    unsafe fn destroy_batch(&mut self, _: u64) {}

    unsafe fn create_fence(&mut self, _: u32) -> Result<Self::Fence> {
        self.change(|state| {
            state.fences.push(0);
            Ok((state.fences.len() - 1, 0))
        })
    }
    unsafe fn submit(
        &mut self,
        batch: &u64,
        fence: &mut Self::Fence,
        _: &Submission<'_>,
    ) -> Result<()> {
        self.change(|state| {
            (state.submitted, state.commands) = (state.submitted + 1, state.commands + batch);
            (fence.1, state.fences[fence.0]) = (state.submitted, state.submitted);
            Ok(())
        })
    }
    unsafe fn is_signalled(&mut self, fence: &Self::Fence) -> Result<bool> {
        Ok(self.once(|_| true).finished >= fence.1)
    }
    unsafe fn destroy_fence(&mut self, _: Self::Fence) {}
    fn wait_idle(&mut self) {}
    fn wake(&mut self, wakes: u64) {
        self.change(|state| state.wakes = wakes);
    }
}

impl Port<Self> for Device {
    fn now_ns(&self) -> u64 {
        0
    }

    unsafe fn wait(&self, fences: &[(usize, u64)], wakes_seen: u64, _: u64) -> Result<()> {
        self.change(|state| state.sleepers += 1);
        let mut state = self.once(|state| {
            state.wakes > wakes_seen || fences.iter().any(|&(_, value)| state.finished >= value)
        });
        state.sleepers -= 1;
        let is_pinned = fences.iter().all(|&(index, value)| state.fences[index] == value);
        assert!(is_pinned, "a fence was submitted again while a thread slept on it");
        Ok(())
    }

    unsafe fn compile(&self, (): &(), _: &KernelSpec<'_>) -> Result<()> {
        Err(NO_KERNELS)
    }
}
