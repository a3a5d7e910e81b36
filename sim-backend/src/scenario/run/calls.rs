//! The call on the context that each step stands for.

use alloc::vec::Vec;
use core::time::Duration;
use tidegate_core::{
    Backend, BufferDesc, Error, ErrorKind, Event, Gate, MemoryKind, Result, Status, Stream,
};

use super::{GateState, Outcome, Runner, Stop, Taken, label};
use crate::scenario::settings::StreamSpec;
use crate::scenario::step::{FaultKind, Memory, Name, Op, Step};
use crate::{Fault, Probe, When};

fn timeout(ns: Option<u64>) -> Duration {
    ns.map_or(Duration::MAX, Duration::from_nanos)
}

/// Room for what a step reads.
fn zeros(bytes: u64) -> Result<Vec<u8>> {
    let (mut out, len) = (Vec::new(), usize::try_from(bytes).unwrap_or(usize::MAX));
    let refused = Error::new(ErrorKind::OutOfMemory, "the host has no room for {asked} bytes");
    out.try_reserve_exact(len).map_err(|_| refused.with_amounts(bytes, 0))?;
    out.resize(len, 0);
    Ok(out)
}

impl<B: Backend> Runner<'_, B> {
    pub(super) fn stream(&self, step: &Step) -> Taken<Stream> {
        step.place.on.as_ref().map_or(Ok(Stream::DEFAULT), |name| self.handles.streams.get(name))
    }

    /// Each group of calls hands the steps that are not its own to the next.
    pub(super) fn call(&mut self, step: &Step, outcome: &mut Outcome) -> Taken {
        if step.op.is_command() {
            return self.command(step, outcome);
        }
        let (stream, handles, context) = (self.stream(step)?, &mut self.handles, &mut self.context);
        match &step.op {
            Op::Allocate { buffer, len, memory, uninitialized } => {
                let kind = match memory {
                    Memory::Device => MemoryKind::Device,
                    Memory::Upload => MemoryKind::Upload,
                    Memory::Readback => MemoryKind::Readback,
                };
                let desc = BufferDesc::new(kind, *len).label(label(buffer));
                let desc = if *uninitialized { desc.uninitialized() } else { desc };
                let made = match step.place.on {
                    Some(_) => context.on(stream).alloc(desc),
                    None => context.create_buffer(desc),
                };
                handles.buffers.set(buffer, made?);
            }
            Op::Free { buffer } => context.free(handles.buffers.get(buffer)?)?,
            Op::CreateImage { image, format, extent } => {
                let made = context.create_image(extent.image(*format))?;
                handles.images.set(image, made);
                context.label_image(made, label(image))?;
            }
            Op::FreeImage { image } => context.free_image(handles.images.get(image)?)?,
            Op::Trim {} => _ = context.trim(),
            &Op::CreateStream { ref stream, priority, blocking, budget } => {
                let desc = StreamSpec { priority, blocking, budget }.desc();
                handles.streams.set(stream, context.create_stream(desc)?);
            }
            Op::DestroyStream { stream } => context.destroy_stream(handles.streams.get(stream)?)?,
            Op::Begin { list } => handles.lists.set(list, context.begin_list(label(list))?),
            Op::End { list } => context.end_list(handles.lists.get(list)?)?,
            Op::Replay { list } => {
                outcome.event = Some(context.on(stream).replay(handles.lists.get(list)?)?);
            }
            Op::DestroyList { list } => context.destroy_list(handles.lists.get(list)?)?,
            Op::Profile { enabled } => context.set_profiling(*enabled)?,
            op => return self.move_data(op, stream, outcome),
        }
        Ok(())
    }

    fn move_data(&mut self, op: &Op, stream: Stream, outcome: &mut Outcome) -> Taken {
        match op {
            Op::Write(data) => {
                let bytes = data.bytes();
                let to = self.slice(&data.buffer, data.offset, Some(bytes.len() as u64))?;
                if data.mapped {
                    self.context.map_write(to, |to: &mut [u8]| to.copy_from_slice(&bytes))?;
                    outcome.overtaken = self.overtaken();
                } else {
                    outcome.event = Some(self.context.on(stream).write(to, &bytes[..])?);
                }
            }
            Op::Upload(data) => {
                let buffer = self.context.on(stream).upload(&data.bytes()[..])?;
                self.handles.buffers.set(&data.buffer, buffer);
                self.context.label_buffer(buffer, label(&data.buffer))?;
                // An upload gives no event of its own. Without one, the model trusts none of it.
                outcome.event = self
                    .scenario
                    .settings
                    .model
                    .then(|| self.context.on(stream).record().ok())
                    .flatten();
            }
            Op::Expect(data) => {
                let len = Some(data.len() as u64);
                self.read(stream, &data.buffer, data.offset, len, data.mapped, outcome)?;
            }
            Op::Read { buffer, offset, len, ticket: Some(ticket), .. } => {
                let from = self.slice(buffer, *offset, *len)?;
                let read = self.context.on(stream).read_async(from)?;
                self.handles.tickets.set(ticket, (read, true));
                outcome.event = Some(read.event());
            }
            Op::Read { buffer, offset, len, mapped, .. } => {
                self.read(stream, buffer, *offset, *len, *mapped, outcome)?;
            }
            Op::ReadImage { image } => {
                let image = self.handles.images.get(image)?;
                outcome.data = zeros(self.context.image_desc(image)?.packed_bytes())?;
                self.context.on(stream).read_image(image, &mut outcome.data)?;
            }
            Op::Take { ticket } | Op::Discard { ticket } => {
                let (read, _) = self.handles.tickets.get(ticket)?;
                if let Op::Take { .. } = op {
                    outcome.data = zeros(read.bytes())?;
                    self.context.take(read, &mut outcome.data)?;
                } else {
                    self.context.discard(read)?;
                }
                self.handles.tickets.set(ticket, (read, false));
            }
            op => return self.order(op, stream, outcome),
        }
        Ok(())
    }

    fn read(
        &mut self,
        stream: Stream,
        buffer: &str,
        offset: u64,
        len: Option<u64>,
        mapped: bool,
        outcome: &mut Outcome,
    ) -> Taken {
        let from = self.slice(buffer, offset, len)?;
        if mapped {
            outcome.data = self.context.map_read(from, <[u8]>::to_vec)?;
            outcome.overtaken = self.overtaken();
        } else {
            outcome.data = self.context.on(stream).read_vec(from)?;
        }
        Ok(())
    }

    /// The steps that mapped access went ahead of. Only work behind a gate can be overtaken.
    fn overtaken(&mut self) -> Option<Vec<usize>> {
        let mut queued = Vec::new();
        if self.scenario.settings.model && self.handles.gates.0.values().any(|gate| gate.closed) {
            for (position, outcome) in self.outcomes.iter().enumerate().rev() {
                let status = outcome.event.map(|event| self.context.status(event));
                if status.transpose().ok()? == Some(Status::Queued) {
                    queued.push(position);
                }
            }
        }
        Some(queued)
    }

    fn order(&mut self, op: &Op, stream: Stream, outcome: &mut Outcome) -> Taken {
        let (events, context) = (&mut self.handles.events, &mut self.context);
        match op {
            Op::Record { event } => {
                events.set(event, *outcome.event.insert(context.on(stream).record()?));
            }
            Op::Wait { event } => {
                outcome.event = Some(context.on(stream).wait(events.get(event)?)?)
            }
            Op::Await { events: names, any, timeout_ns } => {
                let events: Vec<Event> =
                    names.iter().map(|it| events.get(it)).collect::<Taken<_>>()?;
                match any {
                    true => context.wait_any(&events, timeout(*timeout_ns))?.1?,
                    false => context.wait_all(&events, timeout(*timeout_ns))?,
                }
            }
            Op::Query { event } => {
                if let Status::Failed(error) = context.status(events.get(event)?)? {
                    return Err(error.into());
                }
            }
            Op::Sync { all: true, .. } => context.synchronize()?,
            Op::Sync { timeout_ns, .. } => {
                context.on(stream).synchronize_timeout(timeout(*timeout_ns))?
            }
            Op::Flush { all: true } => _ = context.flush()?,
            Op::Flush { .. } => _ = context.on(stream).flush()?,
            Op::Cancel { after, until } => {
                outcome.cancelled = context.cancel(events.get(after)?, events.get(until)?)?;
            }
            Op::Recover {} => context.on(stream).recover()?,
            op => return self.host(op, stream, outcome),
        }
        Ok(())
    }

    fn host(&mut self, op: &Op, stream: Stream, outcome: &mut Outcome) -> Taken {
        let made_at = self.outcomes.len();
        match op {
            Op::Gate { gate: name } => {
                let gate = self.context.create_gate(label(name))?;
                self.handles.gates.set(name, GateState { made_at, gate: Some(gate), closed: true });
                self.handles.events.set(name, *outcome.event.insert(gate.event()));
            }
            Op::HostStep { gate: name } => {
                let event = self.context.on(stream).host_step(label(name), made_at as u64)?;
                self.handles.gates.set(name, GateState { made_at, gate: None, closed: true });
                self.handles.events.set(name, *outcome.event.insert(event));
                self.host_steps.insert(made_at, name.clone());
            }
            Op::Open { gate: name } | Op::Fail { gate: name, .. } => {
                let gate = self.gate(name)?;
                match op {
                    Op::Fail { code, .. } => self.context.fail_gate(gate, *code)?,
                    _ => self.context.open_gate(gate)?,
                }
                let state = self.handles.gates.get(name)?;
                self.handles.gates.set(name, GateState { closed: false, ..state });
            }
            Op::Notify {} => outcome.event = Some(self.context.on(stream).notify(made_at as u64)?),
            Op::Poll { until: Some(name) } => _ = self.gate(name)?,
            Op::Poll { until: None } => self.poll(),
            op => _ = self.probe.inspect(|probe| steer(probe, op)),
        }
        Ok(())
    }

    fn poll(&mut self) {
        while let Some(callback) = self.context.poll() {
            let position = callback.user_data as usize;
            if let Some(outcome) = self.outcomes.get_mut(position) {
                outcome.callbacks.push(callback.status);
            }
            let name = self.host_steps.get(&position);
            if let Some(state) = name.and_then(|name| self.handles.gates.0.get_mut::<str>(name)) {
                state.gate = callback.step;
            }
        }
    }

    /// A gate, or that of a host step once its callback has come, which this waits for.
    fn gate(&mut self, name: &Name) -> Taken<Gate> {
        if self.handles.gates.get(name)?.gate.is_none() {
            self.poll();
        }
        if let Some(gate) = self.handles.gates.get(name)?.gate {
            return Ok(gate);
        }
        // The step's event lies behind its own gate, so this wait ends when all before it has.
        let waited = self.context.wait(self.handles.events.get(name)?);
        self.poll();
        let never = Error::new(ErrorKind::Driver, "a host step ended without its callback");
        self.handles.gates.get(name)?.gate.ok_or(Stop::Refused(waited.err().unwrap_or(never)))
    }
}

/// Takes the steps that only a simulator can.
fn steer(probe: &Probe, op: &Op) {
    match *op {
        Op::Fault { kind, nth, one_in, delay_ns } => {
            let fault = match kind {
                FaultKind::FailedCall => return probe.fail_call(nth),
                FaultKind::OutOfHostMemory => Fault::OutOfHostMemory,
                FaultKind::OutOfDeviceMemory => Fault::OutOfDeviceMemory,
                FaultKind::FailedSubmit => Fault::FailedSubmit,
                FaultKind::FailedCompile => Fault::FailedCompile,
                FaultKind::SlowKernel => Fault::SlowKernel(Duration::from_nanos(delay_ns)),
                FaultKind::HungKernel => Fault::HungKernel,
                FaultKind::DeviceLoss => Fault::DeviceLoss,
            };
            probe.inject(fault, one_in.map_or(When::Nth(nth), When::OneIn));
        }
        Op::StopFaults {} => probe.stop_faults(),
        Op::Sleep { ns } => probe.advance(Duration::from_nanos(ns)),
        _ => {}
    }
}
