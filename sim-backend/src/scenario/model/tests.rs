//! The model excuses no more than the program has earned. Each record is made up, since a correct
//! context gives none of them.

use super::*;
use crate::Profile;
use crate::scenario::Scenario;
use tidegate_core::backend::Origin;

/// The kinds of fault that stand when `change` is made to a run in which every step succeeded and
/// enqueued one call. The step at index `i` of the program has sequence number `i + 100`.
fn faults(
    program: &str,
    mut findings: Vec<Finding>,
    change: impl Fn(&mut [Outcome]),
) -> Vec<FindingKind> {
    let scenario =
        Scenario::from_toml(&format!("version = 1\nmodel = true\n{program}"), ".").unwrap();
    let opening = scenario.settings.opening();
    let steps: Vec<_> = opening.iter().chain(&scenario.steps).collect();
    let succeeded = |position| Outcome {
        result: Some(Ok(())),
        heard: Some((position + 100 - opening.len()) as u64),
        ..Outcome::default()
    };
    let mut outcomes: Vec<_> = (0..steps.len()).map(succeeded).collect();
    change(&mut outcomes[opening.len()..]);
    let record = Record {
        settings: &scenario.settings,
        info: &Profile::discrete().info,
        formats: &[],
        kernel_form: Feature::Spirv,
        own: opening.len()..steps.len(),
        steps,
        outcomes: &outcomes,
    };
    let mut report = Report::default();
    judge(&record, &mut findings, &mut report);
    findings.iter().map(|it| it.kind).chain(report.problems.iter().map(|it| it.kind)).collect()
}

#[test]
fn one_race_excuses_no_hazard_between_other_steps() {
    let program = r#"ordering = "explicit"
        streams = { a = {}, b = {} }
        buffers = { x = 4, y = 4 }
        steps = [
          { on = "a", do = "fill", buffer = "x", value = 1 },
          { on = "b", do = "fill", buffer = "x", value = 2 },
          { on = "b", do = "fill", buffer = "x", value = 3 },
          { on = "b", do = "fill", buffer = "y", value = 4 },
        ]"#;
    for (steps, stands) in [([0, 1], false), ([0, 2], false), ([1, 2], true), ([0, 3], true)] {
        let sites = steps.map(|step| Origin::new(step + 100, "fill"));
        let hazard = sites.into_iter().fold(Finding::new(FindingKind::Hazard, ""), Finding::at);
        assert_eq!(
            faults(program, [hazard].into(), |_| {}).len(),
            usize::from(stands),
            "{steps:?}"
        );
    }
}

#[test]
fn a_dispatch_that_the_device_can_run_is_not_unsupported() {
    let program = r#"buffers = { x = 4 }
        steps = [{ do = "dispatch", kernel = "add", bind = [{ buffer = "x" }] }]"#;
    let refusal = Some(Err(Error::new(ErrorKind::Unsupported, "")));
    assert_eq!(faults(program, Vec::new(), |_| {}), []);
    assert_eq!(
        faults(program, Vec::new(), |it| it[0].result = refusal),
        [FindingKind::WrongOutcome]
    );
}

#[test]
fn a_failed_write_may_have_happened_only_in_part_and_only_if_it_enqueued_something() {
    let program = r#"buffers = { x = 2 }
        steps = [
          { do = "fault", kind = "out-of-device-memory" },
          { do = "write", buffer = "x", u8 = [7, 7] },
          { do = "read", buffer = "x" },
        ]"#;
    for (enqueued, read, is_wrong) in
        [(true, [7, 0], false), (true, [7, 7], true), (false, [0, 0], false), (false, [7, 0], true)]
    {
        let found = faults(program, Vec::new(), |steps| {
            steps[1].result = Some(Err(Error::new(ErrorKind::OutOfMemory, "").with_code(-2)));
            (steps[1].heard, steps[2].data) = (steps[usize::from(enqueued)].heard, read.into());
        });
        assert_eq!(found, Vec::from_iter(is_wrong.then_some(FindingKind::WrongValue)));
    }
}
