//! The objects that accepted steps have made, and from them what the next step means.
//!
//! A refused step changes nothing here, so a context that it did change disagrees later.

use alloc::{collections::BTreeMap, vec, vec::Vec};
use smallvec::SmallVec;
use tidegate_core::{DeviceInfo, ImageDesc};

use super::memory::{Command, Span};
use crate::scenario::step::{Data, Memory, Op, Step};

/// The error is the rule that a step breaks.
pub(super) type Valid<T = ()> = Result<T, &'static str>;

pub(super) fn require(holds: bool, rule: &'static str) -> Valid {
    if holds { Ok(()) } else { Err(rule) }
}

#[derive(Default)]
pub(super) struct Resource {
    pub len: usize,
    pub image: Option<ImageDesc>,
    pub zeroed: bool,
    pub freed: bool,
    pub mappable: bool,
    /// Made in stream order, so it may have taken over memory that its stream still uses.
    pub ordered: bool,
}

pub(super) struct Stream {
    pub blocking: bool,
    pub destroyed: bool,
}

#[derive(Default)]
pub(super) struct List {
    commands: Vec<Command>,
    ended: bool,
    pub destroyed: bool,
}

/// A ticket or a gate, which is used up once.
pub(super) struct Once {
    pub made_at: usize,
    /// How many of its kind were made before it.
    pub number: usize,
    pub used: bool,
}

/// What a valid step asks for.
#[derive(Default)]
pub(super) struct Call {
    /// The stream that it is a call on.
    pub stream: Option<usize>,
    /// What runs because of it.
    pub commands: Vec<Command>,
    /// Whether those run at once, on the host.
    pub mapped: bool,
    recorded: Option<Command>,
}

type Names<'a, T> = BTreeMap<&'a str, T>;

pub(super) struct Objects<'a> {
    pub info: &'a DeviceInfo,
    pub resources: Vec<Resource>,
    pub buffers: Names<'a, usize>,
    pub images: Names<'a, usize>,
    /// The first is the default stream.
    pub streams: Vec<Stream>,
    stream_names: Names<'a, usize>,
    pub lists: Names<'a, List>,
    pub tickets: Names<'a, Once>,
    pub gates: Names<'a, Once>,
    /// The position of the step that made each event.
    pub events: Names<'a, usize>,
    pub has_uninitialized: bool,
}

fn store(span: Span, data: &Data) -> Command {
    Command::Store(span, SmallVec::from_slice(&data.bytes()))
}

fn unused(object: Option<&Once>) -> Valid {
    require(object.is_some_and(|it| !it.used), "its gate or ticket is used up")
}

impl<'a> Objects<'a> {
    pub fn new(info: &'a DeviceInfo) -> Self {
        Self {
            info,
            resources: Vec::with_capacity(8),
            buffers: Names::default(),
            images: Names::default(),
            streams: vec![Stream { blocking: false, destroyed: false }],
            stream_names: Names::default(),
            lists: Names::default(),
            tickets: Names::default(),
            gates: Names::default(),
            events: Names::default(),
            has_uninitialized: false,
        }
    }

    pub fn live(&self, names: &Names<'_, usize>, name: &str) -> Valid<usize> {
        let resource = names.get(name).copied().filter(|&it| !self.resources[it].freed);
        resource.ok_or("its buffer or image was freed")
    }

    fn stream(&self, name: Option<&str>) -> Valid<usize> {
        let stream = name.map_or(Some(0), |name| self.stream_names.get(name).copied());
        stream.filter(|&it| !self.streams[it].destroyed).ok_or("its stream was destroyed")
    }

    fn list(&self, name: &str, ended: Option<bool>) -> Valid<&List> {
        let list =
            self.lists.get(name).filter(|it| !it.destroyed).ok_or("its list was destroyed")?;
        require(ended.is_none_or(|ended| ended == list.ended), "its list is in the wrong state")?;
        Ok(list)
    }

    fn usable_list(&self, name: &str, ended: bool) -> Valid<&List> {
        let list = self.list(name, Some(ended))?;
        let mut uses = list.commands.iter().flat_map(Command::uses);
        require(
            uses.all(|(span, _)| !self.resources[span.resource].freed),
            "its list uses freed memory",
        )?;
        Ok(list)
    }

    fn host_span(&self, buffer: &str, offset: u64, len: Option<u64>, mapped: bool) -> Valid<Span> {
        let span = self.span(buffer, offset, len)?;
        require(!mapped || self.resources[span.resource].mappable, "its buffer cannot be mapped")?;
        Ok(span)
    }

    pub fn interpret(&self, step: &Step) -> Valid<Call> {
        let (op, place) = (&step.op, &step.place);
        if let Some(list) = &place.into {
            let len = self.list(list, Some(place.replace.is_some()))?.commands.len();
            require(
                place.replace.is_none_or(|index| (index as usize) < len),
                "it replaces no command",
            )?;
            return Ok(Call { recorded: Some(self.command(op, true)?), ..Call::default() });
        }
        let (commands, mapped) = match op {
            _ if op.is_command() => (vec![self.command(op, false)?], false),
            Op::Write(data) | Op::Expect(data) => {
                let span = self.host_span(
                    &data.buffer,
                    data.offset,
                    Some(data.len() as u64),
                    data.mapped,
                )?;
                let writes = matches!(op, Op::Write(_));
                (vec![if writes { store(span, data) } else { Command::Read(span) }], data.mapped)
            }
            Op::Upload(data) => {
                let span = Span { resource: self.resources.len(), range: 0..data.len() };
                (vec![store(span, data)], false)
            }
            Op::Read { buffer, offset, len, mapped, .. } => {
                (vec![Command::Read(self.host_span(buffer, *offset, *len, *mapped)?)], *mapped)
            }
            Op::ReadImage { image } => (vec![Command::Read(self.whole_image(image)?.0)], false),
            Op::Replay { list } => (self.usable_list(list, true)?.commands.clone(), false),
            Op::Allocate { len, .. } => {
                require(*len <= self.info.max_allocation_bytes, "it is too large")?;
                if place.on.is_none() {
                    return Ok(Call::default());
                }
                (Vec::new(), false)
            }
            Op::Record { .. }
            | Op::Wait { .. }
            | Op::HostStep { .. }
            | Op::Notify {}
            | Op::Recover {}
            | Op::Sync { all: false, .. }
            | Op::Flush { all: false } => (Vec::new(), false),
            _ => return self.check_without_stream(op).map(|()| Call::default()),
        };
        let stream = (!mapped).then(|| self.stream(place.on.as_deref())).transpose()?;
        Ok(Call { stream, commands, mapped, recorded: None })
    }

    fn check_without_stream(&self, op: &Op) -> Valid {
        match op {
            Op::Take { ticket } | Op::Discard { ticket } => unused(self.tickets.get(&**ticket)),
            Op::Open { gate } | Op::Fail { gate, .. } => unused(self.gates.get(&**gate)),
            Op::Free { buffer } => self.live(&self.buffers, buffer).map(drop),
            Op::FreeImage { image } => self.live(&self.images, image).map(drop),
            Op::CreateImage { extent, .. } => {
                let info = self.info;
                let most =
                    if extent.0.len() == 3 { info.max_extent_3d } else { info.max_extent_2d };
                require(
                    extent.0.iter().all(|size| (1..=most).contains(size)),
                    "its extent is out of range",
                )
            }
            Op::DestroyStream { stream } => self.stream(Some(stream)).map(drop),
            Op::Await { events, any, .. } => {
                require(!any || !events.is_empty(), "it has no events")
            }
            Op::End { list } => self.usable_list(list, false).map(drop),
            Op::DestroyList { list } => self.list(list, None).map(drop),
            _ => Ok(()),
        }
    }

    fn add(&mut self, name: &'a str, resource: Resource) {
        let names = if resource.image.is_some() { &mut self.images } else { &mut self.buffers };
        names.insert(name, self.resources.len());
        self.has_uninitialized |= !resource.zeroed;
        self.resources.push(resource);
    }

    /// Takes in a valid step that the context accepted.
    pub fn apply(&mut self, step: &'a Step, position: usize, call: &Call) {
        let ordered = call.stream.is_some();
        match &step.op {
            Op::Allocate { buffer, len, memory, uninitialized } => {
                let (zeroed, mappable) = (!uninitialized, *memory != Memory::Device);
                self.add(
                    buffer,
                    Resource {
                        len: *len as usize,
                        zeroed,
                        mappable,
                        ordered,
                        ..Resource::default()
                    },
                );
            }
            Op::Upload(data) => {
                let len = data.len();
                self.add(
                    &data.buffer,
                    Resource { len, zeroed: true, ordered, ..Resource::default() },
                );
            }
            Op::CreateImage { image, format, extent } => {
                let desc = extent.image(*format);
                let len = desc.packed_bytes() as usize;
                self.add(
                    image,
                    Resource { len, zeroed: true, image: Some(desc), ..Resource::default() },
                );
            }
            Op::Free { buffer } => self.resources[self.buffers[&**buffer]].freed = true,
            Op::FreeImage { image } => self.resources[self.images[&**image]].freed = true,
            Op::CreateStream { stream, blocking, .. } => {
                self.stream_names.insert(stream, self.streams.len());
                self.streams.push(Stream { blocking: *blocking, destroyed: false });
            }
            Op::DestroyStream { stream } => {
                self.streams[self.stream_names[&**stream]].destroyed = true
            }
            Op::Record { event } => _ = self.events.insert(event, position),
            Op::Gate { gate } | Op::HostStep { gate } => {
                self.events.insert(gate, position);
                self.gates.insert(
                    gate,
                    Once { made_at: position, number: self.gates.len(), used: false },
                );
            }
            Op::Read { ticket: Some(ticket), .. } => {
                let number = self.tickets.len();
                self.tickets.insert(ticket, Once { made_at: position, number, used: false });
            }
            Op::Open { gate } | Op::Fail { gate, .. } => {
                self.gates.get_mut(&**gate).into_iter().for_each(|it| it.used = true)
            }
            Op::Take { ticket } | Op::Discard { ticket } => {
                self.tickets.get_mut(&**ticket).into_iter().for_each(|it| it.used = true);
            }
            Op::Begin { list } => _ = self.lists.insert(list, List::default()),
            Op::End { list } => {
                self.lists.get_mut(&**list).into_iter().for_each(|it| it.ended = true)
            }
            Op::DestroyList { list } => {
                self.lists.get_mut(&**list).into_iter().for_each(|it| it.destroyed = true)
            }
            _ => {}
        }
        if let (Some(name), Some(command)) = (&step.place.into, &call.recorded)
            && let Some(List { commands, .. }) = self.lists.get_mut(&**name)
        {
            match step.place.replace {
                Some(index) => commands[index as usize] = command.clone(),
                None => commands.push(command.clone()),
            }
        }
    }
}
