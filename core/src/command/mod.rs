//! What callers ask for, as plain values that name no backend and are checked only when used.

mod arguments;
mod buffer;
mod dispatch;
mod list;
mod transfer;

pub use arguments::Arguments;
pub(crate) use arguments::Packed;
pub use buffer::{BufferDesc, BufferSlice, MemoryKind};
pub(crate) use dispatch::{Bindable, DispatchRef, Size};
pub use dispatch::{Binding, Dispatch};
pub use list::{CommandList, CommandSlot};
pub(crate) use transfer::Movement;
pub use transfer::{ImageSlice, Strided, Transfer};

/// A command for a stream or a list.
#[derive(Clone, Copy)]
pub(crate) enum Request<'a> {
    Dispatch(DispatchRef<'a>),
    Transfer(&'a Transfer),
}
