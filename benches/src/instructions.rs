//! Counts the instructions of single calls with callgrind, on a backend that does nothing: with
//! every table full, with tables ten times as large, and with those after a long history.
//!
//! It prints the table of docs/embedded.md, and fails if history makes a call dearer.

use std::process::Command;
use std::{env, fs};
use tidegate_conformance::Null;
use tidegate_core::{
    Access, BindingLayout, Buffer, Context, Dispatch, Kernel, Limits, NativeKernel, Result, Stream,
    StreamDesc,
};

/// The scale of the limits, and how often everything is done before it is measured.
const COLUMNS: [(u32, u32); 3] = [(1, 1), (10, 1), (10, 200)];
const ROWS: [&str; 8] = [
    "Allocate, among as many holes as buffers",
    "Free",
    "Enqueue",
    "Enqueue that fills a batch and submits it",
    "Poll that retires that batch",
    "Poll, idle",
    "Enqueue on a buffer that the whole held log writes elsewhere",
    "Poll, with every stream held",
];

/// Callgrind counts what runs inside this function.
#[inline(never)]
#[unsafe(no_mangle)]
fn measured_call(call: &mut dyn FnMut()) {
    call();
    std::hint::black_box(());
}

struct Rig {
    gpu: Context<Null>,
    kernel: Kernel,
    buffers: Vec<Buffer>,
    streams: Vec<Stream>,
    measuring: bool,
}

impl Rig {
    fn new(scale: u32) -> Result<Self> {
        let mut limits = Limits::EMBEDDED;
        (limits.batch_commands, limits.batch_bindings) = (16, 16);
        let Limits { buffers, streams, commands, batch_commands, batch_bindings, .. } = &mut limits;
        [buffers, streams, commands, batch_commands, batch_bindings]
            .into_iter()
            .for_each(|limit| *limit *= scale);
        let mut gpu = Context::new(Null::new(), limits)?;
        let kernel = gpu.create_native_kernel(NativeKernel::new(
            "one",
            &[BindingLayout::storage(0, Access::Write)],
        ))?;
        let sizes = (0..u64::from(limits.buffers)).map(|index| 256 + 16 * (index % 50));
        let mut buffers =
            sizes.map(|bytes| gpu.create_buffer(bytes)).collect::<Result<Vec<_>>>()?;
        let mut keep = [true, false].into_iter().cycle();
        buffers.retain(|&buffer| keep.next() == Some(true) || gpu.free(buffer).is_err());
        let streams = (1..limits.streams)
            .map(|_| gpu.create_stream(StreamDesc::new()))
            .collect::<Result<_>>()?;
        Ok(Self { gpu, kernel, buffers, streams, measuring: false })
    }

    fn measure<T>(&mut self, mut call: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let mut result = None;
        let measuring = self.measuring;
        let call = &mut || result = Some(call(self));
        if measuring {
            measured_call(call)
        } else {
            call()
        }
        result.expect("the call was made")
    }

    fn enqueue(&mut self, stream: Stream, buffer: usize, word: u64) -> Result<()> {
        let range = self.buffers[buffer].slice(4 * word..4 * word + 4);
        self.gpu.on(stream).dispatch(Dispatch::new(self.kernel, [1; 3]).bind(0, range)).map(drop)
    }

    /// Makes the calls of `ROWS`, in order.
    fn round(&mut self) -> Result<()> {
        let limits = self.gpu.limits();
        let buffer = self.measure(|rig| rig.gpu.create_buffer(300))?;
        self.measure(|rig| rig.gpu.free(buffer))?;
        self.measure(|rig| rig.enqueue(Stream::DEFAULT, 0, 0))?;
        (2..limits.batch_commands)
            .try_for_each(|index| self.enqueue(Stream::DEFAULT, index as usize, 0))?;
        self.measure(|rig| rig.enqueue(Stream::DEFAULT, 1, 0))?;
        self.measure(|rig| Ok(rig.gpu.poll()))?;
        self.measure(|rig| Ok(rig.gpu.poll()))?;

        let gate = self.gpu.create_gate("hold")?;
        self.streams.iter().try_for_each(|&stream| self.gpu.on(stream).wait(gate).map(drop))?;
        while self.gpu.current_use().commands + 4 < limits.commands {
            self.enqueue(self.streams[0], 0, 0)?;
        }
        self.measure(|rig| rig.enqueue(Stream::DEFAULT, 0, 1))?;
        self.gpu.on(Stream::DEFAULT).synchronize()?;
        self.measure(|rig| Ok(rig.gpu.poll()))?;
        self.gpu.open_gate(gate)?;
        self.gpu.synchronize()
    }
}

fn run_columns() -> Result<()> {
    for (scale, history) in COLUMNS {
        let mut rig = Rig::new(scale)?;
        (0..history).try_for_each(|_| rig.round())?;
        rig.measuring = true;
        rig.round()?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if env::args().any(|argument| argument == "--under-callgrind") {
        return Ok(run_columns()?);
    }
    let folder = env::temp_dir().join(format!("tidegate-instructions-{}", std::process::id()));
    fs::create_dir_all(&folder)?;
    let status = Command::new("valgrind")
        .args(["--quiet", "--tool=callgrind", "--callgrind-out-file=out"])
        .args(["--zero-before=measured_call", "--dump-after=measured_call"])
        .arg(env::current_exe()?)
        .arg("--under-callgrind")
        .current_dir(&folder)
        .status()
        .map_err(|error| format!("this benchmark needs valgrind: {error}"))?;
    assert!(status.success());
    let count = |row: usize, column: usize| -> Option<u64> {
        let dump =
            fs::read_to_string(folder.join(format!("out.{}", column * ROWS.len() + row + 1)))
                .ok()?;
        dump.lines().find_map(|line| line.strip_prefix("summary: "))?.parse().ok()
    };
    println!("| Call | Limits × 1 | × 10 | × 10, after a long history |\n|---|---|---|---|");
    for (row, call) in ROWS.iter().enumerate() {
        let [small, large, old] =
            [0, 1, 2].map(|column| count(row, column).expect("a dump for each call"));
        println!("| {call} | {small} | {large} | {old} |");
        assert!(old * 10 <= large * 11, "history made this call dearer");
    }
    Ok(fs::remove_dir_all(folder)?)
}
