//! The typed launch: a variant by block and shared size, then a dispatch with checked arguments.

use super::{Context, On, Reach};
use crate::backend::Backend;
use crate::command::{Address, Arguments, Dispatch, DispatchRef, Packed};
use crate::error::{Error, Result};
use crate::handle::{Kernel, List};
use crate::kernel::{Constant, Variant};
use crate::order::event::Event;
use core::time::Duration;

/// The shape of a launch: its grid, and how its kernel is specialized. A grid converts into one.
///
/// The block and the shared size are specialization constants of the kernel. In GLSL:
///
/// ```glsl
/// layout(local_size_x_id = 0) in;                  // set by `block`
/// layout(constant_id = 1) const uint TILE = 1;     // set by `shared_bytes`
/// shared float tile[TILE];
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Launch<'a> {
    grid: [u32; 3],
    variant: Variant<'a>,
    declared: &'a [Address],
    label: &'static str,
    cost: Duration,
}

impl<'a> Launch<'a> {
    /// This many blocks on each axis, of the kernel as it was created.
    pub const fn new(grid: [u32; 3]) -> Self {
        Self { grid, variant: Variant::new(), declared: &[], label: "", cost: Duration::ZERO }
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

    /// The ranges that the kernel reaches by addresses which are not among its arguments.
    pub const fn declared(self, addresses: &'a [Address]) -> Self {
        Self { declared: addresses, ..self }
    }

    /// See [`Dispatch::label`].
    pub const fn label(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    /// See [`Dispatch::cost`].
    pub const fn cost(self, cost: Duration) -> Self {
        Self { cost, ..self }
    }

    /// The variant that it runs, for [`Context::precompile`].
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
    /// `Invalid` for an unknown name, for arguments that differ from the kernel's in number or type,
    /// or without a block where constants size the kernel's workgroup and leave it at one invocation.
    /// `Full` if a variant finds all of `Limits::kernels` in use. Otherwise as for
    /// [`Context::specialize`] and [`Self::dispatch`].
    #[track_caller]
    pub fn launch<'a>(
        &mut self,
        kernel: impl Into<KernelRef>,
        launch: impl Into<Launch<'a>>,
        arguments: impl Arguments,
    ) -> Result<Event> {
        let (call, packed) = (self.call(), Packed::new(&arguments));
        self.context.as_dispatch(kernel.into(), &launch.into(), &packed, |context, dispatch| {
            context.retry(|engine| engine.dispatch(&call, dispatch))
        })
    }
}

impl<B: Backend, R: Reach<B>> Context<B, R> {
    /// Like [`Self::update_list`], with a launch in place of a dispatch.
    ///
    /// # Errors
    /// As for [`On::launch`] and [`Self::update_list`].
    pub fn update_launch<'a>(
        &mut self,
        list: List,
        index: u32,
        kernel: impl Into<KernelRef>,
        launch: impl Into<Launch<'a>>,
        arguments: impl Arguments,
    ) -> Result<()> {
        let packed = Packed::new(&arguments);
        self.as_dispatch(kernel.into(), &launch.into(), &packed, |context, dispatch| {
            context.retry(|engine| engine.update_list(list, index, dispatch))
        })
    }

    /// Checks a launch, and lends `take` the dispatch that it stands for.
    pub(super) fn as_dispatch<T>(
        &mut self,
        kernel: KernelRef,
        launch: &Launch<'_>,
        arguments: &Packed,
        take: impl FnOnce(&mut Self, DispatchRef<'_>) -> Result<T>,
    ) -> Result<T> {
        let kernel = kernel.0.or_else(|name| {
            let unknown = Error::invalid("no kernel is named \"{name}\"").with_name(name);
            self.find_kernel(name).ok_or(unknown)
        })?;
        // Variants share their kernel's arguments, so a wrong call compiles nothing.
        let (info, mut dispatch) =
            (self.kernel_info(kernel)?, Dispatch::with_capacity(kernel, launch.grid));
        arguments.apply(&info, &mut dispatch)?;
        if launch.variant.block.is_none() && info.lacks_block(launch.variant.constants) {
            let template =
                "kernel \"{name}\" takes its block size from the launch: use Launch::block";
            return Err(Error::invalid(template).with_name(info.label()));
        }
        dispatch.declare_all(launch.declared).label(launch.label).cost(launch.cost);
        if launch.variant == Variant::new() {
            return take(self, dispatch.erased());
        }
        let variant = self.specialize(kernel, &launch.variant)?;
        let taken = take(self, dispatch.retarget(variant).erased());
        self.destroy_kernel(variant).and(taken)
    }
}
