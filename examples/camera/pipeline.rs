//! A triple-buffered pipeline in two halves, each for a thread: one decodes frames into a ring of
//! slots and enqueues their work, and the other reads the results in order and gives the slots back.

#[cfg(not(all(test, feature = "threads")))]
use std::sync;
#[cfg(all(test, feature = "threads"))]
use tidegate::sim::testkit::sync;

use std::time::Duration;
use sync::{Arc, Mutex, mpsc};
use tidegate::{
    Buffer, BufferDesc, Config, Context, Dispatch, ErrorKind, Event, Kernel, Limits, Policy,
    Result, SendBackend, Shared, Spirv, Stream, StreamDesc, include_spirv,
};

pub const SLOTS: usize = 3;
pub const PIXELS: usize = 64;
/// A frame that loses the device this often may be the cause.
const MAX_LOSSES: usize = 4;

pub type Raw = [u8; PIXELS];

/// The resources of one frame in flight. It has its own stream, so it can be cancelled alone.
struct Slot {
    stream: Stream,
    input: Buffer,
    image: Buffer,
    output: Buffer,
}

/// Everything that must be created again after a device loss.
struct Device<B: SendBackend> {
    shared: Shared<B>,
    expose: Kernel,
    slots: Vec<Slot>,
}

impl<B: SendBackend> Device<B> {
    fn open(backend: B) -> Result<Arc<Self>> {
        let mut gpu =
            Context::new(backend, Config::new(Limits::EMBEDDED).policy(Policy::Explicit))?;
        // SAFETY: our own validated shader, which checks its index.
        let shader = unsafe { Spirv::trusted(include_spirv!("../shaders/double.spv")) }?;
        let (expose, bytes) = (gpu.create_kernel(shader)?, size_of::<[f32; PIXELS]>() as u64);
        let slot = |_| {
            Ok(Slot {
                stream: gpu.create_stream(StreamDesc::new())?,
                input: gpu.create_buffer(BufferDesc::upload(bytes).label("input"))?,
                image: gpu.create_buffer(BufferDesc::device(bytes).label("image"))?,
                output: gpu.create_buffer(BufferDesc::readback(bytes).label("output"))?,
            })
        };
        let slots = (0..SLOTS).map(slot).collect::<Result<_>>()?;
        Ok(Arc::new(Self { shared: Shared::new(gpu), expose, slots }))
    }

    fn enqueue(self: &Arc<Self>, slot: usize, raw: &Raw) -> Result<Work<B>> {
        let (mut gpu, Slot { stream, input, image, output }) =
            (self.shared.context(), &self.slots[slot]);
        // The lock is released during the decode, so the other thread goes on.
        gpu.map_write_unlocked(*input, |pixels: &mut [f32]| {
            pixels.copy_from_slice(&raw.map(f32::from))
        })?;
        let mut stream = gpu.on(*stream);
        let start = stream.record()?;
        stream.copy(*input, *image)?;
        stream.dispatch(Dispatch::global(self.expose, [PIXELS as u32, 1, 1]).bind(0, *image))?;
        let done = stream.copy(*image, *output)?;
        Ok(Work { device: self.clone(), start, done, is_cancelled: false })
    }
}

type Opener<B> = Box<dyn FnMut() -> Result<B> + Send>;

/// The device that new work goes to, and the closure that opens the next one.
struct Devices<B: SendBackend>(Mutex<(Arc<Device<B>>, Opener<B>)>);

impl<B: SendBackend> Devices<B> {
    fn current(&self) -> Arc<Device<B>> {
        self.0.lock().unwrap().0.clone()
    }

    /// Runs `attempt` on `device`, and again on the next if that is lost. Both threads may see one loss.
    fn surviving<T>(
        &self,
        mut device: Arc<Device<B>>,
        mut attempt: impl FnMut(&Arc<Device<B>>) -> Result<T>,
    ) -> Result<T> {
        for _ in 1..MAX_LOSSES {
            match attempt(&device) {
                Err(error) if error.kind() == ErrorKind::DeviceLost => {}
                result => return result,
            }
            let (current, open) = &mut *self.0.lock().unwrap();
            if Arc::ptr_eq(current, &device) {
                *current = Device::open(open()?)?;
            }
            device = current.clone();
        }
        attempt(&device)
    }
}

/// A frame's commands, which lie between two events.
struct Work<B: SendBackend> {
    device: Arc<Device<B>>,
    start: Event,
    done: Event,
    is_cancelled: bool,
}

/// A frame that was captured. It keeps its raw data, so it can be redone if the device is lost.
pub struct Frame<B: SendBackend> {
    raw: Raw,
    slot: usize,
    work: Mutex<Work<B>>,
}

impl<B: SendBackend> Frame<B> {
    /// Cancels the frame unless it is too late, and says whether it is cancelled.
    pub fn cancel(&self) -> bool {
        let mut work = self.work.lock().unwrap();
        let calls = work.device.shared.context().cancel(work.start, work.done);
        work.is_cancelled |= calls.is_ok_and(|calls| calls > 0);
        work.is_cancelled
    }

    /// Waits for the frame on `device`. A frame that was on an earlier device is enqueued again first.
    fn finish(&self, device: &Arc<Device<B>>) -> Result<Option<Vec<f32>>> {
        let done = {
            let mut work = self.work.lock().unwrap();
            if !Arc::ptr_eq(&work.device, device) {
                if work.is_cancelled {
                    return Ok(None);
                }
                *work = device.enqueue(self.slot, &self.raw)?;
            }
            work.done
        };
        // Wait without the lock, so that the other thread can still cancel the frame.
        let (mut gpu, output) = (device.shared.context(), device.slots[self.slot].output);
        gpu.wait(done)?;
        if self.work.lock().unwrap().is_cancelled {
            return Ok(None);
        }
        gpu.map_read_unlocked_after(done, output, <[f32]>::to_vec).map(Some)
    }
}

/// The half that takes frames in. Dropping it ends the [`Display`], after the frames in flight.
pub struct Capture<B: SendBackend> {
    devices: Arc<Devices<B>>,
    free: mpsc::Receiver<usize>,
    /// The slot of a capture that failed.
    spare: Option<usize>,
    frames: mpsc::Sender<Arc<Frame<B>>>,
}

impl<B: SendBackend> Capture<B> {
    /// Starts a frame, unless no slot is free within `patience`, or the display is gone.
    pub fn capture(&mut self, raw: Raw, patience: Duration) -> Result<Option<Arc<Frame<B>>>> {
        self.spare = self.spare.or_else(|| self.free.recv_timeout(patience).ok());
        let Some(slot) = self.spare else { return Ok(None) };
        let work = self.devices.surviving(self.devices.current(), |it| it.enqueue(slot, &raw))?;
        self.spare = None;
        let frame = Arc::new(Frame { raw, slot, work: Mutex::new(work) });
        Ok(self.frames.send(frame.clone()).ok().map(|()| frame))
    }
}

/// The half that gives each frame's pixels in order, or `None` for one that was cancelled.
pub struct Display<B: SendBackend> {
    devices: Arc<Devices<B>>,
    frames: mpsc::Receiver<Arc<Frame<B>>>,
    release: mpsc::Sender<usize>,
}

impl<B: SendBackend> Iterator for Display<B> {
    type Item = Result<Option<Vec<f32>>>;

    fn next(&mut self) -> Option<Self::Item> {
        let frame = self.frames.recv().ok()?;
        let device = frame.work.lock().unwrap().device.clone();
        let pixels = self.devices.surviving(device, |device| frame.finish(device));
        // Only now may the next frame have this slot.
        _ = self.release.send(frame.slot);
        Some(pixels)
    }
}

/// A pipeline on `backend`. After a loss it goes on with what `reopen` gives.
pub fn pipeline<B: SendBackend>(
    backend: B,
    reopen: impl FnMut() -> Result<B> + Send + 'static,
) -> Result<(Capture<B>, Display<B>)> {
    let devices = Arc::new(Devices(Mutex::new((Device::open(backend)?, Box::new(reopen)))));
    let ((release, free), (frames, captured)) = (mpsc::channel(), mpsc::channel());
    (0..SLOTS).for_each(|slot| _ = release.send(slot));
    let capture = Capture { devices: devices.clone(), free, spare: None, frames };
    Ok((capture, Display { devices, frames: captured, release }))
}
