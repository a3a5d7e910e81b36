//! The rules that a step keeps beyond its shape: each name is defined before it is used, and its keys
//! go together. Every [`Scenario`](super::Scenario) keeps them, so the runner need not.

use alloc::{collections::BTreeSet, format, string::String};

use super::kernels::Builtin;
use super::settings::Settings;
use super::step::{Bound, Data, Launch, Name, Op, Place, Step};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Space {
    Stream,
    Buffer,
    FreedBuffer,
    Image,
    Event,
    Gate,
    List,
    Ticket,
}

impl Space {
    fn noun(self) -> &'static str {
        match self {
            Self::Stream => "stream",
            Self::Buffer | Self::FreedBuffer => "buffer",
            Self::Image => "image",
            Self::Event => "event",
            Self::Gate => "gate",
            Self::List => "list",
            Self::Ticket => "ticket",
        }
    }
}

/// What is wrong with a step.
pub(super) struct Mistake {
    pub cause: String,
    /// The name at fault, to find its line by.
    pub name: Option<Name>,
}

type Checked = Result<(), Mistake>;

fn require(holds: bool, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(Mistake { cause: cause.into(), name: None }) }
}

/// The names that exist after the steps so far.
pub(super) struct Scope<'a> {
    settings: &'a Settings,
    names: BTreeSet<(Space, &'a str)>,
}

impl<'a> Scope<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let streams = settings.streams.keys().map(|name| (Space::Stream, &**name));
        let buffers = settings.buffers.keys().map(|name| (Space::Buffer, &**name));
        Self { settings, names: streams.chain(buffers).collect() }
    }

    fn uses(&self, space: Space, names: impl IntoIterator<Item = &'a Name>) -> Checked {
        let unknown = names.into_iter().find(|name| !self.names.contains(&(space, name)));
        unknown.map_or(Ok(()), |name| {
            let cause =
                format!("unknown {} {name:?}: nothing before this step defines it", space.noun());
            Err(Mistake { cause, name: Some(name.clone()) })
        })
    }

    fn defines(&mut self, space: Space, name: &'a Name) -> Checked {
        let is_free = match space {
            Space::Buffer => self.names.remove(&(Space::FreedBuffer, name)),
            Space::Event => !self.names.contains(&(Space::Gate, name)),
            _ => false,
        };
        if self.names.insert((space, name)) || is_free {
            return Ok(());
        }
        let cause = format!("the {} name {name:?} is taken", space.noun());
        Err(Mistake { cause, name: Some(name.clone()) })
    }

    /// Checks the next step, and adds what it defines.
    pub fn admit(&mut self, Step { place, op }: &'a Step) -> Checked {
        use Space::*;
        self.check_place(place, op)?;
        match op {
            Op::Write(data) | Op::Expect(data) => {
                check_data(data).and(self.uses(Buffer, [&data.buffer]))
            }
            Op::Upload(data) => {
                require(
                    data.offset == 0 && !data.mapped,
                    "`upload` takes no `offset` or `mapped`",
                )?;
                check_data(data)?;
                self.defines(Buffer, &data.buffer)
            }
            Op::Dispatch(launch) => self.check_launch(launch),
            Op::CopyStrided(strides) => self.uses(Buffer, [&strides.from, &strides.to]),
            Op::CopyToImage(texels) | Op::CopyFromImage(texels) => {
                self.uses(Image, [&texels.image]).and(self.uses(Buffer, [&texels.buffer]))
            }
            Op::Fill { buffer, .. } => self.uses(Buffer, [buffer]),
            Op::Copy { from, to, .. } => self.uses(Buffer, [from, to]),
            Op::CopyImage { from, to, .. } => self.uses(Image, [from, to]),
            Op::Read { buffer, ticket, mapped, .. } => {
                require(!mapped || ticket.is_none(), "a `mapped` read has no `ticket`")?;
                self.uses(Buffer, [buffer])?;
                ticket.iter().try_for_each(|ticket| self.defines(Ticket, ticket))
            }
            Op::Take { ticket } | Op::Discard { ticket } => self.uses(Ticket, [ticket]),
            Op::Allocate { buffer, .. } => self.defines(Buffer, buffer),
            Op::Free { buffer } => {
                self.uses(Buffer, [buffer]).map(|()| _ = self.names.insert((FreedBuffer, buffer)))
            }
            Op::CreateImage { image, .. } => self.defines(Image, image),
            Op::FreeImage { image } | Op::ReadImage { image } => self.uses(Image, [image]),
            Op::CreateStream { stream, .. } => self.defines(Stream, stream),
            Op::DestroyStream { stream } => self.uses(Stream, [stream]),
            Op::Record { event } => self.defines(Event, event),
            Op::Wait { event } | Op::Query { event } => self.uses(Event, [event]),
            Op::Cancel { after, until } => self.uses(Event, [after, until]),
            Op::Await { events, .. } => self.uses(Event, events),
            Op::Gate { gate } | Op::HostStep { gate } => {
                self.defines(Event, gate)?;
                self.defines(Gate, gate)
            }
            Op::Open { gate } | Op::Fail { gate, .. } => self.uses(Gate, [gate]),
            Op::Poll { until } => self.uses(Gate, until),
            Op::Begin { list } => self.defines(List, list),
            Op::End { list } | Op::Replay { list } | Op::DestroyList { list } => {
                self.uses(List, [list])
            }
            Op::Sync { all: true, timeout_ns } => {
                require(timeout_ns.is_none(), "a `sync` of `all` streams takes no `timeout_ns`")
            }
            _ => Ok(()),
        }
    }

    fn check_place(&self, place: &'a Place, op: &Op) -> Checked {
        let Place { on, into, replace, fails } = place;
        require(
            on.is_none() || into.is_none(),
            "a step goes `on` a stream or `into` a list, not both",
        )?;
        require(
            into.is_none() || op.is_command(),
            "only fills, copies and dispatches go `into` a list",
        )?;
        let updates = into.is_some() && matches!(op, Op::Dispatch(_));
        require(
            replace.is_none() || updates,
            "only a dispatch `into` a list can `replace` a command",
        )?;
        require(
            fails.is_none() || !self.settings.model,
            "with `model = true`, no step says how it `fails`",
        )?;
        self.uses(Space::Stream, on).and(self.uses(Space::List, into))
    }

    fn check_launch(&self, launch: &'a Launch) -> Checked {
        let Launch { kernel, bind, groups, indirect, .. } = launch;
        if self.settings.kernels.contains_key(kernel) {
            require(!self.settings.model, "the model knows only the built-in kernels")?;
            require(launch.value == 0, "a kernel from a file takes `push`, not `value`")?;
            require(groups.is_some() || indirect.is_some(), "a kernel from a file needs `groups`")?;
        } else if Builtin::named(kernel).is_some() {
            require(launch.push.is_empty(), "a built-in kernel takes `value`, not `push`")?;
        } else {
            let cause = format!(
                "unknown kernel {kernel:?}: not in `kernels`, nor add, count, mix or paint"
            );
            return Err(Mistake { cause, name: Some(kernel.clone()) });
        }
        if launch.addresses.is_some() {
            self.check_addresses(launch)?;
        }
        require(groups.is_none() || indirect.is_none(), "give `groups` or `indirect`, not both")?;
        require(bind.len() <= 32, "a dispatch has at most 32 bindings")?;
        for bound in bind {
            require(
                bound.buffer.is_some() != bound.image.is_some(),
                "a binding is a `buffer` or an `image`",
            )?;
            let is_whole = bound.offset == 0 && bound.len.is_none();
            require(bound.image.is_none() || is_whole, "an image is bound whole")?;
            self.uses(Space::Buffer, &bound.buffer).and(self.uses(Space::Image, &bound.image))?;
        }
        self.uses(Space::Buffer, indirect.iter().map(|grid| &grid.buffer))
    }

    /// No context can check these for a kernel that follows addresses.
    fn check_addresses(&self, Launch { kernel, bind, .. }: &Launch) -> Checked {
        let is_file = self.settings.kernels.contains_key(kernel);
        let builtin = Builtin::named(kernel).filter(|&it| it != Builtin::Paint && !is_file);
        require(builtin.is_some(), "only the built-in add, count and mix take `addresses`")?;
        let is_range = |it: &Bound| it.buffer.is_some() && it.set == 0 && it.binding.is_none();
        require(
            builtin.is_some_and(|it| it.bindings().len() == bind.len())
                && bind.iter().all(is_range),
            "with `addresses`, `bind` lists just the kernel's buffers, in order",
        )?;
        require(
            bind.iter().all(|it| it.offset % 4 == 0),
            "the `offset` of an address is a multiple of 4",
        )
    }
}

fn check_data(data: &Data) -> Checked {
    require(data.types_given() == 1, "give the values as one of `u32`, `i32`, `f32` or `u8`")
}
