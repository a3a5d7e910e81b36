//! A program that ends with commands which never ran has checked nothing of them, and one whose
//! callback panicked has not passed.

use crate::open;
use tidegate::sim::testkit::{Check, Outcome};
use tidegate::sim::{Fault, FindingKind, When};
use tidegate::{BufferDesc, Context, Dispatch, NativeKernel, Shared, Sim, Stream, StreamDesc};

fn check() -> Check {
    Check::new().seeds(0..2)
}

fn fill_twice(gpu: &mut Context<Sim>) -> Outcome {
    let x = gpu.create_buffer(BufferDesc::device(4))?;
    gpu.on(Stream::DEFAULT).fill(x, 1)?;
    gpu.on(Stream::DEFAULT).fill(x, 2)?;
    Ok(())
}

#[test]
fn commands_that_were_never_submitted_fail_the_run_unless_that_is_allowed() {
    let program = |sim| fill_twice(&mut open(sim)?);
    let failure = check().try_run(program).unwrap_err();
    assert_eq!(failure.kind(), FindingKind::NeverRan);
    let report = failure.to_string();
    assert!(
        report.contains("2 commands never ran") && report.contains("`synchronize`"),
        "{report}"
    );
    check().simulator(Sim::builder().allow(FindingKind::NeverRan)).run(program);
}

#[test]
fn commands_that_were_flushed_run_when_the_context_is_dropped() {
    check().run(|sim| {
        let mut gpu = open(sim)?;
        fill_twice(&mut gpu)?;
        gpu.flush()?;
        gpu.create_buffer(BufferDesc::device(4))?;
        gpu.on(Stream::DEFAULT).record()?;
        Ok(())
    });
}

#[test]
fn commands_behind_a_failed_gate_are_excused_but_not_those_behind_a_closed_one() {
    let program = |sim, fails| {
        let mut gpu = open(sim)?;
        let (gate, other) = (gpu.create_gate("input")?, gpu.create_stream(StreamDesc::new())?);
        if fails {
            gpu.fail_gate(gate, 1)?;
        }
        let passed = gpu.on(other).wait(gate)?;
        gpu.on(Stream::DEFAULT).wait(passed)?;
        fill_twice(&mut gpu)
    };
    check().run(|sim| program(sim, true));
    assert_eq!(
        check().try_run(|sim| program(sim, false)).unwrap_err().kind(),
        FindingKind::NeverRan
    );
}

#[test]
fn an_error_or_a_fault_excuses_the_commands_that_are_left() {
    let failure = check().try_run(|sim| fill_twice(&mut open(sim)?).and(Err("gave up".into())));
    assert_eq!(failure.unwrap_err().kind(), FindingKind::Error);
    check().simulator(Sim::builder().inject(Fault::FailedSubmit, When::OneIn(1))).run(|sim| {
        let mut gpu = open(sim)?;
        fill_twice(&mut gpu)?;
        assert!(gpu.flush().is_err());
        Ok(())
    });
}

#[test]
fn a_failed_assertion_in_any_callback_fails_the_check_unless_that_is_allowed() {
    for way in 0..3 {
        let program = |sim| {
            let shared = Shared::new(open(sim)?);
            shared.set_handler(|_, _| panic!("the frame is wrong"));
            let mut gpu = shared.context();
            match way {
                0 => {
                    gpu.on(Stream::DEFAULT).notify_with(move |_, _| panic!("frame {way} is wrong"))
                }
                1 => gpu.on(Stream::DEFAULT).host_step_with("step", |_, _| panic!("it is wrong")),
                _ => gpu.on(Stream::DEFAULT).notify(0),
            }?;
            _ = gpu.synchronize();
            Ok(())
        };
        let failure = check().try_run(program).unwrap_err();
        assert_eq!(failure.kind(), FindingKind::Panic);
        assert!(failure.to_string().contains("is wrong"), "{failure}");
        check().simulator(Sim::builder().allow(FindingKind::Panic)).run(program);
    }
}

#[test]
fn a_panic_in_a_native_kernel_fails_the_run_wherever_the_kernel_runs() {
    let endings: [fn(Context<Sim>); 4] = [
        |mut gpu| _ = gpu.synchronize(),
        drop,
        |_gpu| std::panic::resume_unwind(Box::new("the program's own")),
        |mut gpu| _ = std::thread::spawn(move || gpu.synchronize()).join(),
    ];
    for ending in endings {
        let fail = || std::panic::resume_unwind(Box::new("the sum is wrong"));
        let simulator = Sim::builder().kernel("sum", move |_| fail());
        let outcome = check().simulator(simulator).try_run(|sim| {
            let mut gpu = open(sim)?;
            let kernel = gpu.create_native_kernel(NativeKernel::new("sum", &[]))?;
            for _ in 0..2 {
                gpu.on(Stream::DEFAULT).dispatch(&Dispatch::new(kernel, [1; 3]))?;
            }
            gpu.flush()?;
            ending(gpu);
            Ok(())
        });
        let failure = outcome.unwrap_err();
        assert_eq!(failure.kind(), FindingKind::Panic);
        assert!(failure.to_string().contains("`sum` panicked: the sum is wrong"), "{failure}");
    }
}
