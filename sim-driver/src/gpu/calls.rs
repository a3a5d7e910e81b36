//! Remembers where the program recorded each command. Each place is kept once, as return addresses,
//! which become names only when a report needs them.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::path::Path;
use std::sync::Mutex;
use tidegate_core::backend::Origin;

use super::{hold, process};

/// Frames that are captured, the driver's and the loader's included, and frames that are shown.
const CAPTURED: usize = 40;
const SHOWN: usize = 6;
/// Past this many distinct calls, a new one has neither a backtrace nor a debug name.
const MAX_CALLS: usize = 1 << 16;

pub type Stack = Vec<usize>;

struct Calls {
    origins: BTreeMap<(Stack, &'static str, String), Origin>,
    /// By sequence number, from 1.
    stacks: Vec<Stack>,
}

static CALLS: Mutex<Calls> = Mutex::new(Calls { origins: BTreeMap::new(), stacks: Vec::new() });

pub fn capture() -> Stack {
    let mut stack = Vec::with_capacity(CAPTURED);
    backtrace::trace(|frame| {
        stack.push(frame.ip().expose_provenance());
        stack.len() < CAPTURED
    });
    stack
}

/// The origin of what the program's present `call` records. `name` is a debug name or label, or empty.
pub fn origin(call: &'static str, name: &str) -> Origin {
    let key = (capture(), call, name.to_owned());
    let calls = &mut *hold(&CALLS);
    if let Some(origin) = calls.origins.get(&key) {
        return *origin;
    }
    if calls.stacks.len() == MAX_CALLS {
        return Origin::new(0, call);
    }
    calls.stacks.push(key.0.clone());
    let label = if name.is_empty() { call } else { format!("{call}({name})").leak() };
    *calls.origins.entry(key).or_insert(Origin::new(calls.stacks.len() as u64, label))
}

/// The stack of the call with this sequence number; empty if it has none.
pub fn stack_of(sequence: u64) -> Stack {
    let stacks = &hold(&CALLS).stacks;
    sequence.checked_sub(1).and_then(|at| stacks.get(at as usize)).cloned().unwrap_or_default()
}

/// The program's innermost frames, as far as its symbols and debug information name them.
pub fn describe(stack: &[usize]) -> Vec<String> {
    let own = process::own_module().map(|(_, first)| first);
    let mut lines = Vec::new();
    for &address in stack.iter().filter(|&&address| address != 0) {
        let pointer = std::ptr::with_exposed_provenance_mut::<c_void>(address);
        let (path, first) = process::module_of(pointer).unwrap_or_default();
        let path = path.to_string_lossy();
        let module = Path::new(&*path).file_name().unwrap_or_default().to_string_lossy();
        let is_plumbing =
            ["libvulkan.", "libVkLayer_", "libc.so"].iter().any(|it| module.starts_with(it));
        if is_plumbing || own == Some(first) {
            continue;
        }
        let (before, place) = (lines.len(), format!("{module}+{:#x}", address - first));
        backtrace::resolve(pointer, |symbol| {
            let name = symbol.name().map_or(String::new(), |name| format!("{name:#} "));
            lines.push(match symbol.filename().zip(symbol.lineno()) {
                Some((file, line)) => format!("{name}at {}:{line}", file.display()),
                None => format!("{name}in {place}"),
            });
        });
        if lines.len() == before {
            lines.push(format!("in {place}"));
        }
        if lines.len() >= SHOWN {
            break;
        }
    }
    lines
}
