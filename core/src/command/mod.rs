//! What callers ask for, as plain values that name no backend and are checked only when used.

mod address;
mod arguments;
mod binding;
mod buffer;
mod dispatch;
mod list;
mod transfer;

pub use address::Address;
pub use arguments::Arguments;
pub(crate) use arguments::Packed;
pub(crate) use binding::{Bindable, Given};
pub use binding::{Binding, Element};
pub use buffer::{BufferDesc, BufferSlice, MemoryKind};
pub use dispatch::Dispatch;
pub(crate) use dispatch::{DispatchRef, Header, Size};
pub use list::{CommandList, CommandSlot};
pub(crate) use transfer::Movement;
pub use transfer::{ImageSlice, Strided, Transfer};

/// A command for a stream or a list.
#[derive(Clone, Copy)]
pub(crate) enum Request<'a> {
    Dispatch(DispatchRef<'a>),
    Transfer(&'a Transfer),
}
