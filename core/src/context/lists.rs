//! Command lists, and the user's own operations in them.

use super::{Context, KernelRef, Launch, Reach};
use crate::backend::Backend;
use crate::command::{Arguments, BufferSlice, CommandList, Dispatch, Packed, Request, Transfer};
use crate::error::Result;
use crate::format::ImageDesc;
use crate::handle::{Buffer, Image, Kernel, List};
use crate::info::DeviceInfo;
use crate::kernel::KernelInfo;
use core::time::Duration;

/// A step of the user's own, made of any number of commands.
pub trait Operation {
    /// Refuses arguments that do not fit, before anything is recorded.
    ///
    /// # Errors
    /// Whatever the operation finds; make one with [`Error::new`](crate::Error::new).
    fn check(&self, context: &dyn Inspector) -> Result<()>;

    /// Records the commands.
    ///
    /// # Errors
    /// Any error takes back all that the operation recorded.
    fn record(&self, list: &mut Recorder<'_>) -> Result<()>;
}

impl Operation for CommandList<'_> {
    /// Each command is checked as it is recorded.
    fn check(&self, _: &dyn Inspector) -> Result<()> {
        Ok(())
    }

    fn record(&self, list: &mut Recorder<'_>) -> Result<()> {
        self.try_for_each(|request| list.request(request).map(drop))
    }
}

/// What an [`Operation`] can ask of a context, whatever its backend. Each call is the context's own.
pub trait Inspector: sealed::IsContext {
    /// [`Context::info`].
    fn info(&self) -> DeviceInfo;

    /// [`Context::buffer_bytes`].
    ///
    /// # Errors
    /// `StaleHandle`.
    fn buffer_bytes(&self, buffer: Buffer) -> Result<u64>;

    /// [`Context::image_desc`].
    ///
    /// # Errors
    /// `StaleHandle`.
    fn image_desc(&self, image: Image) -> Result<ImageDesc>;

    /// [`Context::kernel_info`].
    ///
    /// # Errors
    /// `StaleHandle`.
    fn kernel_info(&self, kernel: Kernel) -> Result<KernelInfo>;
}

mod sealed {
    pub trait IsContext {}
}

impl<B: Backend, R: Reach<B>> sealed::IsContext for Context<B, R> {}

/// What a [`Recorder`] needs of a context, whatever its backend.
trait Sink: Inspector {
    fn push(&mut self, list: List, request: Request<'_>) -> Result<u32>;
    fn push_launch(
        &mut self,
        list: List,
        kernel: KernelRef,
        launch: &Launch<'_>,
        arguments: &Packed,
    ) -> Result<u32>;
    fn recorded(&self, list: List) -> Result<u32>;
    fn truncate(&mut self, list: List, len: u32);
}

impl<B: Backend, R: Reach<B>> Sink for Context<B, R> {
    fn push(&mut self, list: List, request: Request<'_>) -> Result<u32> {
        self.retry(|engine| engine.record(list, request))
    }

    fn push_launch(
        &mut self,
        list: List,
        kernel: KernelRef,
        launch: &Launch<'_>,
        arguments: &Packed,
    ) -> Result<u32> {
        self.as_dispatch(kernel, launch, arguments, |context, dispatch| {
            context.push(list, Request::Dispatch(dispatch))
        })
    }

    fn recorded(&self, list: List) -> Result<u32> {
        self.reach.peek(|engine| engine.lists().len(list))
    }

    fn truncate(&mut self, list: List, len: u32) {
        self.reach.with(|engine| engine.truncate_list(list, len));
    }
}

impl<B: Backend, R: Reach<B>> Inspector for Context<B, R> {
    fn info(&self) -> DeviceInfo {
        Self::info(self)
    }

    fn buffer_bytes(&self, buffer: Buffer) -> Result<u64> {
        Self::buffer_bytes(self, buffer)
    }

    fn image_desc(&self, image: Image) -> Result<ImageDesc> {
        Self::image_desc(self, image)
    }

    fn kernel_info(&self, kernel: Kernel) -> Result<KernelInfo> {
        Self::kernel_info(self, kernel)
    }
}

/// Adds commands to a list that has been begun. Each call returns the index of its command.
pub struct Recorder<'a> {
    context: &'a mut dyn Sink,
    list: List,
}

impl core::fmt::Debug for Recorder<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_tuple("Recorder").field(&self.list).finish()
    }
}

impl Recorder<'_> {
    /// Records a dispatch.
    ///
    /// # Errors
    /// As for [`On::dispatch`](crate::On::dispatch); `Invalid` if the list has been ended; `Full`
    /// past `Limits::list_commands`.
    pub fn dispatch<const N: usize>(&mut self, dispatch: &Dispatch<'_, N>) -> Result<u32> {
        self.request(Request::Dispatch(dispatch.erased()))
    }

    /// Records a launch. The list keeps its variant compiled.
    ///
    /// # Errors
    /// As for [`On::launch`](crate::On::launch) and [`Self::dispatch`].
    pub fn launch<'a>(
        &mut self,
        kernel: impl Into<KernelRef>,
        launch: impl Into<Launch<'a>>,
        arguments: impl Arguments,
    ) -> Result<u32> {
        self.context.push_launch(self.list, kernel.into(), &launch.into(), &Packed::new(&arguments))
    }

    /// Records a fill or a copy of any kind.
    ///
    /// # Errors
    /// As for [`On::transfer`](crate::On::transfer) and [`Self::dispatch`].
    pub fn transfer(&mut self, transfer: Transfer) -> Result<u32> {
        self.request(Request::Transfer(&transfer))
    }

    fn request(&mut self, request: Request<'_>) -> Result<u32> {
        self.context.push(self.list, request)
    }

    /// Records [`Transfer::fill`].
    ///
    /// # Errors
    /// As for [`Self::transfer`].
    pub fn fill(&mut self, range: impl Into<BufferSlice>, value: u32) -> Result<u32> {
        self.transfer(Transfer::fill(range, value))
    }

    /// Records [`Transfer::copy`].
    ///
    /// # Errors
    /// As for [`Self::transfer`].
    pub fn copy(
        &mut self,
        from: impl Into<BufferSlice>,
        to: impl Into<BufferSlice>,
    ) -> Result<u32> {
        self.transfer(Transfer::copy(from, to))
    }

    /// Checks and records an operation, whole or not at all. Returns the index of its first command.
    ///
    /// # Errors
    /// The operation's.
    pub fn operation(&mut self, operation: &(impl Operation + ?Sized)) -> Result<u32> {
        operation.check(self.context)?;
        let first = self.context.recorded(self.list)?;
        let mut undo = Undo {
            recorder: Recorder { context: self.context, list: self.list },
            from: Some(first),
        };
        operation.record(&mut undo.recorder)?;
        undo.from = None;
        Ok(first)
    }

    /// The context, to ask about sizes and limits.
    pub fn context(&self) -> &dyn Inspector {
        self.context
    }
}

/// Takes back an operation's commands unless it succeeds, also when it panics.
struct Undo<'a> {
    recorder: Recorder<'a>,
    from: Option<u32>,
}

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        if let Some(len) = self.from {
            self.recorder.context.truncate(self.recorder.list, len);
        }
    }
}

/// Destroys a list unless it comes to its end, also when its closure panics.
struct Unended<'a, B: Backend, R: Reach<B>> {
    context: &'a mut Context<B, R>,
    list: Option<List>,
}

impl<B: Backend, R: Reach<B>> Drop for Unended<'_, B, R> {
    fn drop(&mut self) {
        if let Some(list) = self.list {
            _ = self.context.destroy_list(list);
        }
    }
}

impl<B: Backend, R: Reach<B>> Context<B, R> {
    /// Begins, records and ends a list. If any step fails, nothing of it is left.
    ///
    /// # Errors
    /// Those of the three steps.
    pub fn create_list(
        &mut self,
        label: &'static str,
        record: impl FnOnce(&mut Recorder<'_>) -> Result<()>,
    ) -> Result<List> {
        let list = self.begin_list(label)?;
        let mut unended = Unended { context: self, list: Some(list) };
        record(&mut unended.context.recorder(list))?;
        unended.context.end_list(list)?;
        unended.list = None;
        Ok(list)
    }

    /// Begins an empty list, which [`Self::recorder`] adds to. Calls on streams are never captured.
    ///
    /// # Errors
    /// `Full` past `Limits::lists`.
    pub fn begin_list(&mut self, label: &'static str) -> Result<List> {
        self.retry(|engine| engine.begin_list(label))
    }

    /// The calls that add to a list that has been begun.
    pub fn recorder(&mut self, list: List) -> Recorder<'_> {
        Recorder { context: self, list }
    }

    /// Ends a list, which can then be replayed any number of times, on any stream.
    ///
    /// # Errors
    /// `Invalid` if it has been ended; `StaleHandle` if one of its resources was freed.
    pub fn end_list(&mut self, list: List) -> Result<()> {
        self.retry(|engine| engine.end_list(list))
    }

    /// Replaces command `index` of an ended list, with its push constants, grid and bindings.
    /// Pending runs are not affected.
    ///
    /// # Errors
    /// As for [`On::dispatch`](crate::On::dispatch); `Invalid` if there is no such command.
    pub fn update_list<const N: usize>(
        &mut self,
        list: List,
        index: u32,
        dispatch: &Dispatch<'_, N>,
    ) -> Result<()> {
        self.retry(|engine| engine.update_list(list, index, dispatch.erased()))
    }

    /// Waits for the latest replay of a list, if it has had one. `Duration::MAX` sets no limit.
    ///
    /// # Errors
    /// As for [`Self::wait_timeout`].
    pub fn wait_list(&mut self, list: List, timeout: Duration) -> Result<()> {
        let event = self.reach.peek(|engine| engine.lists().get(list).map(|list| list.last_run))?;
        self.wait_timeout(event, timeout)
    }

    /// Destroys a list at once. Its pending runs still complete.
    ///
    /// # Errors
    /// `StaleHandle`.
    pub fn destroy_list(&mut self, list: List) -> Result<()> {
        self.reach.with(|engine| engine.edit_lists().destroy(list))
    }
}
