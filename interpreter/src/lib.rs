//! A SPIR-V interpreter that checks compute kernels as it runs them. [`Program::load`] decodes a
//! kernel once, and [`Program::run`] executes a dispatch of it and reports races, stray accesses
//! and undefined values.
//!
//! No module and no launch makes it panic or hang, and the same input gives the same bits on every
//! machine.
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod chunk;
mod code;
mod decode;
mod error;
mod fault;
mod floats;
mod launch;
mod math;
mod passes;
mod race;
mod random;
mod run;
mod taint;
mod target;
mod texel;
mod undefined;

pub use error::LoadError;
pub use fault::{Fault, FaultKind, Invocation, Place, Printable};
pub use launch::{
    Binding, Contents, DEFAULT_STEP_LIMIT, Launch, MAX_PRINTED, Outcome, Printed, Region, Settings,
    Slot, Touch, Touched,
};
pub use target::{Liberties, Target};
pub use texel::{Addressing, Encoding, Image, Sampler};
pub use undefined::{Hole, Stored, Undefined};

/// One entry point with its specialization constants applied, ready to run.
#[derive(Debug)]
pub struct Program(alloc::boxed::Box<code::Code>);

impl Program {
    /// Decodes the entry point `entry` of a module in either byte order.
    ///
    /// `constants` holds a specialization id and the bits of its value (a `bool` is 0 or 1); ids that
    /// the module lacks are ignored.
    ///
    /// # Errors
    /// The error names what is malformed, unsupported or too large.
    pub fn load(
        words: &[u32],
        entry: &str,
        constants: &[(u32, u64)],
        target: Target,
    ) -> Result<Self, LoadError> {
        decode::decode(words, entry, constants, target).map(|code| Self(code.into()))
    }

    /// Returns the number of invocations in a workgroup, on each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.0.workgroup_size
    }

    /// Runs one dispatch on `regions`, and brings `undefined` up to date. With checks off, all that
    /// the kernel could have written counts as defined.
    pub fn run(
        &self,
        launch: &Launch<'_>,
        regions: &mut [Region<'_>],
        undefined: &mut Undefined,
    ) -> Outcome {
        run::run(&self.0, launch, regions, undefined)
    }
}
