//! The TOML form of a profile. Reading what was written gives the same profile, and whatever a file
//! leaves out is as in [`Profile::minimum`].

use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};
use core::{fmt, ops::Range};
use serde::{Deserialize, Serialize};
use tidegate_core::{
    DeviceInfo, Feature, Format, FormatSupport, MemoryType, QueueInfo, ScalarType,
};
use toml::Spanned;

use super::{Liberties, Profile, matrices::Shape};
use crate::text::{Printable, toml_cause};

const VERSION: u32 = 1;
const MAX_BYTES: usize = 1 << 20;

/// Why a profile could not be read or written. It prints the cause, and the line where there is one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProfileError {
    line: Option<usize>,
    cause: String,
}

impl ProfileError {
    pub(super) fn new(line: Option<usize>, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }

    /// Returns the line of the mistake, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for ProfileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        write!(f, "{}", self.cause.printable())
    }
}

impl core::error::Error for ProfileError {}

/// Declares the table for a type that may gain fields, with conversions both ways.
macro_rules! table {
    ($name:ident for $core:ty = $base:expr; $($field:ident: $ty:ty),* $(,)?) => {
        #[derive(Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct $name { $($field: $ty),* }

        impl Default for $name {
            fn default() -> Self {
                Self::of(&$base)
            }
        }

        impl $name {
            fn of(value: &$core) -> Self {
                Self { $($field: value.$field),* }
            }

            fn value(&self) -> $core {
                let mut value = $base;
                $(value.$field = self.$field;)*
                value
            }
        }
    };
}

table! {
    Limits for DeviceInfo = DeviceInfo::MINIMUM;
    spirv_version: (u8, u8), max_groups: [u32; 3], max_workgroup_size: [u32; 3],
    max_workgroup_invocations: u32, max_shared_bytes: u32, max_push_bytes: u32, max_sets: u32,
    max_storage_buffers: u32, max_uniform_buffers: u32, max_storage_images: u32,
    max_sampled_images: u32, max_storage_range: u64, max_uniform_range: u64,
    max_allocation_bytes: u64, max_extent_2d: u32, max_extent_3d: u32, storage_alignment: u64,
    uniform_alignment: u64, non_coherent_atom: u64, import_alignment: u64, subgroup_size: u32,
    min_subgroup_size: u32, max_subgroup_size: u32, max_workgroup_subgroups: u32,
    timestamp_bits: u32, timestamp_period_fs: u64, max_extent_1d: u32, max_layers: u32,
    max_buffer_texels: u32, texel_alignment: u32,
}
table! { Queue for QueueInfo = QueueInfo::compute(0); family: u32, compute: bool }
table! {
    Memory for MemoryType = MemoryType::device(0, 2 << 30);
    heap: u32, heap_bytes: u64, device_local: bool, host_visible: bool, coherent: bool, cached: bool,
}
table! {
    Taken for Liberties = Profile::minimum().liberties;
    any_subgroup_size: bool, varying_subgroups: bool, shuffled_lanes: bool, relaxed_precision: bool,
    flushed_subnormals: bool, fused_multiply_add: bool, inexact_functions: bool,
    always_interleaved: bool, starved_workgroups: bool,
}

type Names = Vec<Spanned<String>>;

/// The formats that allow each use.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Formats {
    storage: Names,
    sampled: Names,
    linear_filter: Names,
    storage_texels: Names,
    uniform_texels: Names,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    version: u32,
    name: String,
    features: Names,
    buffer_alignment: u64,
    max_allocations: u32,
    strict_pools: bool,
    watchdog_ns: Option<u64>,
    limits: Limits,
    liberties: Taken,
    formats: Formats,
    queues: Vec<Queue>,
    memory_types: Vec<Memory>,
    matrix_shapes: Vec<Shape>,
}

/// Read first, so that a newer file is refused for its version rather than for a new key.
#[derive(Deserialize)]
struct Header {
    version: Spanned<u32>,
}

impl Default for File {
    fn default() -> Self {
        Self::of(&Profile { name: "custom".into(), ..Profile::minimum() })
    }
}

impl File {
    fn of(profile: &Profile) -> Self {
        let name = |name: &str| Spanned::new(0..0, name.into());
        let allowing = |allows: fn(FormatSupport) -> bool| {
            let formats = profile.formats.iter().filter(|(_, support)| allows(*support));
            formats.map(|(format, _)| name(format.name())).collect()
        };
        Self {
            version: VERSION,
            name: profile.name.clone(),
            features: profile.info.features.iter().map(Feature::name).map(name).collect(),
            buffer_alignment: profile.buffer_alignment,
            max_allocations: profile.max_allocations,
            strict_pools: profile.strict_pools,
            watchdog_ns: profile.watchdog_ns,
            limits: Limits::of(&profile.info),
            liberties: Taken::of(&profile.liberties),
            formats: Formats {
                storage: allowing(|support| support.storage),
                sampled: allowing(|support| support.sampled),
                linear_filter: allowing(|support| support.linear_filter),
                storage_texels: allowing(|support| support.storage_texels),
                uniform_texels: allowing(|support| support.uniform_texels),
            },
            queues: profile.queues.iter().map(Queue::of).collect(),
            memory_types: profile.memory_types.iter().map(Memory::of).collect(),
            matrix_shapes: profile.matrix_shapes.iter().map(Shape::of).collect(),
        }
    }

    fn profile(self, text: &str) -> Result<Profile, ProfileError> {
        let mut info = self.limits.value();
        let features = look_up(text, &self.features, Feature::ALL, Feature::name)?;
        info.features = features.into_iter().collect();
        let formats = |names| look_up(text, names, Format::ALL, Format::name);
        let (storage, sampled) = (formats(&self.formats.storage)?, formats(&self.formats.sampled)?);
        let linear = formats(&self.formats.linear_filter)?;
        let storage_texels = formats(&self.formats.storage_texels)?;
        let uniform_texels = formats(&self.formats.uniform_texels)?;
        let support = |format: &Format| {
            let has = |all: &[Format]| all.contains(format);
            let mut it = FormatSupport::new(has(&storage), has(&sampled), has(&linear));
            (it.storage_texels, it.uniform_texels) = (has(&storage_texels), has(&uniform_texels));
            (it != FormatSupport::default()).then_some((*format, it))
        };
        let shape = |shape: &Shape| {
            Ok(shape.value(&look_up(text, &shape.components, ScalarType::ALL, ScalarType::name)?))
        };
        Ok(Profile {
            matrix_shapes: self.matrix_shapes.iter().map(shape).collect::<Result<_, _>>()?,
            name: self.name,
            info,
            queues: self.queues.iter().map(Queue::value).collect(),
            memory_types: self.memory_types.iter().map(Memory::value).collect(),
            formats: Format::ALL.iter().filter_map(support).collect(),
            buffer_alignment: self.buffer_alignment,
            max_allocations: self.max_allocations,
            strict_pools: self.strict_pools,
            watchdog_ns: self.watchdog_ns,
            liberties: self.liberties.value(),
        })
    }
}

fn error_at(text: &str, span: Option<Range<usize>>, cause: &str) -> ProfileError {
    let line = |start| 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
    ProfileError { line: span.map(|span| line(span.start)), cause: cause.into() }
}

fn look_up<T: Copy>(
    text: &str,
    names: &[Spanned<String>],
    all: &[T],
    name_of: fn(T) -> &'static str,
) -> Result<Vec<T>, ProfileError> {
    let find = |name: &Spanned<String>| {
        all.iter().copied().find(|&known| name_of(known) == name.get_ref()).ok_or_else(|| {
            let known: Vec<_> = all.iter().copied().map(name_of).collect();
            error_at(
                text,
                Some(name.span()),
                &format!("{:?} is not one of {}", name.get_ref(), known.join(", ")),
            )
        })
    };
    names.iter().map(find).collect()
}

fn described(error: impl ToString) -> ProfileError {
    ProfileError { line: None, cause: error.to_string() }
}

/// The first line of TOML or JSON that sets `key`, or opens a table of that name.
pub(super) fn line_of(text: &str, key: &str) -> Option<usize> {
    let sets = |line: &str| {
        let code = line.split('#').next().unwrap_or_default();
        code.match_indices(key).any(|(at, _)| {
            let after = code[at + key.len()..].trim_start_matches(['"', '\'', ' ', '\t']);
            !code[..at].ends_with(|letter: char| letter.is_alphanumeric() || letter == '_')
                && after.starts_with(['=', ':', ']'])
        })
    };
    text.lines().position(sets).map(|index| index + 1)
}

impl Profile {
    /// This profile, if it passes its check. `line` finds a key in the file that it came from.
    pub(super) fn checked(
        self,
        line: impl Fn(&str) -> Option<usize>,
    ) -> Result<Self, ProfileError> {
        let Some((error, keys)) = self.broken_rule() else { return Ok(self) };
        Err(ProfileError { line: keys.split(' ').find_map(line), ..described(error) })
    }

    /// Reads a profile from TOML. Only `version = 1` is required.
    ///
    /// # Errors
    /// Refuses a text of over 1 MiB. For bad syntax, an unknown version, key or name, or a value
    /// that fails [`Self::check`], the error gives the line.
    pub fn from_toml(text: &str) -> Result<Self, ProfileError> {
        if text.len() > MAX_BYTES {
            return Err(described("a profile is at most 1 MiB"));
        }
        let malformed =
            |error: toml::de::Error| error_at(text, error.span(), &toml_cause(text, &error));
        let Header { version } = toml::from_str(text).map_err(malformed)?;
        if *version.get_ref() != VERSION {
            let cause = format!("version {} is unknown; expected {VERSION}", version.get_ref());
            return Err(error_at(text, Some(version.span()), &cause));
        }
        let profile = toml::from_str::<File>(text).map_err(malformed)?.profile(text)?;
        profile.checked(|key| line_of(text, key))
    }

    /// Writes the profile as TOML, with every key.
    ///
    /// # Errors
    /// Refuses a profile that fails [`Self::check`].
    pub fn to_toml(&self) -> Result<String, ProfileError> {
        self.check().map_err(described)?;
        toml::to_string(&File::of(self)).map_err(described)
    }
}
