//! Random programs with unlocked mappings, whose closures go on with the program.
//!
//! A scenario's steps cannot nest, so these have a model of their own: every command and mapping
//! takes effect in the order of its call, a mapping with all that its closure writes.

use proptest::prelude::*;
use proptest::test_runner::{Config as Cases, RngSeed, TestRunner};
use std::ops::Range;
use std::time::Duration;
use tidegate::sim::Profile;
use tidegate::*;

/// Several atoms of non-coherent memory, each of which holds several cells.
const CELLS: usize = 16;
const CELL_BYTES: usize = 64;

#[derive(Clone, Debug)]
enum Call {
    Fill(usize, Range<usize>, u8),
    Copy(usize, usize, usize),
    Flush,
    Write(Range<usize>, u8, Vec<Call>),
    Read(Range<usize>, Vec<Call>),
}

fn calls() -> impl Strategy<Value = Vec<Call>> {
    let cells = || (0..CELLS, 1..4usize).prop_map(|(start, len)| start..CELLS.min(start + len));
    let command = prop_oneof![
        (0..2usize, cells(), any::<u8>()).prop_map(|(on, cells, byte)| Call::Fill(on, cells, byte)),
        (0..2usize, 0..CELLS, 1..CELLS).prop_map(|(on, from, by)| Call::Copy(
            on,
            from,
            (from + by) % CELLS
        )),
        Just(Call::Flush),
    ];
    let call = command.prop_recursive(3, 24, 6, move |inner| {
        let inner = proptest::collection::vec(inner, 0..6);
        prop_oneof![
            (cells(), any::<u8>(), inner.clone())
                .prop_map(|(cells, byte, inner)| Call::Write(cells, byte, inner)),
            (cells(), inner).prop_map(|(cells, inner)| Call::Read(cells, inner)),
        ]
    });
    proptest::collection::vec(call, 1..8)
}

struct Run<'a> {
    shared: &'a Shared<AnyBackend>,
    buffer: Buffer,
    streams: [Stream; 2],
    model: Vec<u8>,
    /// The mappings that are open, and those that were granted inside another.
    open: u32,
    nested: u32,
}

fn bytes(cells: &Range<usize>) -> Range<usize> {
    cells.start * CELL_BYTES..cells.end * CELL_BYTES
}

impl Run<'_> {
    fn slice(&self, cells: &Range<usize>) -> BufferSlice {
        self.buffer.slice(bytes(cells).start as u64..bytes(cells).end as u64)
    }

    fn inside(&mut self, calls: &[Call]) -> Result<()> {
        (self.nested, self.open) = (self.nested + u32::from(self.open > 0), self.open + 1);
        calls.iter().try_for_each(|call| self.make(call))?;
        // Whatever could wrongly run now gets the time to.
        _ = self
            .shared
            .context()
            .on(self.streams[0])
            .synchronize_timeout(Duration::from_micros(100));
        self.open -= 1;
        Ok(())
    }

    fn make(&mut self, call: &Call) -> Result<()> {
        let mut gpu = self.shared.context();
        if self.open == 0 && matches!(call, Call::Write(..) | Call::Read(..)) {
            gpu.synchronize()?;
        }
        let mapped = match call {
            Call::Fill(on, cells, byte) => {
                self.model[bytes(cells)].fill(*byte);
                let value = u32::from_ne_bytes([*byte; 4]);
                return gpu.on(self.streams[*on]).fill(self.slice(cells), value).map(drop);
            }
            &Call::Copy(on, from, to) => {
                let (from, to) = (from..from + 1, to..to + 1);
                self.model.copy_within(bytes(&from), bytes(&to).start);
                return gpu.on(self.streams[on]).copy(self.slice(&from), self.slice(&to)).map(drop);
            }
            Call::Flush => return gpu.flush().map(drop),
            Call::Write(cells, byte, inner) => {
                gpu.map_write_unlocked(self.slice(cells), |mapped| {
                    self.model[bytes(cells)].fill(*byte);
                    self.inside(inner).map(|()| mapped.fill(*byte))
                })
            }
            Call::Read(cells, inner) => {
                gpu.map_read_unlocked(self.slice(cells), |mapped: &[u8]| {
                    let expected = self.model[bytes(cells)].to_vec();
                    self.inside(inner).map(|()| assert_eq!(mapped, expected))
                })
            }
        };
        match mapped {
            Err(error) if error.kind() == ErrorKind::Busy && self.open > 0 => Ok(()),
            mapped => mapped?,
        }
    }
}

/// Gives the number of mappings that were granted inside another.
fn run(backend: AnyBackend, program: &[Call]) -> Result<u32> {
    let mut limits = Limits::MOBILE;
    limits.commands = 4096;
    let shared =
        Shared::new(Context::new(backend, Config::new(limits).busy_timeout(Duration::ZERO))?);
    let (mut gpu, model) = (shared.context(), vec![0; CELLS * CELL_BYTES]);
    let buffer = gpu.create_buffer(BufferDesc::readback(model.len() as u64))?;
    let streams = [Stream::DEFAULT, gpu.create_stream(StreamDesc::new())?];
    let mut run = Run { shared: &shared, buffer, streams, model, open: 0, nested: 0 };
    program.iter().try_for_each(|call| run.make(call))?;
    assert_eq!(gpu.on(Stream::DEFAULT).read_vec::<u8>(buffer)?, run.model);
    Ok(run.nested)
}

fn holds(cases: u32, open: impl Fn(u64) -> Result<AnyBackend>) {
    let cases =
        Cases { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Cases::default() };
    let (least, nested) = (cases.cases / 4, std::cell::Cell::new(0));
    let check = |(seed, program): (u64, Vec<Call>)| {
        nested.set(nested.get() + run(open(seed)?, &program)?);
        Ok(())
    };
    TestRunner::new(cases).run(&(any::<u64>(), calls()), check).unwrap();
    assert!(nested.get() > least, "only {} mappings were nested", nested.get());
}

#[test]
fn unlocked_mappings_take_effect_in_order_on_the_simulator() {
    let profiles = Profile::basic();
    holds(300, |seed| {
        let profile = profiles[(seed % 3) as usize].clone();
        Ok(Sim::builder().seed(seed).profile(profile).build()?.into())
    });
}

#[test]
fn unlocked_mappings_take_effect_in_order_on_vulkan() {
    holds(20, |seed| Ok(Vulkan::options().non_coherent(seed % 2 == 0).open()?.into()));
}
