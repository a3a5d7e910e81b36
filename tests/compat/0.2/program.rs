//! Uses what 0.2 adds to the API, and reads its stored files. This file never changes.

use std::{error::Error, num::NonZeroUsize};

use tidegate::sim::scenario::Scenario;
use tidegate::sim::testkit::{self, Check, Outcome, Output, Outputs};
use tidegate::sim::{Allowance, Fault, FindingKind, Harmless, Liberties, LoadSpirv, Profile, When};
use tidegate::vk::CacheNotice;
use tidegate::{
    Access, Address, Backend, BufferDesc, Config, Constant, Context, Dispatch, ErrorKind, Feature,
    Format, ImageDesc, KernelDesc, Launch, Limits, MatrixShape, Policy, Sampler, ScalarType,
    SendBackend, Shared, Sim, Slot, Spirv, Stream, StreamDesc, Vulkan, include_spirv,
};

const MAIN: Stream = Stream::DEFAULT;

fn gather(backend: impl Backend) -> Outcome {
    let mut gpu = Context::new(backend, Limits::DESKTOP)?;
    assert!(gpu.info().features.has(Feature::DeviceAddresses));
    // SAFETY: a valid shader, which stays within what it is given below.
    let spirv = unsafe { Spirv::trusted(include_spirv!("gather.spv")) }?;
    let lengths = [(Slot::new(0, 1), 2)];
    let kernel = gpu.create_kernel(KernelDesc::new(spirv).array_lengths(&lengths))?;
    let lines = gpu.create_image(ImageDesc::new_1d(Format::R32Uint, 1).layers(2))?;
    let sampled = gpu.create_image(ImageDesc::new_2d(Format::R32Uint, [2, 1]))?;
    let (result, words) = (gpu.create_buffer(24)?, gpu.on(MAIN).upload(&[5u32, 6])?);
    let (five, six) =
        (Address::read(words.slice(..4)), Address::new(words.slice(4..), Access::Read));
    let six_at = gpu.address(words.slice(4..))?;

    let mut stream = gpu.on(MAIN);
    stream.write_image(lines, &[9u32, 3])?;
    stream.write_image(sampled, &[9u32, 4])?;
    let elements = [stream.upload(&[7u32])?, stream.upload(&[1u32])?];
    let texels = (stream.upload(&[9u8, 2, 9, 9])?, Format::Rgba8Uint);
    let sampled = (sampled, Sampler::NEAREST);
    let (push, declared) = ([0, 0, six_at as u32, (six_at >> 32) as u32, 1], [six]);
    let mut dispatch = Dispatch::new(kernel, [1; 3]);
    dispatch
        .bind(0, result)
        .bind_array(1, &elements)
        .bind(2, texels)
        .bind(3, lines)
        .bind(4, sampled);
    dispatch
        .push(&push)
        .push_address(0, five)
        .declare(Address::write(result))
        .declare_all(&declared);
    stream.dispatch(&dispatch)?;
    assert_eq!(stream.read_vec::<u32>(result)?, [1, 2, 3, 4, 5, 6]);

    let (texels, sampled) = (tidegate::Binding::from(texels), tidegate::Binding::from(sampled));
    let arguments = (result, &elements[..], texels, lines, sampled, six, five, 0u32);
    stream.launch(kernel, Launch::new([1; 3]).declared(&declared), arguments)?;
    assert_eq!(stream.read_vec::<u32>(result)?, [7, 2, 3, 4, 6, 5]);
    Ok(())
}

#[test]
fn addresses_arrays_texels_and_layers_reach_a_kernel() -> Outcome {
    gather(Sim::builder().profile(Profile::hostile()).threads(2).build()?)?;
    // SAFETY: `save_pipeline_cache` gave these bytes.
    let options = unsafe { Vulkan::options().pipeline_cache(include_bytes!("pipelines.cache")) };
    let vulkan = options.open()?;
    // Another driver or release may ignore it, but none may take it for a broken file.
    let notice = vulkan.pipeline_cache_notice();
    assert!(!matches!(notice, Some(CacheNotice::Foreign | CacheNotice::Damaged)), "{notice:?}");
    gather(vulkan)
}

#[test]
fn matrices_multiply_in_a_listed_shape() -> Outcome {
    const HALF_ONE: u16 = 0x3c00;
    let mut gpu = Context::new(Sim::seeded(1), Limits::DESKTOP)?;
    let shape = MatrixShape::new([16; 3], ScalarType::Float(16), ScalarType::Float(32));
    assert!(gpu.backend().matrix_shapes().contains(&shape));
    let ([m, n, k], lanes) = (shape.extent, gpu.info().subgroup_size);
    let constants = [(0, lanes), (1, m), (2, n), (3, k)].map(|(id, it)| Constant::new(id, it));
    // SAFETY: a valid shader, which reads each matrix and one number behind it.
    let spirv = unsafe { Spirv::trusted(include_spirv!("product.spv")) }?;
    let kernel = gpu.create_kernel(KernelDesc::new(spirv).constants(&constants))?;
    let mut stream = gpu.on(MAIN);
    let (ones, sums) = (stream.upload(&[HALF_ONE; 258])?, stream.upload(&[1f32; 257])?);
    stream.launch(kernel, [1; 3], (ones, ones, sums))?;
    assert_eq!(stream.read_vec::<f32>(sums)?[..256], [3.0 * 17.0; 256]);
    Ok(())
}

fn frames<B: SendBackend>(shared: &Shared<B>) -> Outcome {
    let mut gpu = shared.context();
    let slot = gpu.create_buffer(BufferDesc::upload(4))?;
    let result = gpu.create_buffer(BufferDesc::readback(4))?;
    gpu.map_write_unlocked(slot, |words: &mut [u32]| words[0] = 7)?;
    assert_eq!(gpu.map_read_unlocked(slot, |words: &[u32]| words[0])?, 7);
    let copied = gpu.on(MAIN).copy(slot, result)?;
    let gate = gpu.create_gate("next frame")?;
    gpu.on(MAIN).wait(gate.event())?;
    let late = gpu.on(MAIN).fill(result, 8)?;
    assert_eq!(gpu.cancel(copied, late)?, 1);
    gpu.open_gate(gate)?;
    assert_eq!(gpu.map_read_after(copied, result, |words: &[u32]| words[0])?, 7);
    assert_eq!(gpu.map_read_unlocked_after(copied, result, |words: &[u32]| words[0])?, 7);
    Ok(())
}

#[test]
fn frames_are_mapped_without_the_lock_and_cancelled() -> Outcome {
    let shared = Shared::new(Context::new(Sim::seeded(2), Limits::EMBEDDED)?);
    frames(&shared)?;
    assert_eq!(shared.callback_panics(), 0);
    Ok(())
}

#[test]
fn the_stored_profiles_and_scenario_are_read_as_written() -> Outcome {
    let stored = Profile::from_toml(include_str!("profile.toml"))?;
    let info = &stored.info;
    assert_eq!(info.features.iter().count(), 105);
    assert_eq!([info.max_extent_1d, info.max_layers], [5000, 300]);
    assert_eq!([info.max_buffer_texels, info.texel_alignment], [70_000, 32]);
    assert!(stored.liberties.starved_workgroups && stored.matrix_shapes[0].saturating);
    assert_eq!(stored.exact().liberties, Liberties::default());
    assert_eq!(Profile::from_vulkaninfo(include_str!("vulkaninfo.json"))?.name, "Pocket #2");
    assert_eq!(Profile::basic(), Profile::all()[..3]);
    let phones = [Profile::mali(), Profile::adreno(), Profile::raspberry_pi(), Profile::apple()];
    for profile in phones.into_iter().chain([Profile::intel(), Profile::amd(), Profile::nvidia()]) {
        assert_eq!(Profile::named(&profile.name), Some(profile));
    }

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compat/0.2/steps.toml");
    let report = Scenario::read(path)?.simulate();
    assert!(
        report.is_clean() && report.allowed.is_empty() && report.debug_lines.is_empty(),
        "{report}"
    );
    assert_eq!(report.compared_bytes, 32);
    Ok(())
}

#[test]
fn new_kinds_of_finding_keep_their_names() {
    let names: Vec<_> = FindingKind::ALL[23..32].iter().map(|kind| kind.name()).collect();
    let stored = "undefined-value unstable-result bad-address narrow-image-write ownership \
        overwritten unstruck-fault untaken-read growth";
    assert_eq!(names.join(" "), stored);
}

/// Runs one case of `debugging.glsl`.
fn debugging(sim: Sim, case: u32) -> Outcome {
    let mut gpu = Context::new(sim, Limits::EMBEDDED)?;
    // SAFETY: a valid shader, whose faults the simulator contains.
    let spirv = unsafe { Spirv::trusted(include_spirv!("debugging.spv")) }?;
    let kernel = gpu.create_kernel(KernelDesc::new(spirv).constants(&[Constant::new(0, case)]))?;
    let buffers = (gpu.on(MAIN).upload(&[0u32, 5])?, gpu.create_buffer(4)?);
    gpu.on(MAIN).launch(kernel, [1; 3], buffers)?;
    Ok(gpu.synchronize()?)
}

#[test]
fn a_probe_shows_printed_lines_undefined_values_and_what_was_allowed() -> Outcome {
    let race: Allowance = "same-value-race:found@debugging.comp:14".parse()?;
    assert!(Allowance::list(include_str!("allow.txt"))?.contains(&race));
    assert_eq!(Allowance::list("leak\nfire").unwrap_err().line(), Some(2));
    let run = |case| -> Result<_, Box<dyn Error>> {
        let sim = Sim::builder().allowance(race.clone()).echo_debug_lines(false).build()?;
        let probe = sim.probe();
        debugging(sim, case).map(|()| probe)
    };
    assert_eq!(run(0)?.debug_lines()[0].text, "data[1] is 5\n");
    assert_eq!(run(1)?.allowed()[&race], 1);

    let check = Check::new().seeds(0..1).profiles([Profile::discrete()]);
    let failure = check.try_run(|sim| debugging(sim, 1)).unwrap_err();
    let finding = &failure.findings()[0];
    let site = finding.kernel.as_ref().unwrap();
    assert_eq!((finding.harmless, site.lines[0].line), (Some(Harmless::SameValue), 14));
    assert!(race.covers(finding) && Allowance::of(finding).covers(finding));
    assert!(failure.timeline().unwrap().contains("traceEvents") && failure.repeats().is_none());
    Ok(())
}

fn subgroup_size(sim: Sim) -> Outputs {
    let mut gpu = Context::new(sim, Limits::EMBEDDED)?;
    let kernel = gpu.load_spirv(include_bytes!("lanes.spv"), "lanes")?;
    let buffers = (gpu.create_buffer(20)?, gpu.create_buffer(4)?);
    gpu.on(MAIN).launch(kernel, [1; 3], buffers)?;
    let done = gpu.on(MAIN).read_vec::<u8>(buffers.1)?;
    let lanes = Output::new("lanes", &[gpu.info().subgroup_size]);
    Ok(vec![Output::from_bytes("done", done, |_| ScalarType::Uint(32)), lanes])
}

#[test]
fn results_are_compared_between_profiles() {
    let check = || Check::new().seeds(0..1).tolerance(0.01).jobs(NonZeroUsize::MIN);
    let summary =
        check().profiles([Profile::minimum(), Profile::discrete()]).compare(subgroup_size);
    assert_eq!((&*summary.refusals[0].profile, &*summary.profiles[0]), ("minimum", "discrete"));
    let failure = check().try_compare(subgroup_size).unwrap_err();
    let difference = failure.findings()[0].difference.as_ref().unwrap();
    assert_eq!((failure.kind(), &*difference.output), (FindingKind::UnstableResult, "lanes"));
    let expecting = check().expect(Output::new("done", &[2u32]));
    assert_eq!(expecting.try_compare(subgroup_size).unwrap_err().kind(), FindingKind::WrongValue);
}

fn round_trip(sim: Sim) -> tidegate::Result<Vec<u32>> {
    let mut gpu = Context::new(sim, Limits::EMBEDDED)?;
    let data = gpu.on(MAIN).upload(&[7u32])?;
    gpu.on(MAIN).read_vec(data)
}

#[test]
fn a_check_gives_warnings_and_peak_use_and_loses_devices() {
    let unstruck = Sim::builder().inject(Fault::FailedCompile, When::Nth(9));
    let check = || Check::new().seeds(0..1).simulator(unstruck.clone());
    let program = |sim| Ok(round_trip(sim).map(drop)?);
    let summary = check().run(program);
    assert_eq!(summary.warnings[0].kind, FindingKind::UnstruckFault);
    assert_eq!(summary.peak_use.unwrap().buffers, 1);
    assert!(check().deny(FindingKind::UnstruckFault).try_run(program).is_err());
    assert!(check().deny_warnings().try_run(program).is_err());

    testkit::sweep_device_loss(|sim| {
        let probe = sim.probe();
        let values = match round_trip(sim) {
            Err(error) if error.kind() == ErrorKind::DeviceLost => round_trip(probe.replacement()),
            values => values,
        };
        assert_eq!(values?, [7]);
        Ok(())
    });
}

#[cfg(feature = "threads")]
#[test]
fn the_seed_schedules_threads_and_tasks() {
    use testkit::sync::{Mutex, mpsc};
    use testkit::time::{Duration, Instant};
    use testkit::{future, thread};

    // A thread fills a buffer. The main one comes after it by a message, or only by being later.
    let program = |sim, receives: bool| -> Outcome {
        let config = Config::new(Limits::EMBEDDED).policy(Policy::Explicit);
        let shared = Shared::new(Context::new(sim, config)?);
        let mut gpu = shared.context();
        let (word, side) = (gpu.create_buffer(4)?, gpu.create_stream(StreamDesc::new())?);
        gpu.label_stream(side, "side")?;
        let ((sender, receiver), start) = (mpsc::channel(), Instant::now());
        thread::scope(|scope| -> Outcome {
            scope.spawn(|| {
                let mut gpu = shared.context();
                sender.send(gpu.on(side).fill(word, 1).and_then(|_| gpu.on(side).synchronize()))
            });
            thread::sleep(Duration::from_secs(60));
            if receives {
                receiver.recv()??;
            }
            assert_eq!(gpu.on(MAIN).read_vec::<u32>(word)?, [1]);
            Ok(())
        })?;
        let waited = Mutex::new(start.elapsed());
        let task = future::spawn(future::sleep(Duration::from_secs(60)));
        assert!(future::block_on(future::timeout(Duration::from_secs(1), task)).is_err());
        assert!(*waited.lock().unwrap() >= Duration::from_secs(60));
        Ok(())
    };
    let check = Check::new().seeds(0..3).max_steps(10_000).max_delay(Duration::from_millis(1));
    assert_eq!(check.run_threads(|sim| program(sim, true)).runs, 9);
    let failure = check.try_run_threads(|sim| program(sim, false)).unwrap_err();
    assert_eq!(failure.kind(), FindingKind::MissingDependency);
    testkit::check_threads(|_| Ok(thread::spawn(thread::yield_now).join().map_err(|_| "panic")?));
}

#[test]
fn a_tool_reads_faults_and_seeds_and_writes_findings() -> Outcome {
    let loss: tidegate::sim::Injection = "device-loss@0".parse()?;
    let lost = round_trip(loss.plan(Sim::builder()).build()?).unwrap_err();
    assert_eq!((lost.kind(), testkit::parse_seeds("3..5")?), (ErrorKind::DeviceLost, 3..5));
    assert_eq!(testkit::shell_word("a b"), "'a b'");
    let half = testkit::scalar::from_le_bytes(ScalarType::Float(16), &[0, 0x38]);
    assert_eq!((testkit::scalar::float(half), &*testkit::scalar::show(half)), (Some(0.5), "0.5"));

    let check = Check::new().seeds(0..1).profiles([Profile::discrete()]);
    let failure = check.try_run(|sim| debugging(sim, 2)).unwrap_err();
    let finding = &failure.findings()[0];
    assert_eq!(finding.to_json()["kind"], "data-race");
    assert!(finding.details().to_string().contains("found = at;"));
    Ok(())
}
