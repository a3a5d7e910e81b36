//! SPIR-V modules and what can be learned from them without a heap.
//!
//! Reflection is safe on any bytes: it never panics, and takes time linear in the module plus a
//! fixed allowance for looking up declarations. It does not validate the code inside functions.

mod alignment;
mod binding;
mod check;
#[macro_use]
mod declaration;
mod detail;
mod evaluate;
#[rustfmt::skip]
mod generated;
mod index;
mod instruction;
mod layout;
mod matrices;
mod module;
mod needs;
mod reflection;
mod specialize;
#[cfg(test)]
mod tests;
mod usage;

pub(crate) use check::descriptor_limits;
pub use detail::Detail;
pub use instruction::Name;
pub(crate) use layout::sign_push_scalar;
pub use module::Spirv;
pub use reflection::Reflection;
