//! The notation of litmus programs: steps in the order in which they happen, such as
//! `A0 write x dev; A0 store f dev rel buffer; B0 load f dev acq buffer; B0 read x dev`.
//!
//! | Part of a step | Words |
//! |---|---|
//! | Who | Workgroups `A` to `D` have invocations 0 to 7, in two subgroups: `A0`, `A0,A5`, or `A` for all |
//! | What | Plain `read`, `write`. Atomic `load`, `store`, `add`, and a compare-and-swap that does `swap` or `fail`. `fence`. `barrier`, of the workgroup if all of it is named by its letter, otherwise of subgroups |
//! | Where | One of [`VARIABLES`]; `x:2..4` names bytes other than the first four |
//! | Scope | `sg`, `wg`, `qf`, `dev`. A plain access with a scope is made available or visible there; one without is private, unless `nonprivate` |
//! | Semantics | `acq`, `rel`, `av`, `vis`, and the classes `buffer`, `shared`, `image` |

use std::ops::Range;

use spirv::MemorySemantics as Semantics;

pub const BUFFER: Semantics = Semantics::UNIFORM_MEMORY;
pub const SHARED: Semantics = Semantics::WORKGROUP_MEMORY;
pub const IMAGE: Semantics = Semantics::IMAGE_MEMORY;

/// Names and storage classes. A variable's index is its binding. The last four have GLSL450's decorations.
pub const VARIABLES: [(&str, Semantics); 12] = [
    ("x", BUFFER),
    ("y", BUFFER),
    ("f", BUFFER),
    ("g", BUFFER),
    ("s", SHARED),
    ("t", SHARED),
    ("i", IMAGE),
    ("j", IMAGE),
    ("coherent", BUFFER),
    ("member", BUFFER),
    ("volatile", BUFFER),
    ("coherent_image", IMAGE),
];
pub const FIRST_COHERENT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Vulkan,
    Glsl450,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Subgroup,
    Workgroup,
    QueueFamily,
    Device,
}

impl Scope {
    /// Whether one instance of this scope holds both invocations.
    pub fn holds(self, one: u32, other: u32) -> bool {
        match self {
            Self::Subgroup => one / 4 == other / 4,
            Self::Workgroup => one / 8 == other / 8,
            Self::QueueFamily | Self::Device => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Read,
    Write,
    Load,
    Store,
    Add,
    Swap,
    Fail,
    Fence,
    /// With its execution scope.
    Barrier(Scope),
}

impl Action {
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Load | Self::Add | Self::Swap | Self::Fail)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Store | Self::Add | Self::Swap)
    }

    pub fn is_access(self) -> bool {
        self.reads() || self.writes()
    }

    pub fn is_atomic(self) -> bool {
        self.is_access() && !matches!(self, Self::Read | Self::Write)
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    /// A bit for each invocation: `A0` is bit 0, and `B0` bit 8.
    pub who: u32,
    pub action: Action,
    pub variable: usize,
    pub bytes: Range<u32>,
    pub scope: Option<Scope>,
    pub semantics: Semantics,
    pub is_private: bool,
    pub is_unused: bool,
}

impl Step {
    pub fn workgroup(&self) -> u32 {
        self.who.ilog2() / 8
    }

    pub fn class(&self) -> Semantics {
        VARIABLES[self.variable].1
    }
}

pub fn parse(program: &str) -> Vec<Step> {
    program.split([';', '\n']).filter(|step| !step.trim().is_empty()).map(parse_step).collect()
}

fn parse_step(text: &str) -> Step {
    let mut words = text.split_whitespace();
    let (names, verb) = (words.next().unwrap(), words.next().unwrap());
    let bits = |name: &str| match *name.as_bytes() {
        [group] => 0xff << (8 * (group - b'A')),
        [group, index] => 1 << (8 * (group - b'A') + index - b'0'),
        _ => panic!("who is `{name}` in `{text}`?"),
    };
    let action = match verb {
        "read" => Action::Read,
        "write" => Action::Write,
        "load" => Action::Load,
        "store" => Action::Store,
        "add" => Action::Add,
        "swap" => Action::Swap,
        "fail" => Action::Fail,
        "fence" => Action::Fence,
        "barrier" if names.len() == 1 => Action::Barrier(Scope::Workgroup),
        "barrier" => Action::Barrier(Scope::Subgroup),
        _ => panic!("what is `{verb}` in `{text}`?"),
    };
    let (mut variable, mut bytes) = (0, 0..4);
    if action.is_access() {
        let mut parts = words.next().unwrap().split([':', '.']);
        let name = parts.next().unwrap();
        variable = VARIABLES.iter().position(|known| known.0 == name).expect(text);
        if let [start, _, end] = parts.collect::<Vec<_>>()[..] {
            bytes = start.parse().unwrap()..end.parse().unwrap();
        }
    }
    let (mut scope, mut semantics) = (None, Semantics::empty());
    let (mut is_private, mut is_unused) = (true, false);
    for word in words {
        match word {
            "sg" => scope = Some(Scope::Subgroup),
            "wg" => scope = Some(Scope::Workgroup),
            "qf" => scope = Some(Scope::QueueFamily),
            "dev" => scope = Some(Scope::Device),
            "acq" => semantics |= Semantics::ACQUIRE,
            "rel" => semantics |= Semantics::RELEASE,
            "av" => semantics |= Semantics::MAKE_AVAILABLE,
            "vis" => semantics |= Semantics::MAKE_VISIBLE,
            "buffer" => semantics |= BUFFER,
            "shared" => semantics |= SHARED,
            "image" => semantics |= IMAGE,
            "nonprivate" => is_private = false,
            "unused" => is_unused = true,
            _ => panic!("what is `{word}` in `{text}`?"),
        }
    }
    let who = names.split(',').map(bits).sum();
    is_private &= scope.is_none();
    Step { who, action, variable, bytes, scope, semantics, is_private, is_unused }
}

/// A rule, and two programs that differ where the table says `{clean|racy}`.
pub struct Twins {
    pub rule: String,
    pub clean: String,
    pub racy: String,
}

/// Reads a table, in which each rule's name is followed by its indented steps.
pub fn twins(table: &str) -> Vec<Twins> {
    let mut all: Vec<Twins> = Vec::new();
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some(steps) = line.strip_prefix("    ") else {
            all.push(Twins { rule: line.into(), clean: String::new(), racy: String::new() });
            continue;
        };
        let twins = all.last_mut().unwrap();
        for piece in steps.split(['{', '}']).chain(["; "]) {
            let (clean, racy) = piece.split_once('|').unwrap_or((piece, piece));
            twins.clean += clean;
            twins.racy += racy;
        }
    }
    all
}
