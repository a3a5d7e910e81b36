//! The helpers that the cases are written with. Every context runs on a [`Faulty`] backend, which
//! is checked for live objects when the case ends.

use crate::faulty::{Control, Faulty, Live};
use crate::fixture::Fixture;
use crate::kernels::TestKernel;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Debug;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use tidegate_core::{
    Backend, Buffer, BufferSlice, Config, Context, Dispatch, Error, ErrorKind, Event, Feature,
    Gate, Kernel, Limits, Result, Stream, StreamDesc,
};

/// Why a case ended early.
pub(crate) enum Stop {
    Lacks(&'static str),
    Error(Error, &'static Location<'static>),
}

impl From<Error> for Stop {
    #[track_caller]
    fn from(error: Error) -> Self {
        Self::Error(error, Location::caller())
    }
}

pub(crate) type Checked<T = ()> = Result<T, Stop>;

/// Skips the case unless the backend `has` something.
pub(crate) fn require(has: bool, what: &'static str) -> Checked {
    if has { Ok(()) } else { Err(Stop::Lacks(what)) }
}

#[derive(Clone, Copy)]
pub(crate) enum Need {
    Feature(Feature),
    /// Memory that the backend allocates and the host can map, and so staging.
    Memory,
}

fn has_memory(backend: &impl Backend) -> bool {
    backend.memory_types().iter().any(|memory| memory.host_visible)
}

pub(crate) struct Rig<'a, F> {
    fixture: &'a F,
    needs: &'static [Need],
    opened: RefCell<Vec<Control>>,
}

impl<'a, F: Fixture> Rig<'a, F> {
    pub fn new(fixture: &'a F, needs: &'static [Need]) -> Self {
        Self { fixture, needs, opened: RefCell::default() }
    }

    pub fn backend(&self) -> Checked<Faulty<F::Backend>> {
        let backend = Faulty::new(self.fixture.open()?);
        self.needs.iter().try_for_each(|need| match *need {
            Need::Feature(feature) => require(backend.info().features.has(feature), feature.name()),
            Need::Memory => require(has_memory(&backend), "memory of its own"),
        })?;
        self.opened.borrow_mut().push(backend.control());
        Ok(backend)
    }

    pub fn open(&self) -> Checked<Gpu<'a, F>> {
        self.open_with(Limits::EMBEDDED)
    }

    pub fn open_with(&self, config: impl Into<Config>) -> Checked<Gpu<'a, F>> {
        Ok(self.adopt(Context::new(self.backend()?, config)?))
    }

    /// Opens a context whose backend hides a feature.
    pub fn open_without(&self, feature: Feature) -> Checked<Gpu<'a, F>> {
        Ok(self.adopt(Context::new(self.backend()?.without(feature), Limits::EMBEDDED)?))
    }

    pub fn adopt(&self, context: Context<Faulty<F::Backend>>) -> Gpu<'a, F> {
        let device = context.backend().control();
        Gpu { context, device, fixture: self.fixture, kernels: HashMap::new(), pages: Vec::new() }
    }

    pub fn rounds(&self, full: u32) -> u32 {
        self.fixture.rounds(full)
    }

    pub fn check_released(&self) {
        let opened = self.opened.borrow();
        assert!(!opened.is_empty(), "the case never opened the backend");
        for device in opened.iter() {
            assert_eq!(device.live(), Live::default(), "objects outlived their context");
        }
    }
}

/// The usual limits, with changes.
pub(crate) fn limits(change: impl FnOnce(&mut Limits)) -> Limits {
    let mut limits = Limits::EMBEDDED;
    change(&mut limits);
    limits
}

/// The error of a call that must fail with this kind.
#[track_caller]
pub(crate) fn failure<T: Debug>(result: Result<T>, kind: ErrorKind) -> Error {
    match result {
        Err(error) if error.kind() == kind => error,
        other => panic!("expected {kind:?}, got {other:?}, at {}", Location::caller()),
    }
}

/// Bytes without a short period, different for each seed.
pub(crate) fn noise(seed: u32, bytes: usize) -> Vec<u8> {
    let byte = |index: u32| (index.wrapping_add(seed << 24).wrapping_mul(0x9e37_79b1) >> 23) as u8;
    (1..=bytes as u32).map(byte).collect()
}

/// A context, with short ways to do what most cases do.
pub(crate) struct Gpu<'a, F: Fixture> {
    pub context: Context<Faulty<F::Backend>>,
    pub device: Control,
    fixture: &'a F,
    kernels: HashMap<TestKernel, Kernel>,
    /// Imported memory. It is dropped after the context, which waits for the device.
    pages: Vec<Vec<u8>>,
}

impl<F: Fixture> Gpu<'_, F> {
    /// A new handle each time.
    pub fn new_kernel(&mut self, kernel: TestKernel) -> Result<Kernel> {
        self.fixture.kernel(&mut self.context, kernel)
    }

    /// The same handle each time.
    pub fn kernel(&mut self, which: TestKernel) -> Result<Kernel> {
        let kernel =
            self.kernels.get(&which).copied().map_or_else(|| self.new_kernel(which), Ok)?;
        self.kernels.insert(which, kernel);
        Ok(kernel)
    }

    pub fn stream(&mut self) -> Result<Stream> {
        self.create_stream(StreamDesc::new())
    }

    /// Makes a stream wait for a new gate.
    pub fn hold(&mut self, stream: Stream) -> Result<Gate> {
        let gate = self.create_gate("latch")?;
        self.on(stream).wait(gate).map(|_| gate)
    }

    /// Zeroed memory of at least `bytes` that can be imported, and that outlives the context.
    pub fn importable(&mut self, bytes: usize) -> std::ptr::NonNull<[u8]> {
        let unit = self.info().import_alignment.max(4) as usize;
        let bytes = bytes.next_multiple_of(unit);
        let page = self.pages.push_mut(vec![0; bytes + unit]);
        let skip = page.as_ptr().align_offset(unit);
        (&mut page[skip..skip + bytes]).into()
    }

    /// A buffer that already holds `words`; imported, on a backend without memory.
    pub fn words(&mut self, words: &[u32]) -> Result<BufferSlice> {
        let range = ..size_of_val(words) as u64;
        if has_memory(self.backend()) {
            let buffer = self.on(Stream::DEFAULT).upload(words)?;
            return self.on(Stream::DEFAULT).synchronize().map(|()| buffer.slice(range));
        }
        let memory = self.importable(size_of_val(words));
        // SAFETY: the memory outlives the context, and nothing else uses it.
        let slice = unsafe { self.import_raw(memory, true) }?.slice(range);
        self.map_write(slice, |mapped| mapped.copy_from_slice(words)).map(|()| slice)
    }

    /// A buffer of one word that is zero.
    pub fn word(&mut self) -> Result<BufferSlice> {
        self.words(&[0])
    }

    /// Reads one word on the default stream.
    #[track_caller]
    pub fn get(&mut self, from: impl Into<BufferSlice>) -> Result<u32> {
        let mut word = [0];
        self.on(Stream::DEFAULT).read(from, &mut word).map(|()| word[0])
    }

    #[track_caller]
    pub fn bytes(&mut self, from: Buffer) -> Result<Vec<u8>> {
        self.on(Stream::DEFAULT).read_vec(from)
    }

    /// A dispatch of [`TestKernel::Append`].
    pub fn appending<'d>(&mut self, to: BufferSlice, digit: &'d u32) -> Result<Dispatch<'d>> {
        Ok(Dispatch::new(self.kernel(TestKernel::Append)?, [1; 3]).bind(0, to).push(digit).clone())
    }

    #[track_caller]
    pub fn append(&mut self, on: Stream, to: impl Into<BufferSlice>, digit: u32) -> Result<Event> {
        let dispatch = self.appending(to.into(), &digit)?;
        self.on(on).dispatch(&dispatch)
    }

    /// A dispatch of [`TestKernel::Count`].
    pub fn counting(&mut self, into: BufferSlice, groups: [u32; 3]) -> Result<Dispatch<'static>> {
        Ok(Dispatch::new(self.kernel(TestKernel::Count)?, groups).bind(0, into).clone())
    }

    /// Adds one to a word.
    #[track_caller]
    pub fn count(&mut self, on: Stream, into: impl Into<BufferSlice>) -> Result<Event> {
        let dispatch = self.counting(into.into(), [1; 3])?;
        self.on(on).dispatch(&dispatch)
    }

    /// A dispatch of [`TestKernel::Sum`].
    pub fn summing(&mut self, [a, b, c, sums]: [BufferSlice; 4]) -> Result<Dispatch<'static>> {
        let mut dispatch = Dispatch::new(self.kernel(TestKernel::Sum)?, [1; 3]);
        Ok(dispatch.bind(0, a).bind(1, b).bind(2, c).bind(3, sums).clone())
    }

    /// Checks that a call fails with this kind and text, and leaves everything as it was.
    #[track_caller]
    pub fn refuses<T: Debug>(
        &mut self,
        kind: ErrorKind,
        text: &str,
        call: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Error {
        let state = |gpu: &Self| {
            let bytes = gpu.memory_use().allocated_bytes;
            (gpu.current_use(), bytes, gpu.device.live(), gpu.counters().submits)
        };
        let (before, error) = (state(self), failure(call(self), kind));
        let place = Location::caller();
        assert!(error.to_string().contains(text), "\"{error}\" lacks \"{text}\", at {place}");
        assert_eq!(state(self), before, "\"{error}\" changed something, at {place}");
        error
    }

    /// Checks that the default stream still runs a kernel.
    pub fn goes_on(&mut self) -> Checked {
        let word = self.words(&[4])?;
        self.append(Stream::DEFAULT, word, 2)?;
        assert_eq!(self.get(word)?, 42);
        Ok(self.free(word.buffer())?)
    }
}

impl<F: Fixture> Deref for Gpu<'_, F> {
    type Target = Context<Faulty<F::Backend>>;

    fn deref(&self) -> &Self::Target {
        &self.context
    }
}

impl<F: Fixture> DerefMut for Gpu<'_, F> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.context
    }
}
