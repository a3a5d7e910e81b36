//! Each move of the generator adds a few random steps on one topic. A move that finds nothing to
//! act on adds none.

use alloc::vec::Vec;
use tidegate_core::Format;

use super::commands::Command;
use super::{Buffer, Generator, Kind, List};
use crate::scenario::step::{Axes, Data, FaultKind, Memory, Name, Op, Place, Step, TexelFormat};

type Move = fn(&mut Generator<'_>) -> Option<()>;

/// Each topic is in one of so many scenarios.
#[rustfmt::skip]
pub(super) const TOPICS: &[(u64, &[Move])] = &[
    (1, &[
        |it| it.run(Generator::fill), |it| it.run(Generator::fill), |it| it.run(Generator::copy),
        |it| it.run(Generator::copy), |it| it.run(Generator::dispatch), |it| it.run(Generator::dispatch),
        |it| it.run(Generator::dispatch), |it| it.write(false), |it| it.read(false, false),
        |it| it.push_anywhere(Op::Flush { all: false }), |it| it.rare(),
    ]),
    (2, &[|it| it.allocate(false), |it| it.allocate(false), |it| it.upload(), |it| it.free(), |it| it.free()]),
    (3, &[|it| it.allocate(true), |it| it.write(true), |it| it.write(true), |it| it.read(true, false)]),
    (3, &[|it| it.read(false, true), |it| it.take()]),
    (2, &[|it| it.record_anywhere(), |it| it.wait(), |it| it.wait(), |it| it.watch(), |it| it.sync()]),
    (4, &[|it| it.create_stream(), |it| it.destroy_stream()]),
    (2, &[|it| it.gate(), |it| it.gate(), |it| it.resolve(false)]),
    (4, &[|it| it.gate(), |it| it.gate(), |it| it.resolve(true), |it| it.resolve(true), |it| it.recover()]),
    (3, &[|it| it.host_step(), |it| it.push_anywhere(Op::Notify {}), |it| it.poll(), |it| it.resolve(false)]),
    (3, &[|it| it.list(), |it| it.replay(), |it| it.replay(), |it| it.replay(), |it| it.update(), |it| it.change_list()]),
    (4, &[
        |it| it.create_image(), |it| it.run(Generator::paint), |it| it.run(Generator::copy_texels),
        |it| it.run(Generator::copy_texels), |it| it.run(Generator::copy_image), |it| it.end_image(),
    ]),
    (5, &[|it| it.run(Generator::copy_strided)]),
    (5, &[|it| it.run(Generator::fill_grid)]),
    (6, &[|it| it.profile()]),
    (5, &[|it| it.frame(), |it| it.frame(), |it| it.frame()]),
    (3, &[|it| it.fault()]),
];

impl Generator<'_> {
    fn run(&mut self, command: fn(&mut Self) -> Command) -> Option<()> {
        let (uses, op) = command(self)?;
        self.enqueue(uses, op)
    }

    fn rare(&mut self) -> Option<()> {
        let op = match self.dice.below(32) {
            0..4 => Op::Trim {},
            4..16 => Op::Flush { all: true },
            16..24 => Op::Sleep { ns: self.dice.pick(&[1000, 50_000]) },
            31 => Op::Quit {},
            _ => return None,
        };
        self.push(op)
    }

    fn profile(&mut self) -> Option<()> {
        let enabled = !self.dice.one_in(3);
        self.push(Op::Profile { enabled })
    }

    fn data(&mut self, number: usize, offset: u64, len: u64, mapped: bool) -> Data {
        let first = self.dice.word();
        let mut data =
            Data { buffer: Kind::BUFFER.name(number), offset, mapped, ..Data::default() };
        match len % 4 {
            0 => {
                data.u32 = Some((0..len as u32 / 4).map(|at| first.wrapping_add(4 * at)).collect())
            }
            _ => data.u8 = Some((0..len as u32).map(|at| first.wrapping_add(at) as u8).collect()),
        }
        data
    }

    fn write(&mut self, mapped: bool) -> Option<()> {
        let (number, buffer) = self.buffers.choose(&mut self.dice, |it| it.mapped || !mapped)?;
        let (offset, len) = self.range(buffer.len);
        let op = Op::Write(self.data(
            number,
            offset,
            len.unwrap_or(buffer.len.saturating_sub(offset)),
            mapped,
        ));
        if mapped { self.push(op) } else { self.enqueue(1 << number, op) }
    }

    fn read(&mut self, mapped: bool, later: bool) -> Option<()> {
        let (number, buffer) = self.buffers.choose(&mut self.dice, |it| it.mapped || !mapped)?;
        let (offset, len) = self.range(buffer.len);
        let ticket = if later { Some(Kind::TICKET.name(self.tickets.add(())?)) } else { None };
        let op = Op::Read { buffer: Kind::BUFFER.name(number), offset, len, mapped, ticket };
        if mapped { self.push(op) } else { self.enqueue(1 << number, op) }
    }

    fn take(&mut self) -> Option<()> {
        let ticket = Kind::TICKET.name(self.tickets.remove(&mut self.dice, |()| true)?);
        let discards = self.dice.one_in(3);
        self.push(if discards { Op::Discard { ticket } } else { Op::Take { ticket } })
    }

    fn allocate(&mut self, mapped: bool) -> Option<()> {
        let (len, is_huge) = (self.buffer_len(), self.dice.one_in(60));
        let number = self.buffers.add(Buffer { len, mapped })?;
        self.buffers.0[number].1 = !is_huge;
        let memory = if mapped {
            self.dice.pick(&[Memory::Upload, Memory::Readback])
        } else {
            Memory::Device
        };
        let (buffer, uninitialized) = (Kind::BUFFER.name(number), self.dice.one_in(12));
        let len = if is_huge { 1 << 60 } else { len };
        self.push_anywhere(Op::Allocate { buffer: buffer.clone(), len, memory, uninitialized });
        let value = self.dice.word();
        uninitialized
            .then(|| self.enqueue(1 << number, Op::Fill { buffer, value, offset: 0, len: None }))?
    }

    fn upload(&mut self) -> Option<()> {
        let len = self.buffer_len();
        let number = self.buffers.add(Buffer { len, mapped: false })?;
        let data = self.data(number, 0, len, false);
        self.enqueue(1 << number, Op::Upload(data))
    }

    fn free(&mut self) -> Option<()> {
        let number = self.buffers.remove(&mut self.dice, |_| true)?;
        self.push(Op::Free { buffer: Kind::BUFFER.name(number) });
        // Memory is most at risk when it is wanted again at once.
        let (stream, old) = (
            self.last_users[number].filter(|_| self.dice.one_in(2))?,
            self.buffers.0[number].0.len,
        );
        let len = self.dice.pick(&[old, old / 2]);
        let new = self.buffers.add(Buffer { len, mapped: false })?;
        if stream > 0 && !self.dice.one_in(3) {
            let buffer = Kind::BUFFER.name(new);
            return self.push_on(
                stream,
                Op::Allocate { buffer, len, memory: Memory::Device, uninitialized: false },
            );
        }
        self.last_users[new] = Some(stream);
        let data = self.data(new, 0, len, false);
        self.push_on(stream, Op::Upload(data))
    }

    fn create_image(&mut self) -> Option<()> {
        use Format::*;
        let format = TexelFormat(self.dice.pick(&[R32Uint, R32Uint, R32Uint, R8Uint, Rgba16Uint]));
        let (axes, least) = (self.dice.pick(&[2, 2, 2, 3]), u32::from(!self.dice.one_in(40)));
        let extent = Axes((0..axes).map(|_| self.dice.within(least..=4)).collect());
        let image = Kind::IMAGE.name(self.images.add(extent.image(format))?);
        self.push(Op::CreateImage { image, format, extent })
    }

    fn end_image(&mut self) -> Option<()> {
        if self.dice.one_in(2) {
            return self.run(Self::read_image);
        }
        let image = Kind::IMAGE.name(self.images.remove(&mut self.dice, |_| true)?);
        self.push(Op::FreeImage { image })
    }

    fn create_stream(&mut self) -> Option<()> {
        let (number, spec) = (self.streams.add(())?, self.stream_spec());
        self.push(spec.creation(Kind::STREAM.name(number)))
    }

    fn destroy_stream(&mut self) -> Option<()> {
        let stream = Some(self.stream()).filter(|&stream| stream > 0)?;
        self.record(stream);
        self.streams.0[stream].1 = false;
        self.push(Op::DestroyStream { stream: Kind::STREAM.name(stream) })
    }

    fn record_anywhere(&mut self) -> Option<()> {
        let stream = self.stream();
        self.record(stream)
    }

    fn event(&mut self) -> Option<Name> {
        self.events.get(self.dice.below(self.events.len() as u64) as usize).cloned()
    }

    fn wait(&mut self) -> Option<()> {
        let event = self.event()?;
        self.push_anywhere(Op::Wait { event })
    }

    fn timeout(&mut self) -> Option<u64> {
        self.dice.maybe(3, &[0, 0, 5000])
    }

    fn watch(&mut self) -> Option<()> {
        let op = match self.dice.pick(&[None, None, Some(1), Some(1), Some(2), Some(3), Some(0)]) {
            None => Op::Query { event: self.event()? },
            Some(count) => Op::Await {
                events: (0..count).map(|_| self.event()).collect::<Option<Vec<_>>>()?,
                any: self.dice.one_in(2),
                timeout_ns: self.timeout(),
            },
        };
        self.push(op)
    }

    fn sync(&mut self) -> Option<()> {
        if self.dice.one_in(5) {
            return self.push(Op::Sync { all: true, timeout_ns: None });
        }
        let timeout_ns = self.timeout();
        self.push_anywhere(Op::Sync { all: false, timeout_ns })
    }

    fn new_gate(&mut self) -> Option<Name> {
        let gate = Kind::GATE.name(self.gates.add(())?);
        self.events.push(gate.clone());
        Some(gate)
    }

    /// Keeps few closed, or little else would run.
    fn gate(&mut self) -> Option<()> {
        let closed = self.gates.0.iter().filter(|(_, closed)| *closed).count();
        let gate = (self.dice.below(3) >= closed as u64).then(|| self.new_gate())??;
        self.push(Op::Gate { gate: gate.clone() });
        self.push_anywhere(Op::Wait { event: gate })
    }

    fn host_step(&mut self) -> Option<()> {
        let gate = self.new_gate()?;
        self.push_anywhere(Op::HostStep { gate })
    }

    fn poll(&mut self) -> Option<()> {
        let gate = self.gates.choose(&mut self.dice, |()| true).filter(|_| self.dice.one_in(2));
        self.push(Op::Poll { until: gate.map(|(number, ())| Kind::GATE.name(number)) })
    }

    fn resolve(&mut self, fails: bool) -> Option<()> {
        let number = self.gates.remove(&mut self.dice, |()| true)?;
        let (gate, code) = (Kind::GATE.name(number), number as i32 + 1);
        self.push(if fails { Op::Fail { gate, code } } else { Op::Open { gate } })
    }

    fn recover(&mut self) -> Option<()> {
        let stream = self.stream();
        if self.dice.one_in(2) {
            self.push_on(stream, Op::Sync { all: false, timeout_ns: None });
        }
        self.push_on(stream, Op::Recover {})
    }

    /// Starts a frame on a stream, or cancels the one that it has started.
    fn frame(&mut self) -> Option<()> {
        let stream = self.stream();
        let start = Kind::FRAME.name(stream);
        if !self.events.contains(&start) {
            self.events.push(start.clone());
            return self.push_on(stream, Op::Record { event: start });
        }
        if !self.events.contains(&Kind::EVENT.name(stream)) || !self.dice.one_in(4) {
            self.record(stream);
        }
        let after = if self.dice.one_in(8) { self.event()? } else { start };
        self.push(Op::Cancel { after, until: Kind::EVENT.name(stream) })
    }

    fn record_into(
        &mut self,
        number: usize,
        replace: Option<u32>,
        (uses, op): (u64, Op),
    ) -> Option<()> {
        let list = &mut self.lists.0[number].0;
        list.uses |= uses;
        list.len += u32::from(replace.is_none());
        let place = Place { into: Some(Kind::LIST.name(number)), replace, ..Place::default() };
        self.steps.push(Step { place, op });
        Some(())
    }

    fn extend_list(&mut self, number: usize) -> Option<()> {
        let commands = [
            Self::fill,
            Self::copy,
            Self::dispatch,
            Self::dispatch,
            Self::dispatch,
            Self::copy_strided,
            Self::copy_texels,
            Self::copy_image,
            Self::paint,
        ];
        let command = self.dice.pick(&commands)(self).or_else(|| self.dispatch())?;
        self.record_into(number, None, command)
    }

    fn end_list(&mut self, number: usize) -> Option<()> {
        self.lists.0[number].0.ended = true;
        self.push(Op::End { list: Kind::LIST.name(number) })
    }

    fn list(&mut self) -> Option<()> {
        let live = self.lists.0.iter().filter(|(_, live)| *live).count() as u64;
        let empty = List { len: 0, ended: false, uses: 0 };
        let number = (self.dice.below(3) >= live).then(|| self.lists.add(empty))??;
        self.push(Op::Begin { list: Kind::LIST.name(number) });
        (0..self.dice.below(5)).for_each(|_| _ = self.extend_list(number));
        if self.dice.one_in(8) { None } else { self.end_list(number) }
    }

    fn change_list(&mut self) -> Option<()> {
        let Some((number, _)) = self.lists.choose(&mut self.dice, |list| !list.ended) else {
            let number =
                self.dice.one_in(2).then(|| self.lists.remove(&mut self.dice, |_| true))??;
            return self.push(Op::DestroyList { list: Kind::LIST.name(number) });
        };
        if self.dice.one_in(2) { self.extend_list(number) } else { self.end_list(number) }
    }

    fn replay(&mut self) -> Option<()> {
        let (number, list) = self.lists.choose(&mut self.dice, |list| list.ended)?;
        self.enqueue(list.uses, Op::Replay { list: Kind::LIST.name(number) })
    }

    fn update(&mut self) -> Option<()> {
        let (number, list) =
            self.lists.choose(&mut self.dice, |list| list.ended && list.len > 0)?;
        let (index, command) = (self.dice.below(list.len.into()) as u32, self.dispatch()?);
        self.record_into(number, Some(index), command)
    }

    fn fault(&mut self) -> Option<()> {
        use FaultKind::*;
        if self.dice.one_in(8) {
            return self.push(Op::StopFaults {});
        }
        let mild = [
            FailedCall,
            FailedCall,
            FailedSubmit,
            FailedSubmit,
            OutOfHostMemory,
            OutOfDeviceMemory,
            FailedCompile,
            SlowKernel,
        ];
        let kind = self
            .dice
            .maybe(6, &[DeviceLoss, DeviceLoss, HungKernel])
            .unwrap_or_else(|| self.dice.pick(&mild));
        let one_in = self.dice.maybe(4, &[1, 2, 5]).filter(|_| kind != FailedCall);
        let nth = if one_in.is_some() {
            0
        } else {
            self.dice.below(if kind == FailedCall { 16 } else { 3 })
        };
        let delay_ns =
            if kind == SlowKernel { self.dice.pick(&[100_000, 3_000_000_000]) } else { 0 };
        self.push(Op::Fault { kind, nth, one_in, delay_ns })
    }
}
