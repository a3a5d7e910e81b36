//! Tests the pipeline on many schedules, with faults, and with random sequences of its operations.

use crate::pipeline::{Capture, Display, SLOTS, pipeline};
use crate::{exposed, film, raw};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tidegate::Sim;
use tidegate::sim::testkit::sync::{Arc, Mutex, mpsc};
use tidegate::sim::testkit::{Check, Outcome, Search, thread, time::Duration};
use tidegate::sim::{Probe, Profile};

type Halves = (Capture<Sim>, Display<Sim>);

/// The pipeline, and the probe of whichever device it opened last.
fn open(sim: Sim) -> tidegate::Result<(Halves, Arc<Mutex<Probe>>)> {
    let latest = Arc::new(Mutex::new(sim.probe()));
    let for_reopen = latest.clone();
    let reopen = move || {
        let mut latest = for_reopen.lock().unwrap();
        let sim = latest.replacement();
        *latest = sim.probe();
        Ok(sim)
    };
    Ok((pipeline(sim, reopen)?, latest))
}

fn five_frames(sim: Sim) -> Outcome {
    film(open(sim)?.0, 5, |_| ())?;
    Ok(())
}

#[test]
fn frames_are_right_and_in_order_on_any_schedule() {
    let mut cancels = [0; 2];
    let summary = Check::new().deny_warnings().run_threads(|sim| {
        cancels[film(open(sim)?.0, 5, |_| ())?] += 1;
        Ok(())
    });
    println!("{cancels:?} runs cancelled too late and in time; peak use {:?}", summary.peak_use);
    assert!(cancels[1] > 0);
    assert_eq!(summary.peak_use.map(|peak| peak.buffers), Some(3 * SLOTS as u32));
}

#[test]
fn it_recovers_from_a_loss_at_any_submit() {
    Check::new().search(Search::DeviceLoss).deny_warnings().run_threads(five_frames);
}

#[test]
fn any_other_fault_ends_both_threads_with_its_error() {
    Check::new().search(Search::Faults).profiles([Profile::phone()]).run_threads(five_frames);
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Capture,
    /// Lets the display's thread take one more frame, without waiting for it.
    Show,
    /// Cancels the frame that is this far from the latest.
    Cancel(usize),
    LoseDevice,
    Pause(Duration),
}

fn operations() -> impl Strategy<Value = Vec<Operation>> {
    let operation = prop_oneof![
        5 => Just(Operation::Capture),
        3 => Just(Operation::Show),
        2 => (0..=SLOTS).prop_map(Operation::Cancel),
        1 => Just(Operation::LoseDevice),
        1 => (0..2000u64).prop_map(|us| Operation::Pause(Duration::from_micros(us))),
    ];
    prop::collection::vec(operation, 1..24)
}

/// What the pipeline must do, whatever the schedule.
#[derive(Default)]
struct Model {
    /// Each frame's pixels, or `None` once it is cancelled.
    pictures: Vec<Option<Vec<f32>>>,
    shown: usize,
    losses: usize,
}

fn follow_model(sim: Sim, operations: &[Operation]) -> Outcome {
    let ((mut capture, display), latest) = open(sim)?;
    let (show, requests) = mpsc::channel();
    let screen = thread::spawn(move || {
        // Once the requests end, the display takes the remaining frames.
        let turns = requests.into_iter().chain(std::iter::repeat(()));
        turns.zip(display).map(|((), picture)| picture).collect::<tidegate::Result<Vec<_>>>()
    });
    let (mut model, mut frames) = (Model::default(), Vec::new());
    for &operation in operations {
        let next = model.pictures.len();
        match operation {
            Operation::Capture => {
                let frame = capture.capture(raw(next), Duration::from_secs(5))?;
                assert_eq!(frame.is_some(), next - model.shown < SLOTS, "back-pressure");
                model.pictures.extend(frame.is_some().then(|| Some(exposed(next))));
                frames.extend(frame);
            }
            Operation::Show if model.shown < next => show.send(()).map(|()| model.shown += 1)?,
            Operation::Cancel(back) if back < next => {
                let number = next - 1 - back;
                if frames[number].cancel() {
                    model.pictures[number] = None;
                } else {
                    assert!(number < model.shown || model.losses > 0, "it was not yet submitted");
                }
            }
            // The pipeline gives up on a frame that loses more devices.
            Operation::LoseDevice if model.losses < 3 => {
                latest.lock().unwrap().lose_device();
                model.losses += 1;
            }
            Operation::Pause(duration) => thread::sleep(duration),
            _ => {}
        }
    }
    drop((show, capture));
    assert_eq!(screen.join().expect("the screen does not panic")?, model.pictures);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_operations_follow_the_model(operations in operations(), seed in any::<u32>(), profile in 0..3usize) {
        let check = Check::new().seeds(seed.into()..u64::from(seed) + 1);
        let check = check.profiles([Profile::basic().remove(profile)]).deny_warnings();
        check.try_run_threads(|sim| follow_model(sim, &operations))?;
    }
}
