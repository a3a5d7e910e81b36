//! Chooses the device from `--backend` and `--device`. A device that was asked for by name is never
//! replaced by one of another name.

use crate::files;
use crate::limit::Limit;
use crate::report::{About, Failure, Result, Status, bad_input, note};
use std::path::Path;
use tidegate::backend::Backend;
use tidegate::sim::{Probe, Profile, SimBuilder};
use tidegate::{AnyBackend, ErrorKind, Vulkan};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum BackendChoice {
    Vulkan,
    Sim,
    Auto,
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// With auto, a Vulkan device if there is one, else the simulator
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    pub backend: BackendChoice,
    /// A Vulkan adapter, a simulator profile, a profile's .toml file, or vulkaninfo's .json file
    #[arg(long, value_name = "INDEX|NAME")]
    pub device: Option<String>,
}

/// The device that the arguments mean.
#[allow(clippy::large_enum_variant, reason = "there is one for each run")]
pub enum Target {
    Vulkan(Vulkan),
    Sim(Profile),
}

impl TargetArgs {
    pub fn choose(&self) -> Result<Target> {
        let device = self.device.as_deref();
        // The other profiles have the names of vendors, which are also parts of adapters' names.
        let is_basic =
            |name: &str| Profile::basic().iter().any(|it| it.name == name.to_lowercase());
        let is_profile =
            |name| is_profile_file(name) || is_basic(name) || str::ends_with(name, Profile::EXACT);
        match self.backend {
            BackendChoice::Vulkan => Ok(Target::Vulkan(open_vulkan(device)?)),
            BackendChoice::Auto if !device.is_some_and(is_profile) => match open_vulkan(device) {
                Err(error) if error.kind() == ErrorKind::NoDevice && self.may_fall_back() => {
                    if device.and_then(built_in_profile).is_none() {
                        note(error);
                    }
                    profile(device).map(Target::Sim)
                }
                opened => Ok(Target::Vulkan(opened?)),
            },
            _ => profile(device).map(Target::Sim),
        }
    }

    /// A name that fits no adapter may be a profile's. Without any adapter, an index counts the profiles.
    fn may_fall_back(&self) -> bool {
        self.device.as_ref().is_none_or(|device| {
            built_in_profile(device).is_some()
                || device.parse::<usize>().is_ok()
                    && Vulkan::adapters().unwrap_or_default().is_empty()
        })
    }
}

impl Target {
    /// Says which device it is, and opens it. A simulated one gets `settings`, and has a probe.
    pub fn open(self, settings: SimBuilder) -> Result<(AnyBackend, Option<Probe>)> {
        match self {
            Self::Vulkan(vulkan) => {
                note(format_args!("running on Vulkan: {}", vulkan.name()));
                Ok((vulkan.into(), None))
            }
            Self::Sim(profile) => {
                note(format_args!("running on the simulator: {}", profile.name));
                let sim = settings.profile(profile).build()?;
                let probe = sim.probe();
                Ok((sim.into(), Some(probe)))
            }
        }
    }
}

fn open_vulkan(device: Option<&str>) -> tidegate::Result<Vulkan> {
    match device.map(|device| device.parse().map_err(|_| device)) {
        None => Vulkan::open(),
        Some(Ok(index)) => Vulkan::options().adapter_index(index).open(),
        Some(Err(name)) => Vulkan::options().adapter_name(name).open(),
    }
}

fn is_profile_file(device: &str) -> bool {
    ["toml", "json"].into_iter().any(|extension| files::has_extension(Path::new(device), extension))
}

/// The file that `--device` names, if it does, for [`files::check_outputs`].
pub fn profile_file(device: Option<&str>) -> Option<(&Path, &'static str)> {
    let device = device.map(|device| device.strip_suffix(Profile::EXACT).unwrap_or(device));
    device.filter(|device| is_profile_file(device)).map(|path| (Path::new(path), "the profile"))
}

fn built_in_profile(name: &str) -> Option<Profile> {
    Profile::named(&name.to_lowercase())
}

fn read_profile(path: &Path) -> Result<Profile> {
    let bytes = files::read(path, Limit("the most bytes in a profile", 16 << 20), 0)?;
    let is_report = files::has_extension(path, "json");
    let read = if is_report { Profile::from_vulkaninfo } else { Profile::from_toml };
    read(files::text(&bytes)?).map_err(bad_input)
}

pub fn profile(device: Option<&str>) -> Result<Profile> {
    let Some(device) = device else { return Ok(Profile::discrete()) };
    if let Some(device) = device.strip_suffix(Profile::EXACT) {
        return named_profile(device).map(Profile::exact);
    }
    named_profile(device)
}

fn named_profile(device: &str) -> Result<Profile> {
    if is_profile_file(device) {
        return read_profile(Path::new(device)).about(device);
    }
    let all = Profile::all();
    let by_index = device.parse().ok().and_then(|index: usize| all.get(index).cloned());
    by_index.or_else(|| built_in_profile(device)).ok_or_else(|| {
        let names = all.iter().map(|profile| &*profile.name).collect::<Vec<_>>().join(", ");
        let message = format!(
            "no simulator profile is `{device}`; there are {names}, and .toml and .json files"
        );
        Failure { status: Status::Device, message }
    })
}
