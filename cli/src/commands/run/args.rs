//! The flags of `run`, and the checks that need neither the kernel nor a device.

use crate::kernel::KernelArgs;
use crate::report::{About, Result, bad_input};
use crate::target::TargetArgs;
use crate::{files, slot, value};
use std::path::PathBuf;
use tidegate::sim::SimBuilder;
use tidegate::{ScalarType, Sim, Slot};

#[derive(clap::Args)]
#[command(after_help = "DATA is a file of raw bytes, a .npy file, zeros:BYTES, or values such as \
    f32:1,2.5,3 (join several with +).\nTYPE is one of u8, u16, u32, u64, i8, i16, i32, i64, \
    f16, f32, f64 and bool.")]
pub struct Args {
    #[command(flatten)]
    pub kernel: KernelArgs,
    /// Workgroups on each axis
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = groups)]
    pub groups: [u32; 3],
    /// The push constants
    #[arg(long, value_name = "DATA")]
    pub push: Option<String>,
    /// A storage or uniform buffer, as the kernel declares it
    #[arg(long, value_name = "[SET.]BINDING=DATA", value_parser = assignment::<String>)]
    pub bind: Vec<(Slot, String)>,
    /// Writes that buffer after a successful run, as an array if FILE ends in .npy
    #[arg(long, value_name = "[SET.]BINDING=FILE", value_parser = assignment::<PathBuf>)]
    pub out: Vec<(Slot, PathBuf)>,
    /// Shows that buffer's values
    #[arg(long, value_name = "[SET.]BINDING:TYPE", value_parser = typed_slot)]
    pub print: Vec<(Slot, ScalarType)>,
    #[command(flatten)]
    pub target: TargetArgs,
    /// Writes a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// The seed of the simulator's choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Turns off the simulator's checks inside the kernel
    #[arg(long)]
    pub no_checks: bool,
    /// Operations that one simulated workgroup may take before it counts as endless
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
}

fn groups(text: &str) -> Result<[u32; 3], &'static str> {
    let mut axes = text.split(',').map(|axis| axis.trim().parse().ok());
    let mut axis = || axes.next().unwrap_or(Some(1));
    match (axis(), axis(), axis(), axes.next()) {
        (Some(x), Some(y), Some(z), None) => Ok([x, y, z]),
        _ => Err("expected one to three counts below 2^32, such as 64,64"),
    }
}

fn assignment<T: From<String>>(text: &str) -> Result<(Slot, T), String> {
    slot::split(text, '=').map(|(slot, rest)| (slot, rest.to_string().into()))
}

fn typed_slot(text: &str) -> Result<(Slot, ScalarType), String> {
    let (slot, name) = slot::split(text, ':')?;
    Ok((slot, value::type_named(name).map_err(|failure| failure.message)?))
}

impl Args {
    pub fn simulator(&self) -> SimBuilder {
        let settings = Sim::builder().seed(self.seed).kernel_checks(!self.no_checks);
        self.step_limit.into_iter().fold(settings, SimBuilder::step_limit)
    }

    /// The given flags that mean nothing to Vulkan.
    pub fn simulator_flags(&self) -> impl Iterator<Item = &'static str> {
        let flags = [("--seed", self.seed != 0), ("--step-limit", self.step_limit.is_some())];
        flags.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag))
    }

    /// The slots that are written or shown.
    pub fn wanted(&self) -> impl Iterator<Item = Slot> {
        self.out.iter().map(|out| out.0).chain(self.print.iter().map(|print| print.0))
    }

    pub fn is_bound(&self, slot: Slot) -> bool {
        self.bind.iter().any(|bound| bound.0 == slot)
    }

    pub fn check(&self) -> Result<()> {
        for (at, (slot, _)) in self.bind.iter().enumerate() {
            if self.bind[..at].iter().any(|earlier| earlier.0 == *slot) {
                return Err(bad_input(format_args!(
                    "binding {} is bound twice",
                    slot::show(*slot)
                )));
            }
        }
        if let Some(slot) = self.wanted().find(|&slot| !self.is_bound(slot)).map(slot::show) {
            let hint = format!("add --bind {slot}=zeros:BYTES");
            return Err(bad_input(format_args!(
                "nothing is bound at {slot} to write or print; {hint}"
            )));
        }
        let mut targets = Vec::new();
        for path in self.out.iter().map(|out| &out.1).chain(&self.trace) {
            let target = files::check_writable(path)?;
            if target.is_some() && targets.contains(&target) {
                return Err(bad_input("the file would be written twice")).in_file(path);
            }
            targets.push(target);
        }
        Ok(())
    }
}
