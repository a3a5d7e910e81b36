//! Buffers and images: creating, importing, mapping and freeing them.

use super::{Context, Reach};
use crate::backend::{Abilities, Backend};
use crate::check::addresses::address_of;
use crate::command::{BufferDesc, BufferSlice};
use crate::engine::{Engine, MapCall};
use crate::error::{Error, Result};
use crate::format::{Format, FormatSupport, ImageDesc};
use crate::handle::{Buffer, Image, Key};
use crate::info::Feature;
use crate::kernel::Access;
use crate::memory::resource::Native;
use crate::obstacle::Attempt;
use crate::order::event::Event;
use bytemuck::{AnyBitPattern, Pod};
use core::panic::Location;
use core::ptr::NonNull;

fn miscast<T>(bytes: usize) -> Error {
    Error::invalid(
        "a range of {asked} bytes at that offset is not whole, aligned values of {allowed} bytes",
    )
    .with_amounts(bytes as u64, size_of::<T>() as u64)
}

/// # Safety
/// `bytes` can be read, and nothing writes them, until this returns.
#[inline]
#[allow(unsafe_code)]
pub(super) unsafe fn read_values<T: AnyBitPattern, U>(
    bytes: NonNull<[u8]>,
    read: impl FnOnce(&[T]) -> U,
) -> Result<U> {
    // SAFETY: the caller's promise.
    bytemuck::try_cast_slice(unsafe { bytes.as_ref() })
        .map(read)
        .map_err(|_| miscast::<T>(bytes.len()))
}

/// # Safety
/// `bytes` can be written, and nothing else uses them, until this returns.
#[inline]
#[allow(unsafe_code)]
pub(super) unsafe fn write_values<T: Pod, U>(
    mut bytes: NonNull<[u8]>,
    write: impl FnOnce(&mut [T]) -> U,
) -> Result<U> {
    let refusal = miscast::<T>(bytes.len());
    // SAFETY: the caller's promise.
    bytemuck::try_cast_slice_mut(unsafe { bytes.as_mut() }).map(write).map_err(|_| refusal)
}

#[allow(unsafe_code, reason = "mapping and importing lend raw memory")]
impl<B: Backend, R: Reach<B>> Context<B, R> {
    /// Creates a buffer: `create_buffer(1024)` for device memory, or from a [`BufferDesc`].
    ///
    /// # Errors
    /// `TooLarge` past the device's largest allocation; `OutOfMemory`.
    #[inline]
    #[cfg_attr(feature = "alloc", track_caller)]
    pub fn create_buffer(&mut self, desc: impl Into<BufferDesc>) -> Result<Buffer> {
        let desc = desc.into();
        self.create(|engine| Ok(engine.create_buffer(&desc, true)?.0)).map(Buffer)
    }

    /// Takes a step that makes a buffer or image. Firmware is spared the callers' lines.
    #[inline(always)]
    #[cfg_attr(feature = "alloc", track_caller)]
    fn create(&mut self, mut step: impl FnMut(&mut Engine<B>) -> Attempt<Key>) -> Result<Key> {
        if !cfg!(feature = "alloc") {
            return self.retry(step);
        }
        let location = Location::caller();
        self.retry(|engine| step(engine).inspect(|&key| engine.note_maker(key, location)))
    }

    /// Frees a buffer at once. Its memory is used again when the work that uses it has finished.
    ///
    /// # Errors
    /// `StaleHandle`.
    #[inline]
    pub fn free(&mut self, buffer: Buffer) -> Result<()> {
        self.reach.with(|engine| engine.free(buffer.0, "buffer"))
    }

    /// The size of a buffer.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn buffer_bytes(&self, buffer: Buffer) -> Result<u64> {
        self.reach.peek(|engine| Ok(engine.memory().get(buffer.0, "buffer")?.bytes))
    }

    /// Names a buffer for debuggers and reports.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn label_buffer(&mut self, buffer: Buffer, label: &'static str) -> Result<()> {
        self.reach.with(|engine| engine.set_label(buffer.0, "buffer", label))
    }

    /// Calls `read` with a range of an upload or readback buffer, or of imported host memory, once
    /// earlier commands that write it have finished. In a shared context `read` runs under the lock.
    ///
    /// A host step sees the bytes as they are before the work that waits for it. The slice cannot
    /// leave the closure:
    ///
    /// ```
    /// # use tidegate_core::*;
    /// # fn read<B: Backend>(gpu: &mut Context<B>, buffer: Buffer) {
    /// gpu.map_read(buffer, |bytes: &[u8]| bytes.len());
    /// # }
    /// ```
    /// ```compile_fail
    /// # use tidegate_core::*;
    /// # fn read<B: Backend>(gpu: &mut Context<B>, buffer: Buffer) {
    /// gpu.map_read(buffer, |bytes: &[u8]| Some(bytes));
    /// # }
    /// ```
    ///
    /// # Errors
    /// `Invalid` for a device buffer, or a range that is not whole values of `T`; `Busy` while the
    /// device writes the range; `Stalled` if work behind a gate has yet to write it.
    #[track_caller]
    pub fn map_read<T: AnyBitPattern, U>(
        &mut self,
        range: impl Into<BufferSlice>,
        read: impl FnOnce(&[T]) -> U,
    ) -> Result<U> {
        let call = MapCall::new(range.into(), Access::Read, None);
        // SAFETY: nothing writes the range while the engine is borrowed.
        self.map(&call, |bytes| unsafe { read_values(bytes, read) })
    }

    /// Waits for `event`, and then maps the data that it left in a range, as [`Self::map_read`] does.
    ///
    /// The simulator reports a range that a later command or mapping has overwritten, such as a slot
    /// of a ring that was handed on too early. If the host wrote the data, pass the gate or host step
    /// that it opened afterwards.
    ///
    /// # Errors
    /// As for [`Self::wait`] and [`Self::map_read`].
    #[track_caller]
    pub fn map_read_after<T: AnyBitPattern, U>(
        &mut self,
        event: impl Into<Event>,
        range: impl Into<BufferSlice>,
        read: impl FnOnce(&[T]) -> U,
    ) -> Result<U> {
        let event = event.into();
        self.wait(event)?;
        let call = MapCall::new(range.into(), Access::Read, Some(event.sequence()));
        // SAFETY: nothing writes the range while the engine is borrowed.
        self.map(&call, |bytes| unsafe { read_values(bytes, read) })
    }

    /// Calls `write` with a range, once earlier commands that use it have finished. In a shared
    /// context `write` runs under the lock; for long work there is `map_write_unlocked`.
    ///
    /// It does not wait for work that is behind a closed gate or a running host step. That work will
    /// see what is written.
    ///
    /// # Errors
    /// As for [`Self::map_read`]; `Invalid` for a read-only buffer.
    #[track_caller]
    pub fn map_write<T: Pod, U>(
        &mut self,
        range: impl Into<BufferSlice>,
        write: impl FnOnce(&mut [T]) -> U,
    ) -> Result<U> {
        let call = MapCall::new(range.into(), Access::Write, None);
        // SAFETY: the range is writable, and nothing else uses it while the engine is borrowed.
        self.map(&call, |bytes| unsafe { write_values(bytes, write) })
    }

    fn map<U>(
        &mut self,
        call: &MapCall,
        visit: impl FnOnce(NonNull<[u8]>) -> Result<U>,
    ) -> Result<U> {
        let mut visit = Some(visit);
        self.retry(|engine| {
            engine.map(call, |bytes| visit.take().ok_or(Error::invalid("mapped twice"))?(bytes))
        })
    }

    /// Makes a read-only buffer of constant data, such as flash, without a copy.
    ///
    /// # Errors
    /// `Unsupported` without [`Feature::HostImport`]; `Invalid` unless the address and length are
    /// multiples of the device's `import_alignment`.
    #[cfg_attr(feature = "alloc", track_caller)]
    pub fn import_constant(&mut self, memory: &'static [u8]) -> Result<Buffer> {
        // SAFETY: the memory lives for ever and never changes, and the buffer is read-only.
        unsafe { self.import_raw(NonNull::from(memory), false) }
    }

    /// Makes a buffer of the caller's memory, without a copy. The host then reaches it by mapping.
    ///
    /// It must live for ever, since a context can be forgotten while the device works:
    ///
    /// ```
    /// # use tidegate_core::*;
    /// fn lend<B: Backend>(gpu: &mut Context<B>, memory: &'static mut [u8]) {
    ///     gpu.import_memory(memory);
    /// }
    /// ```
    /// ```compile_fail,E0521
    /// # use tidegate_core::*;
    /// fn lend<B: Backend>(gpu: &mut Context<B>, memory: &mut [u8]) {
    ///     gpu.import_memory(memory);
    /// }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::import_constant`].
    #[cfg_attr(feature = "alloc", track_caller)]
    pub fn import_memory(&mut self, memory: &'static mut [u8]) -> Result<Buffer> {
        // SAFETY: the memory lives for ever, and its only reference is given up.
        unsafe { self.import_raw(NonNull::from(memory), true) }
    }

    /// Makes a buffer of memory that something else owns, such as a DMA buffer or a mapped file.
    ///
    /// # Safety
    /// The memory must stay valid, and writable if `writable`, until the buffer is freed and the
    /// work that uses it has finished. Others may write a range only while no command or mapping
    /// uses it, and read it only while none writes it.
    ///
    /// # Errors
    /// As for [`Self::import_constant`].
    #[cfg_attr(feature = "alloc", track_caller)]
    pub unsafe fn import_raw(&mut self, memory: NonNull<[u8]>, writable: bool) -> Result<Buffer> {
        // SAFETY: the caller's promise.
        self.create(|engine| Ok(unsafe { engine.import_host(memory, writable) }?.0)).map(Buffer)
    }

    /// Takes a buffer that the backend made of the application's own.
    ///
    /// # Safety
    /// `buffer` is of this context's backend and has at least `bytes`. It shares no memory with
    /// another of the context's resources, and the application's use is ordered against ours.
    ///
    /// # Errors
    /// `Full` past `Limits::buffers`.
    #[cfg_attr(feature = "alloc", track_caller)]
    pub unsafe fn import_buffer(&mut self, buffer: B::Buffer, bytes: u64) -> Result<Buffer> {
        self.import(Native::Buffer(buffer), bytes).map(Buffer)
    }

    /// Takes an image that the backend made of the application's own.
    ///
    /// # Safety
    /// As for [`Self::import_buffer`]; the image matches `desc`, and is ready for every use.
    ///
    /// # Errors
    /// `Full` past `Limits::buffers`; `Unsupported` without [`Feature::Images`].
    #[cfg_attr(feature = "alloc", track_caller)]
    pub unsafe fn import_image(&mut self, image: B::Image, desc: ImageDesc) -> Result<Image> {
        self.reach.peek(|engine| engine.backend().require(Feature::Images))?;
        self.import(Native::Image(image, desc), desc.packed_bytes()).map(Image)
    }

    #[cfg_attr(feature = "alloc", track_caller)]
    fn import(&mut self, native: Native<B>, bytes: u64) -> Result<Key> {
        let mut native = Some(native);
        let imported = self.create(|engine| engine.import(&mut native, bytes));
        if let Some(refused) = native {
            self.reach.with(|engine| engine.destroy_import(refused));
        }
        imported
    }

    /// The device address of a range's first byte, to store where a kernel will find it. It holds
    /// until the buffer is freed. A dispatch that follows it must [declare] what it reaches.
    ///
    /// # Errors
    /// `Unsupported` without [`Feature::DeviceAddresses`]; `StaleHandle`; `Invalid` for the range.
    ///
    /// [declare]: crate::Dispatch::declare
    /// [`Feature::DeviceAddresses`]: crate::Feature::DeviceAddresses
    pub fn address(&self, range: impl Into<BufferSlice>) -> Result<u64> {
        let range = range.into();
        self.reach.peek(|engine| address_of(engine.backend(), engine.memory(), range))
    }

    /// Calls `look` with the backend's own buffer, which has the raw handle.
    ///
    /// A new buffer is set to zero by the first command that uses it, so enqueue one before the
    /// application writes there.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn with_native_buffer<T>(
        &self,
        buffer: Buffer,
        look: impl FnOnce(&B::Buffer) -> T,
    ) -> Result<T> {
        self.reach.peek(|engine| Ok(look(engine.memory().get(buffer.0, "buffer")?.buffer())))
    }

    /// Calls `look` with the backend's own image. It is ready for use once a command has used it.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn with_native_image<T>(
        &self,
        image: Image,
        look: impl FnOnce(&B::Image) -> T,
    ) -> Result<T> {
        self.reach.peek(|engine| Ok(look(engine.memory().get(image.0, "image")?.image().0)))
    }

    /// What the device can do with images of `format`.
    pub fn format_support(&self, format: Format) -> FormatSupport {
        self.with_backend(|backend| backend.format_support(format))
    }

    /// Creates an image that reads as zeros. Commands are ordered as if each used all of it.
    ///
    /// # Errors
    /// `Unsupported` naming the format; `TooLarge` or `Invalid` for the extent; `OutOfMemory`.
    #[cfg_attr(feature = "alloc", track_caller)]
    pub fn create_image(&mut self, desc: ImageDesc) -> Result<Image> {
        self.create(|engine| Ok(engine.create_image(&desc)?.0)).map(Image)
    }

    /// Frees an image at once. Its memory is used again when the work that uses it has finished.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn free_image(&mut self, image: Image) -> Result<()> {
        self.reach.with(|engine| engine.free(image.0, "image"))
    }

    /// The shape of an image.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn image_desc(&self, image: Image) -> Result<ImageDesc> {
        self.reach.peek(|engine| Ok(*engine.memory().get(image.0, "image")?.image().1))
    }

    /// Names an image for debuggers and reports.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn label_image(&mut self, image: Image, label: &'static str) -> Result<()> {
        self.reach.with(|engine| engine.set_label(image.0, "image", label))
    }

    /// Gives every empty block of memory back to the driver, and returns how many bytes that was.
    pub fn trim(&mut self) -> u64 {
        self.reach.with(|engine| engine.trim())
    }
}
