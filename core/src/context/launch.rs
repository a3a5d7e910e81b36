//! The typed launch: a variant by block and shared size, then a dispatch with checked arguments.

use super::{On, Reach};
use crate::backend::Backend;
use crate::command::{Arguments, Dispatch, Packed};
use crate::error::{Error, Result};
use crate::handle::Kernel;
use crate::kernel::{Constant, Variant};
use crate::order::event::Event;
use core::time::Duration;

/// The shape of a launch: its grid, and how its kernel is specialized. A grid converts into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Launch<'a> {
    grid: [u32; 3],
    variant: Variant<'a>,
    label: &'static str,
    cost: Duration,
}

impl<'a> Launch<'a> {
    /// This many blocks on each axis, of the kernel as it was created.
    pub const fn new(grid: [u32; 3]) -> Self {
        Self { grid, variant: Variant::new(), label: "", cost: Duration::ZERO }
    }

    /// See [`Variant::block`].
    pub const fn block(self, size: [u32; 3]) -> Self {
        Self { variant: self.variant.block(size), ..self }
    }

    /// See [`Variant::shared_bytes`].
    pub const fn shared_bytes(self, bytes: u64) -> Self {
        Self { variant: self.variant.shared_bytes(bytes), ..self }
    }

    /// See [`Variant::constants`].
    pub const fn constants(self, constants: &'a [Constant]) -> Self {
        Self { variant: self.variant.constants(constants), ..self }
    }

    /// See [`Dispatch::label`].
    pub const fn label(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    /// See [`Dispatch::cost`].
    pub const fn cost(self, cost: Duration) -> Self {
        Self { cost, ..self }
    }

    /// The variant that it runs, for [`Context::precompile`](crate::Context::precompile).
    pub const fn variant(&self) -> &Variant<'a> {
        &self.variant
    }
}

impl From<[u32; 3]> for Launch<'_> {
    fn from(grid: [u32; 3]) -> Self {
        Self::new(grid)
    }
}

/// A kernel to launch. Made from its handle, or from the label or native name it was created with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelRef(Result<Kernel, &'static str>);

impl From<Kernel> for KernelRef {
    fn from(kernel: Kernel) -> Self {
        Self(Ok(kernel))
    }
}

impl From<&'static str> for KernelRef {
    fn from(name: &'static str) -> Self {
        Self(Err(name))
    }
}

impl<B: Backend, R: Reach<B>> On<'_, B, R> {
    /// Runs a kernel with [`Arguments`] that are checked against it. Each variant is compiled when
    /// first launched, and borrows one of `Limits::kernels` during the call.
    ///
    /// ```
    /// # use tidegate_core::{backend::Backend, Buffer, Context, Launch, Result, Stream};
    /// # fn run(gpu: &mut Context<impl Backend>, x: Buffer, y: Buffer) -> Result<()> {
    /// let shape = Launch::new([16, 1, 1]).block([256, 1, 1]);
    /// gpu.on(Stream::DEFAULT).launch("saxpy", shape, (x, y, 2.0f32, 4096u32))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// `Invalid` for an unknown name, or for arguments that differ from the kernel's in number or
    /// type. Otherwise as for [`Context::specialize`](crate::Context::specialize) and
    /// [`Self::dispatch`].
    #[track_caller]
    pub fn launch<'a>(
        &mut self,
        kernel: impl Into<KernelRef>,
        launch: impl Into<Launch<'a>>,
        arguments: impl Arguments,
    ) -> Result<Event> {
        self.launch_packed(kernel.into(), &launch.into(), &Packed::new(&arguments))
    }

    #[track_caller]
    fn launch_packed(
        &mut self,
        kernel: KernelRef,
        launch: &Launch<'_>,
        arguments: &Packed,
    ) -> Result<Event> {
        let kernel = kernel.0.or_else(|name| {
            let unknown = Error::invalid("no kernel is named \"{name}\"").with_name(name);
            self.context.find_kernel(name).ok_or(unknown)
        })?;
        // Variants share their kernel's arguments, so a wrong call compiles nothing.
        let mut dispatch = Dispatch::with_capacity(kernel, launch.grid);
        arguments.apply(&self.context.kernel_info(kernel)?, &mut dispatch)?;
        dispatch.label(launch.label).cost(launch.cost);
        if launch.variant == Variant::new() {
            return self.dispatch(&dispatch);
        }
        let variant = self.context.specialize(kernel, &launch.variant)?;
        let event = self.dispatch(dispatch.retarget(variant));
        self.context.destroy_kernel(variant).and(event)
    }
}
