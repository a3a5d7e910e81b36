//! Ends a run that the model judges. It stops the faults, opens the gates, reads everything back,
//! and checks that nothing is left.

use alloc::{format, vec::Vec};
use tidegate_core::{Backend, ErrorKind, Limits, Status};

use super::Runner;
use crate::FindingKind;
use crate::scenario::step::{Op, Step};

impl<B: Backend> Runner<'_, B> {
    /// Takes the closing steps, and returns them.
    pub(super) fn close(&mut self) -> Vec<Step> {
        let mut steps: Vec<Step> = Vec::with_capacity(16);
        let mut gates: Vec<_> =
            self.handles.gates.0.iter().filter(|(_, gate)| gate.closed).collect();
        // A host step's callback waits only for older gates.
        gates.sort_by_key(|(_, gate)| gate.made_at);
        steps.push(Op::StopFaults {}.into());
        steps.extend(gates.iter().map(|&(name, _)| Op::Open { gate: name.clone() }.into()));
        steps.push(Op::Sync { all: true, timeout_ns: None }.into());
        steps.push(Op::Poll { until: None }.into());
        steps.iter().for_each(|step| _ = self.take(step));
        self.ask_how_events_ended();

        let (handles, context, taken) = (&self.handles, &self.context, steps.len());
        let tickets = handles.tickets.0.iter().filter(|(_, (_, open))| *open);
        let tickets = tickets.map(|(name, _)| Op::Take { ticket: name.clone() });
        let buffers = handles.buffers.0.iter().filter(|&(_, &it)| context.buffer_bytes(it).is_ok());
        let buffers = buffers.map(|(name, _)| Op::Read {
            buffer: name.clone(),
            offset: 0,
            len: None,
            mapped: false,
            ticket: None,
        });
        let images = handles.images.0.iter().filter(|&(_, &it)| context.image_desc(it).is_ok());
        let images = images.map(|(name, _)| Op::ReadImage { image: name.clone() });
        steps.extend(tickets.map(Step::from));
        steps.push(Op::Recover {}.into());
        steps.extend(buffers.map(Step::from));
        steps.extend(images.map(Step::from));
        steps[taken..].iter().for_each(|step| _ = self.take(step));
        self.check_nothing_is_left();
        steps
    }

    fn ask_how_events_ended(&mut self) {
        for position in 0..self.outcomes.len() {
            let Some(event) = self.outcomes[position].event else { continue };
            let status = match self.context.status(event) {
                Err(error) if error.kind() == ErrorKind::Finding => self.context.status(event),
                status => status,
            };
            match status {
                Ok(Status::Complete) => self.outcomes[position].ended = Some(Ok(())),
                Ok(Status::Failed(error)) => self.outcomes[position].ended = Some(Err(error)),
                pending => {
                    let message = format!("its event is {pending:?} after all work has ended");
                    self.report.add(FindingKind::Stall, self.index(position), message);
                }
            }
        }
    }

    fn check_nothing_is_left(&mut self) {
        let (handles, context) = (&self.handles, &mut self.context);
        // Steps have destroyed some of these already.
        handles.tickets.0.values().for_each(|&(read, _)| _ = context.discard(read));
        handles.lists.0.values().for_each(|&list| _ = context.destroy_list(list));
        handles.buffers.0.values().for_each(|&buffer| _ = context.free(buffer));
        handles.images.0.values().for_each(|&image| _ = context.free_image(image));
        let kernels = handles.kernels.0.values().chain(&handles.by_address);
        kernels.for_each(|&kernel| _ = context.destroy_kernel(kernel));
        handles.streams.0.values().for_each(|&stream| _ = context.destroy_stream(stream));
        let lost = context.synchronize().is_err_and(|error| error.kind() == ErrorKind::DeviceLost);
        context.trim();
        let (used, memory): (Limits, _) = (context.current_use(), context.memory_use());
        let may_keep_blocks = self.scenario.settings.config.reserve_bytes.is_some();
        let left = [
            ("buffers", used.buffers.into()),
            ("streams", u64::from(used.streams) - 1),
            ("kernels", used.kernels.into()),
            ("commands", used.commands.into()),
            // The gates of a lost device cannot be opened.
            ("gates", if lost { 0 } else { used.gates.into() }),
            ("callbacks", used.callbacks.into()),
            ("lists", used.lists.into()),
            ("list_commands", used.list_commands.into()),
            ("list_batches", used.list_batches.into()),
            ("batches_in_flight", used.batches_in_flight.into()),
            ("staging_bytes", used.staging_bytes),
            ("staging_pieces", used.staging_pieces.into()),
            ("allocated_bytes", memory.allocated_bytes),
            ("reserved_bytes", if may_keep_blocks { 0 } else { memory.reserved_bytes }),
        ];
        for (name, amount) in left.into_iter().filter(|&(_, amount)| amount > 0) {
            self.report.add(
                FindingKind::Leak,
                None,
                format!("{name} is {amount} after everything was released"),
            );
        }
    }
}
