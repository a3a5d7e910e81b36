//! The flags of `run`, and the checks that need neither the kernel nor a device.

use super::images::{self, ImageArg};
use crate::checks::CheckArgs;
use crate::kernel_args::KernelArgs;
use crate::report::{Result, bad_input};
use crate::slot::Place;
use crate::target::{TargetArgs, profile_file};
use crate::{files, slot, value};
use std::path::{Path, PathBuf};
use tidegate::{Sampler, ScalarType};

pub const DATA_HELP: &str = "DATA is a file of raw bytes, a .npy file, zeros:BYTES, address:NAME, \
    or values such as f32:1,2.5,3 (join several with +).\nTYPE is one of u8, u16, u32, u64, i8, i16, \
    i32, i64, f16, f32, f64, bf16, e4m3, e5m2 and bool.\nAn element of an array of descriptors is \
    BINDING[ELEMENT], such as 0[2].";

#[derive(clap::Args)]
#[command(after_help = DATA_HELP, mut_arg("groups", |groups| groups.required(true)))]
pub struct Args {
    #[command(flatten)]
    pub kernel: KernelArgs,
    #[command(flatten)]
    pub launch: LaunchArgs,
    #[command(flatten)]
    pub target: TargetArgs,
    /// Writes a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// The seed of the simulator's choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many threads run the kernel on the simulator [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    pub checks: CheckArgs,
}

/// The grid, inputs and outputs of a dispatch.
#[derive(clap::Args)]
pub struct LaunchArgs {
    /// Workgroups on each axis
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = groups)]
    pub groups: Option<[u32; 3]>,
    /// The push constants
    #[arg(long, value_name = "DATA")]
    pub push: Option<String>,
    /// A buffer or the texels of an image, as the kernel declares it
    #[arg(long, value_name = "[SET.]BINDING=DATA", value_parser = bound)]
    pub bind: Vec<(Place, String)>,
    /// A buffer that no binding names, which a kernel reaches through address:NAME
    #[arg(long, value_name = "NAME=DATA", value_parser = named)]
    pub buffer: Vec<(Place, String)>,
    /// The size of an image or texel buffer, and its format if the kernel declares none; zeros without --bind
    #[arg(long, value_name = "[SET.]BINDING=W[xH[xD]][:FORMAT]", value_parser = images::parse_image)]
    pub image: Vec<(Place, ImageArg)>,
    /// A sampler: nearest or linear, then clamp, zero, repeat or mirror [default: nearest,clamp]
    #[arg(long, value_name = "[SET.]BINDING=FILTER[,EDGE]", value_parser = images::parse_sampler)]
    pub sampler: Vec<(Place, Sampler)>,
    /// Writes that binding or named buffer after a successful run, as an array if FILE ends in .npy
    #[arg(long, value_name = "[SET.]BINDING|NAME=FILE", value_parser = assignment::<PathBuf>)]
    pub out: Vec<(Place, PathBuf)>,
    /// Shows the values of that binding or named buffer
    #[arg(long, value_name = "[SET.]BINDING|NAME:TYPE", value_parser = typed_slot)]
    pub print: Vec<(Place, ScalarType)>,
}

fn groups(text: &str) -> Result<[u32; 3], &'static str> {
    let mut axes = text.split(',').map(|axis| axis.trim().parse().ok());
    let mut axis = || axes.next().unwrap_or(Some(1));
    match (axis(), axis(), axis(), axes.next()) {
        (Some(x), Some(y), Some(z), None) => Ok([x, y, z]),
        _ => Err("expected one to three counts below 2^32, such as 64,64"),
    }
}

pub fn assignment<T: From<String>>(text: &str) -> Result<(Place, T), String> {
    slot::split(text, '=').map(|(slot, rest)| (slot, rest.to_string().into()))
}

fn bound(text: &str) -> Result<(Place, String), String> {
    slot::split_binding(text).map(|(place, data)| (place, data.into()))
}

fn named(text: &str) -> Result<(Place, String), String> {
    slot::split_name(text).map(|(place, data)| (place, data.into()))
}

fn typed_slot(text: &str) -> Result<(Place, ScalarType), String> {
    let (slot, name) = slot::split(text, ':')?;
    Ok((slot, value::type_named(name).map_err(|failure| failure.message)?))
}

impl LaunchArgs {
    /// Each flag, and whether it is given.
    pub fn given(&self) -> Vec<(&'static str, bool)> {
        let Self { groups, push, bind, buffer, image, sampler, out, print } = self;
        vec![
            ("--groups", groups.is_some()),
            ("--push", push.is_some()),
            ("--bind", !bind.is_empty()),
            ("--buffer", !buffer.is_empty()),
            ("--image", !image.is_empty()),
            ("--sampler", !sampler.is_empty()),
            ("--out", !out.is_empty()),
            ("--print", !print.is_empty()),
        ]
    }

    /// The slots that are written or shown.
    pub fn wanted(&self) -> impl Iterator<Item = Place> {
        self.out.iter().map(|out| out.0).chain(self.print.iter().map(|print| print.0))
    }

    pub fn printed_type(&self, slot: Place) -> Option<ScalarType> {
        slot::find(&self.print, slot).copied()
    }

    /// The `DATA` argument of a place.
    pub fn data(&self, place: Place) -> Option<&String> {
        slot::find(&self.bind, place).or_else(|| slot::find(&self.buffer, place))
    }

    /// Refuses a place that has no data, although something is to be done with it.
    pub fn check_bound(&self, place: Place, purpose: &str) -> Result<()> {
        let lack = match place {
            _ if self.data(place).is_some() || slot::find(&self.image, place).is_some() => {
                return Ok(());
            }
            Place::Binding(..) => format!("nothing is bound at {place}"),
            Place::Named(name) => format!("no buffer is named `{name}`"),
        };
        Err(bad_input(format_args!("{lack} to {purpose}; add {}=zeros:BYTES", place.flag())))
    }

    /// Refuses flags that conflict, and outputs that cannot be written or would replace an input.
    pub fn check(
        &self,
        kernel: &KernelArgs,
        device: Option<&str>,
        checks: &CheckArgs,
        trace: Option<&Path>,
    ) -> Result<()> {
        slot::check_once(&self.bind, "is bound twice")?;
        slot::check_once(&self.buffer, "is given twice")?;
        slot::check_once(&self.image, "has --image twice")?;
        slot::check_once(&self.sampler, "has --sampler twice")?;
        self.wanted().try_for_each(|slot| self.check_bound(slot, "write or print"))?;
        let mut kept = Vec::from_iter(profile_file(device).into_iter().chain(checks.files()));
        kept.push((&kernel.kernel, "the kernel"));
        files::check_outputs(self.out.iter().map(|out| &*out.1).chain(trace), &kept)?;
        // A buffer may replace the data that it came from, but a timeline may not.
        let data = self.bind.iter().chain(&self.buffer).map(|given| &given.1).chain(&self.push);
        kept.extend(data.map(|data| (Path::new(data), "an input")));
        files::check_outputs(trace, &kept)
    }
}
