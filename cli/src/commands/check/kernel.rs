//! `tidegate check KERNEL`: the test kit's comparison of one dispatch over profiles and seeds.

use super::types::Types;
use super::{Args, seeds_text};
use crate::commands::run::job::{self, Finished, Job};
use crate::commands::run::{images, outputs};
use crate::data::Data;
use crate::kernel::KernelFile;
use crate::limit::Limit;
use crate::report::{About, Failure, Report, Result, bad_input, note};
use crate::slot::Place;
use crate::{findings, progress, slot, target, value};
use half::f16;
use serde_json::{Value, json};
use std::sync::{Arc, OnceLock, atomic::Ordering::Relaxed};
use tidegate::sim::testkit::{self, Check, Output, Search, Summary};
use tidegate::sim::{Probe, Profile};
use tidegate::{Access, Numeric, ScalarType, Sim};

/// Buffers may hold each other's addresses in a ring.
const MAX_POINTER_DEPTH: u32 = 16;

pub fn execute(args: &Args) -> Result<Report> {
    let (launch, trace) = (&args.launch, args.trace.as_deref());
    if args.save.is_some() || args.schedule.is_some() {
        return Err(bad_input("--save and --schedule are for scenarios, and this is a kernel"));
    }
    launch.check(&args.file, args.device.as_deref(), &args.checks, trace)?;
    slot::check_once(&args.expect, "has --expect twice")?;
    args.expect.iter().try_for_each(|(slot, _)| launch.check_bound(*slot, "compare"))?;
    let profile = args.device.as_deref().map(|device| target::profile(Some(device))).transpose()?;
    let kernel = KernelFile::load(&args.file, args.checks.no_checks)?;
    // Each profile applies its own limits later, by refusing. No built-in one has larger than these.
    let roomiest = profile.clone().unwrap_or_else(Profile::amd).info;
    let mut job = Job::new((&args.file, kernel), launch, &roomiest)?;
    job.wanted = compared(args, &job);
    let reader = Reader { args, job: &job, types: Types::of(job.kernel.module()?).into() };

    let profiles = if profile.is_some() { 1 } else { Profile::all().len() as u64 };
    let check = reader.check(profile)?;
    let first: OnceLock<(Finished, Probe)> = OnceLock::new();
    let result = progress::show("runs", Some(args.seed_count().saturating_mul(profiles)), |done| {
        check.try_compare(|sim| {
            let probe = sim.probe();
            let is_traced = trace.is_some() && first.get().is_none();
            let finished = job.launch(sim.into(), Some(&probe), is_traced);
            done.fetch_add(1, Relaxed);
            let finished = finished?;
            let outputs = finished.read.iter().map(|(&slot, bytes)| {
                reader.output(slot, with_tokens(bytes.clone(), &finished.addresses), None)
            });
            let outputs = outputs.collect();
            // The first run is made alone, so this is always the same one.
            first.get_or_init(|| (finished, probe));
            Ok(outputs)
        })
    });

    let (mut report, summary) = match (&result, first.get()) {
        (Ok(summary), Some((finished, probe))) => {
            let mut report = findings::report(&[]);
            outputs::deliver(launch, trace, &job, finished, &mut report)?;
            findings::add_debug_lines(&mut report, &probe.debug_lines());
            let (runs, profiles) = (summary.runs, summary.profiles.join(", "));
            let seeds = seeds_text(args.first_seed(), args.seed_count());
            report.text += &format!("no findings in {runs} runs: {seeds} on {profiles}\n");
            (report, summary)
        }
        (Err(failure), _) => (explain(args, failure)?, failure.summary()),
        (Ok(_), None) => return Err(bad_input("no run was made")),
    };
    add_summary(&mut report, summary);
    Ok(report)
}

/// The slots that a flag names. Without one, all that the kernel may write.
fn compared(args: &Args, job: &Job) -> Vec<Place> {
    let named: Vec<_> = args.launch.wanted().chain(args.expect.iter().map(|it| it.0)).collect();
    let written = job.kernel.reflection.reached_bindings().filter(|it| it.access != Access::Read);
    let written: Vec<_> = written.map(|layout| layout.slot).collect();
    let is_written = |place: &Place| {
        job.addressed.contains(place)
            || matches!(place, Place::Binding(slot, _) if written.contains(slot))
    };
    if named.is_empty() { job.inputs.keys().copied().filter(is_written).collect() } else { named }
}

/// Gives the bytes of a binding their types.
struct Reader<'a> {
    args: &'a Args,
    job: &'a Job,
    types: Arc<Types>,
}

impl Reader<'_> {
    fn check(&self, profile: Option<Profile>) -> Result<Check> {
        let args = self.args;
        // A range cannot hold the last seed of all.
        let (mut check, settings) = match (args.seed, args.checks.apply(Sim::builder())?) {
            (Some(seed), settings) => (Check::new(), settings.seed(seed)),
            (None, settings) => (Check::new().seeds(args.seed_range()), settings),
        };
        check = check.simulator(settings).search(Search::Random).ignore_environment();
        check = profile.into_iter().fold(check, |check, profile| check.profiles([profile]));
        check = args.jobs.into_iter().fold(check, Check::jobs);
        check = args.tolerance.into_iter().fold(check, Check::tolerance);
        for (slot, argument) in &args.expect {
            let expected = self.expected(*slot, argument);
            check = check.expect(expected.about(format_args!("--expect {slot}"))?);
        }
        Ok(check)
    }

    fn expected(&self, slot: Place, argument: &str) -> Result<Output> {
        let size = self.job.inputs[&slot].data.bytes.len();
        let Data { mut bytes, shape, addresses } =
            Data::load(argument, Limit("the binding's size", size as u64))?;
        if bytes.len() != size {
            let given = bytes.len();
            return Err(bad_input(format_args!("the binding has {size} bytes, not {given}")));
        }
        for (offset, place) in addresses {
            let index = self.job.addressed.iter().position(|given| *given == place);
            let unknown =
                || bad_input(format_args!("the kernel gets no address of {}", place.label()));
            bytes[offset..offset + 8].copy_from_slice(&token(index.ok_or_else(unknown)?));
        }
        Ok(self.output(slot, bytes, shape.map(|shape| shape.scalar_type())))
    }

    /// The kernel's type for a binding, or for what the first pointer to a named buffer points to.
    fn type_of(&self, place: Place, depth: u32) -> Option<u32> {
        if let Place::Binding(slot, _) = place {
            return self.types.of_binding(slot);
        }
        let held_at = |data: &Data| data.addresses.iter().find(|it| it.1 == place).map(|it| it.0);
        let (holder, offset) = match held_at(&self.job.push) {
            Some(offset) => (self.types.of_push(), offset),
            None => {
                let mut others = self.job.inputs.iter().filter(|(other, _)| **other != place);
                let (&other, offset) =
                    others.find_map(|(other, it)| Some((other, held_at(&it.data)?)))?;
                (self.type_of(other, depth.checked_sub(1)?), offset)
            }
        };
        self.types.behind(holder?, offset as u64)
    }

    /// The types are `given`, else those that are printed, else those that the kernel declares.
    fn output(&self, slot: Place, bytes: Vec<u8>, given: Option<ScalarType>) -> Output {
        let (name, input) = (slot.label(), &self.job.inputs[&slot]);
        if let Some(format) = input.image.map(|desc| desc.format()) {
            let ty = images::channel_type(format);
            return match (format.numeric(), ty) {
                (Numeric::Float, ScalarType::Uint(_) | ScalarType::Sint(_)) => {
                    Output::from_bytes(&name, as_halves(ty, &bytes), |_| ScalarType::Float(16))
                }
                _ => Output::from_bytes(&name, bytes, move |_| ty),
            };
        }
        let (given, types) = (given.or(self.args.launch.printed_type(slot)), self.types.clone());
        let bound = input.data.shape.as_ref().map(|shape| shape.scalar_type());
        let root = self.type_of(slot, MAX_POINTER_DEPTH);
        Output::from_bytes(&name, bytes, move |offset| {
            given.or_else(|| types.at(root?, offset)).or(bound).unwrap_or(ScalarType::Uint(8))
        })
    }
}

/// What stands for the address of a buffer in a comparison, since each device has its own.
fn token(index: usize) -> [u8; 8] {
    (0xadd0 << 48 | index as u64).to_le_bytes()
}

fn with_tokens(mut bytes: Vec<u8>, addresses: &[u64]) -> Vec<u8> {
    for (index, address) in addresses.iter().enumerate().filter(|(_, address)| **address != 0) {
        for at in (0..bytes.len().saturating_sub(7)).step_by(4) {
            if bytes[at..at + 8] == address.to_le_bytes() {
                bytes[at..at + 8].copy_from_slice(&token(index));
            }
        }
    }
    bytes
}

/// Normalized channels are floats to a kernel, and a device may round them either way.
fn as_halves(ty: ScalarType, bytes: &[u8]) -> Vec<u8> {
    let magnitude_bits = 8 * ty.bytes() - u32::from(matches!(ty, ScalarType::Sint(_)));
    let one = ((1u64 << magnitude_bits) - 1) as f64;
    let half = |channel| f16::from_f64(value::to_f64(channel) / one).to_le_bytes();
    value::decode(ty, bytes).flat_map(half).collect()
}

/// The report of a run with findings. Any other failure is the input's or the device's.
fn explain(args: &Args, failure: &testkit::Failure) -> Result<Report> {
    let Some(finding) = failure.findings().first() else { return Err(without_finding(failure)) };
    let mut report = findings::report(failure.findings());
    findings::add_debug_lines(&mut report, failure.debug_lines());
    let replay = args.replay("run", &finding.profile, finding.seed);
    report.text += &format!("to repeat this run: {replay}\n");
    report.json["replay"] = replay.into();
    let other = finding.difference.as_ref().and_then(|difference| difference.other_run.as_ref());
    if let Some(other) = other.map(|(seed, profile)| args.replay("run", profile, *seed)) {
        report.text += &format!("and the other: {other}\n");
        report.json["other_replay"] = other.into();
    }
    Ok(report)
}

fn without_finding(failure: &testkit::Failure) -> Failure {
    match (failure.error(), failure.replay()) {
        (Some(error), Some(run)) => job::failure(error, format_args!("{error} ({run})"), true),
        _ => bad_input(failure),
    }
}

fn add_summary(report: &mut Report, summary: &Summary) {
    for refusal in &summary.refusals {
        let (profile, reason) = (&refusal.profile, &refusal.reason);
        let some = summary.profiles.contains(profile);
        let seed = if some { format!(" with seed {}", refusal.seed) } else { String::new() };
        note(format_args!("not checked on {profile}{seed}, which refuses it: {reason}"));
    }
    let refusals = summary.refusals.iter();
    let refusals =
        refusals.map(|it| json!({ "profile": it.profile, "seed": it.seed, "reason": it.reason }));
    report.json["refused"] = refusals.collect::<Value>();
    report.json["runs"] = summary.runs.into();
    report.json["profiles"] = summary.profiles.clone().into();
    findings::add_allowed(report, &summary.allowed);
}
