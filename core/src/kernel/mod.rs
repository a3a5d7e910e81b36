//! Plain data that describes kernels: their bindings, constants and requirements.

mod constant;
mod layout;

pub use constant::{Constant, Scalar, ScalarType};
pub use layout::{Access, BindingKind, BindingLayout, ImageLayout, Slot};
