//! Holds everything in a scenario except its steps, and turns that into the settings of a context
//! and a simulator.

use alloc::{collections::BTreeMap, format, string::String, sync::Arc, vec::Vec};
use core::time::Duration;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;
use tidegate_core::{Budget, Config, Limits, Policy, Reserve, StreamDesc};

use super::step::{Name, Op, Step, table};
use crate::{Profile, Schedule, Sim, SimBuilder};

table! {
    Settings {
        version: u32;
        ordering: Ordering, model: bool, simulator: Simulator, limits: LimitSpec, config: ConfigSpec,
        streams: BTreeMap<Name, StreamSpec>, buffers: BTreeMap<Name, u64>,
        kernels: BTreeMap<Name, KernelFile>
    }
    /// The run that a failure was found in.
    Simulator { ; seed: u64, profile: Option<Name>, schedule: Option<Name> }
    StreamSpec { ; priority: i32, blocking: bool, budget: Option<u32> }
    KernelFile { file: Name; entry: Option<Name>, constants: Vec<ConstantSpec> }
    ConstantSpec { id: u32; u32: Option<u32>, i32: Option<i32>, f32: Option<f32>, bool: Option<bool> }
    ConfigSpec {
        ; budget: Option<u32>, busy_timeout_ns: Option<u64>, transfer_queue_bytes: Option<u64>,
        reorder: Option<bool>, reserve_bytes: Option<u64>
    }
}

/// The bytes of each kernel file, by the kernel's name.
pub(super) type Modules = BTreeMap<Name, Arc<[u8]>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Ordering {
    #[default]
    Order,
    Explicit,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Preset {
    Embedded,
    Mobile,
    Desktop,
}

macro_rules! limit_spec {
    ($($name:ident: $ty:ty),*) => {
        table! { LimitSpec { ; preset: Option<Preset>, $($name: Option<$ty>),* } }

        impl LimitSpec {
            /// For each limit, what gives it back its preset value.
            pub const RESETS: &[fn(&mut Self)] = &[$(|spec| spec.$name = None),*];

            fn over(&self, mut limits: Limits) -> Limits {
                $(limits.$name = self.$name.unwrap_or(limits.$name);)*
                limits
            }
        }
    };
}

limit_spec! {
    buffers: u32, streams: u32, kernels: u32, variants: u32, commands: u32, bindings: u32,
    push_bytes: u32, constants: u32, gates: u32, callbacks: u32, failures: u32, timings: u32,
    lists: u32, list_commands: u32, list_batches: u32, batch_commands: u32, batch_bindings: u32,
    batches_in_flight: u32, queues: u32, blocks: u32, block_bytes: u64, staging_bytes: u64,
    staging_pieces: u32
}

impl LimitSpec {
    pub fn limits(&self) -> Limits {
        let mut roomy = Limits::DESKTOP;
        // Small blocks keep a run of a few buffers cheap.
        roomy.block_bytes = 1 << 20;
        self.over(match self.preset {
            None => roomy,
            Some(Preset::Embedded) => Limits::EMBEDDED,
            Some(Preset::Mobile) => Limits::MOBILE,
            Some(Preset::Desktop) => Limits::DESKTOP,
        })
    }
}

fn budget(commands: u32) -> Budget {
    Budget::new(commands, Duration::from_millis(1))
}

impl StreamSpec {
    /// The operation that creates such a stream.
    pub fn creation(&self, stream: Name) -> Op {
        let Self { priority, blocking, budget } = *self;
        Op::CreateStream { stream, priority, blocking, budget }
    }

    pub fn desc(&self) -> StreamDesc {
        let desc = StreamDesc::new().priority(self.priority).blocking(self.blocking);
        self.budget.map_or(desc, |commands| desc.budget(budget(commands)))
    }
}

impl Settings {
    pub fn config(&self) -> Config {
        let (spec, mut config) = (&self.config, Config::new(self.limits.limits()));
        if self.ordering == Ordering::Explicit {
            config = config.policy(Policy::Explicit);
        }
        if let Some(commands) = spec.budget {
            config = config.budget(budget(commands));
        }
        if let Some(ns) = spec.busy_timeout_ns {
            config = config.busy_timeout(Duration::from_nanos(ns));
        }
        if let Some(bytes) = spec.transfer_queue_bytes {
            config = config.transfer_queue_bytes(bytes);
        }
        if let Some(bytes) = spec.reserve_bytes {
            let mut reserve = Reserve::new(bytes, bytes, bytes);
            reserve.image_bytes = bytes;
            config = config.reserve(reserve);
        }
        config.reorder(spec.reorder.unwrap_or(true))
    }

    /// The steps that make the declared streams and buffers.
    pub fn opening(&self) -> Vec<Step> {
        let streams = self.streams.iter().map(|(name, spec)| spec.creation(name.clone()));
        let buffers = self.buffers.iter().map(|(name, &len)| Op::Allocate {
            buffer: name.clone(),
            len,
            memory: Default::default(),
            uninitialized: false,
        });
        streams.chain(buffers).map(Step::from).collect()
    }
}

impl Simulator {
    pub fn builder(&self) -> Result<SimBuilder, String> {
        // Making a profile takes as long as several steps do.
        static BUILT_IN: LazyLock<Vec<SimBuilder>> = LazyLock::new(|| {
            Profile::all().into_iter().map(|profile| Sim::builder().profile(profile)).collect()
        });
        let name = self.profile.as_deref().unwrap_or("discrete");
        let unknown = || {
            let known: Vec<_> = BUILT_IN.iter().map(|it| &*it.profile.name).collect();
            format!("unknown profile {name:?}, expected one of {}", known.join(", "))
        };
        let builder = BUILT_IN.iter().find(|it| it.profile.name == name).ok_or_else(unknown)?;
        let builder = builder.clone().seed(self.seed);
        let schedule = self.schedule.as_ref().map(|text| text.parse::<Schedule>()).transpose();
        Ok(builder.schedule(schedule.map_err(|error| format!("{error}"))?.unwrap_or_default()))
    }
}
