//! The `log` feature: calls are logged with their labels and places.

use libtest_mimic::Trial;
use std::cell::RefCell;
use tidegate::{Context, Limits, NativeKernel, Result, Stream, Transfer};
use tidegate_conformance::Null;

pub fn trials() -> Vec<Trial> {
    let trials = crate::trials![calls_are_logged_with_their_label_and_place,];
    trials.into_iter().map(|trial| trial.with_ignored_flag(!cfg!(feature = "log"))).collect()
}

// Other tests run at the same time, so only a thread that asks for lines gets any.
thread_local!(static LINES: RefCell<Option<Vec<String>>> = const { RefCell::new(None) });

struct Collector;

impl log::Log for Collector {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target() == "tidegate" && LINES.with_borrow(Option::is_some)
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            LINES.with_borrow_mut(|lines| {
                lines.get_or_insert_default().push(record.args().to_string())
            });
        }
    }

    fn flush(&self) {}
}

fn calls_are_logged_with_their_label_and_place() -> Result<()> {
    log::set_logger(&Collector).expect("no other logger");
    log::set_max_level(log::LevelFilter::Trace);
    LINES.set(Some(Vec::new()));
    let mut gpu = Context::new(Null::desktop(), Limits::EMBEDDED)?;
    let buffer = gpu.create_buffer(4)?;
    gpu.on(Stream::DEFAULT).transfer(Transfer::fill(buffer, 0).label("clear the sums"))?;
    gpu.free(buffer)?;
    gpu.create_native_kernel(NativeKernel::new("idle", &[]))?;
    gpu.create_list("empty", |_| Ok(()))?;
    gpu.flush()?;
    assert!(gpu.on(Stream::DEFAULT).fill(buffer, 0).is_err());
    let log = LINES.take().unwrap_or_default().join("\n");
    let texts = [
        "Allocated",
        "logging.rs",
        "clear the sums",
        "logging.rs",
        "Freed",
        "idle",
        "empty",
        "Submitted",
        "Refused",
    ];
    let rest = texts.iter().try_fold(&*log, |rest, text| Some(rest.split_once(text)?.1));
    assert!(rest.is_some(), "{log}");
    Ok(())
}
