//! The TOML form of a scenario. Reading what was written gives the same scenario, and a mistake is
//! refused with its line.

use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};
use core::{fmt, ops::Range};
use serde::{Deserialize, Serialize};
use std::{fs::File, io::Read, path::Path, path::PathBuf};
use tidegate_core::Spirv;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};
use toml_parser::lexer::TokenKind;

use super::Scenario;
use super::names::Scope;
use super::settings::{ConstantSpec, Modules, Settings};
use super::step::{Op, Place, Step};
use crate::text::{Printable, toml_cause};

pub(super) const VERSION: u32 = 1;
/// The model compares each step with those before it.
pub(super) const MAX_MODEL_STEPS: usize = 2000;

/// Why a scenario could not be read or changed. It prints the cause, after the file and line if known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScenarioError {
    path: Option<PathBuf>,
    line: Option<usize>,
    cause: String,
}

impl ScenarioError {
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        Self { path: None, line: None, cause: cause.to_string() }
    }

    /// The file that [`Scenario::read`] was given.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The line of the mistake, from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl fmt::Display for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.to_string_lossy().printable())?;
        }
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        // The cause may quote the file, which must not steer a terminal.
        write!(f, "{}", self.cause.printable())
    }
}

impl core::error::Error for ScenarioError {}

type Value<'a> = Spanned<DeValue<'a>>;

/// Reads at most one byte more than `most`, so that an endless file ends too.
fn read_up_to(path: &Path, most: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most + 1).read_to_end(&mut bytes).map(|_| bytes)
}

fn check_size(bytes: usize) -> Result<(), ScenarioError> {
    match bytes > Scenario::MAX_BYTES {
        true => Err(ScenarioError::new("a scenario has at most 16 MiB")),
        false => Ok(()),
    }
}

/// Counts the tables in outermost arrays from the tokens alone, before any memory is spent on them.
fn count_steps(text: &str) -> usize {
    use TokenKind::*;
    let (mut open, mut steps) = (Vec::new(), 0);
    for token in toml_parser::Source::new(text).lex() {
        let word = || text.get(token.span().start()..token.span().end()).unwrap_or_default();
        steps += usize::from(match (token.kind(), &open[..]) {
            (LeftCurlyBracket, [LeftSquareBracket]) => true,
            (Atom, [LeftSquareBracket, LeftSquareBracket]) => {
                word() == "steps" && text[token.span().end()..].starts_with(']')
            }
            _ => false,
        });
        match token.kind() {
            kind @ (LeftCurlyBracket | LeftSquareBracket) => open.push(kind),
            RightCurlyBracket | RightSquareBracket => _ = open.pop(),
            _ => {}
        }
    }
    steps
}

/// A file's text, with where its lines start.
struct Reader {
    line_starts: Vec<usize>,
}

impl Reader {
    fn new(text: &[u8]) -> Self {
        let ends = text.iter().enumerate().filter(|&(_, &byte)| byte == b'\n');
        Self { line_starts: ends.map(|(at, _)| at + 1).collect() }
    }

    fn line(&self, offset: usize) -> usize {
        1 + self.line_starts.partition_point(|&start| start <= offset)
    }

    fn at(&self, span: Range<usize>, cause: impl fmt::Display) -> ScenarioError {
        ScenarioError { line: Some(self.line(span.start)), ..ScenarioError::new(cause) }
    }

    fn syntax(&self, text: &str, error: &toml::de::Error) -> ScenarioError {
        self.at(error.span().unwrap_or(0..0), toml_cause(text, error))
    }

    fn table<'a, T: Deserialize<'a>>(
        &self,
        span: Range<usize>,
        table: DeTable<'a>,
    ) -> Result<T, ScenarioError> {
        let value = Spanned::new(span.clone(), DeValue::Table(table));
        T::deserialize(ValueDeserializer::from(value))
            .map_err(|error| self.at(error.span().unwrap_or(span), error.message()))
    }

    /// Judged first, so that a newer file is refused for its version rather than for a new key.
    fn check_version(&self, root: &DeTable<'_>) -> Result<(), ScenarioError> {
        let missing = || self.at(0..0, "a scenario starts with `version = 1`");
        let version = root.get("version").ok_or_else(missing)?;
        match u32::deserialize(ValueDeserializer::from(version.clone())) {
            Ok(VERSION) => Ok(()),
            _ if version.get_ref().is_str() => {
                Err(self.at(version.span(), "the version is a number, without quotes"))
            }
            _ => Err(self.at(version.span(), "unknown version; this release reads `version = 1`")),
        }
    }

    /// Turns `{ do = "fill", .. }` into `{ fill = { .. } }`, in which serde keeps each key's span.
    ///
    /// Inlined, so that only programs that read files pay for compiling all that serde derives.
    #[inline]
    fn step(&self, value: Value<'_>) -> Result<Step, ScenarioError> {
        let span = value.span();
        let DeValue::Table(mut keys) = value.into_inner() else {
            return Err(self.at(span, "a step is a table, such as `{ do = \"sync\" }`"));
        };
        let no_verb = || self.at(span.clone(), "a step needs `do`, with the name of an operation");
        let verb = keys.remove("do").ok_or_else(no_verb)?;
        let (verb_span, DeValue::String(verb)) = (verb.span(), verb.into_inner()) else {
            return Err(no_verb());
        };
        let place = Place::KEYS.into_iter().filter_map(|key| keys.remove_entry(key)).collect();
        let op = (Spanned::new(verb_span, verb), Spanned::new(span.clone(), DeValue::Table(keys)));
        let op: Op = self.table(span.clone(), [op].into_iter().collect())?;
        Ok(Step { place: self.table(span, place)?, op })
    }

    fn modules(
        &self,
        settings: &Settings,
        root: &DeTable<'_>,
        folder: &Path,
    ) -> Result<Modules, ScenarioError> {
        let mut modules = Modules::new();
        let mut room = Spirv::MAX_BYTES;
        for (name, kernel) in &settings.kernels {
            let entry = root.get("kernels").and_then(|kernels| kernels.get_ref().get(&**name));
            let refuse = |cause: &dyn fmt::Display| {
                let span = entry.map_or(0..0, Spanned::span);
                self.at(span, format!("kernel {name:?} in {:?}: {cause}", kernel.file))
            };
            if kernel.constants.iter().any(|constant| constant.values().count() != 1) {
                return Err(refuse(&"a constant has one of `u32`, `i32`, `f32` or `bool`"));
            }
            let bytes =
                read_up_to(&folder.join(&*kernel.file), room).map_err(|error| refuse(&error))?;
            let too_large = || refuse(&"a scenario's kernels have at most 64 MiB in all");
            room = room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
            // SAFETY: the module is only parsed here, which is safe on any bytes.
            let module = unsafe { Spirv::trusted(&bytes) };
            module
                .and_then(|module| module.find_entry(kernel.entry.as_deref()))
                .map_err(|error| refuse(&error))?;
            modules.insert(name.clone(), bytes.into());
        }
        Ok(modules)
    }

    /// Checks the steps' names. A mistake is placed at the name, where the step has several lines.
    fn check(
        &self,
        text: &str,
        scenario: &Scenario,
        starts: &[usize],
    ) -> Result<(), ScenarioError> {
        let mut scope = Scope::new(&scenario.settings);
        for (index, (step, &start)) in scenario.steps.iter().zip(starts).enumerate() {
            let Err(mistake) = scope.admit(step) else { continue };
            let end = starts.get(index + 1).copied().unwrap_or(text.len());
            let source = text.get(start..end).unwrap_or_default();
            let within = mistake.name.and_then(|name| source.find(&format!("\"{name}\"")));
            return Err(self.at(start + within.unwrap_or(0)..end, mistake.cause));
        }
        Ok(())
    }
}

impl ConstantSpec {
    pub fn values(&self) -> impl Iterator<Item = tidegate_core::Scalar> {
        let numbers =
            [self.u32.map(Into::into), self.i32.map(Into::into), self.f32.map(Into::into)];
        numbers.into_iter().flatten().chain(self.bool.map(Into::into))
    }
}

impl Scenario {
    /// Reads a scenario file, and the kernels that it names.
    ///
    /// # Errors
    /// Fails if a file cannot be read or the scenario is not UTF-8, and otherwise as
    /// [`Self::from_toml`] does.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ScenarioError> {
        let path = path.as_ref();
        Self::read_file(path).map_err(|error| ScenarioError { path: Some(path.into()), ..error })
    }

    fn read_file(path: &Path) -> Result<Self, ScenarioError> {
        let bytes = read_up_to(path, Self::MAX_BYTES as u64).map_err(ScenarioError::new)?;
        check_size(bytes.len())?;
        let text = str::from_utf8(&bytes).map_err(|error| {
            Reader::new(&bytes)
                .at(error.valid_up_to()..0, "the file is not UTF-8; save it as UTF-8")
        })?;
        Self::from_toml(text, path.parent().unwrap_or(path))
    }

    /// Reads a scenario from text. Its kernels' paths are relative to `folder`.
    ///
    /// # Errors
    /// Refuses a text past [`Self::MAX_BYTES`] or [`Self::MAX_STEPS`]. For a mistake in it, the
    /// error gives the line.
    pub fn from_toml(text: &str, folder: impl AsRef<Path>) -> Result<Self, ScenarioError> {
        check_size(text.len())?;
        let too_many = || ScenarioError::new("a scenario has at most 1,000,000 steps");
        if count_steps(text) > Self::MAX_STEPS {
            return Err(too_many());
        }
        let reader = Reader::new(text.as_bytes());
        let mut root = DeTable::parse(text).map_err(|e| reader.syntax(text, &e))?.into_inner();
        reader.check_version(&root)?;
        let listed = root.remove("steps");
        let settings: Settings = reader.table(0..0, root.clone())?;
        let span_of = |key| root.get(key).map_or(0..0, Spanned::span);
        _ = settings.simulator.builder().map_err(|cause| reader.at(span_of("simulator"), cause))?;
        let listed = listed.ok_or_else(|| reader.at(0..0, "a scenario needs `steps`"))?;
        let span = listed.span();
        let DeValue::Array(listed) = listed.into_inner() else {
            return Err(reader.at(span, "`steps` is an array of tables"));
        };
        if listed.len() > Self::MAX_STEPS {
            return Err(too_many());
        }
        if settings.model
            && listed.len() + settings.buffers.len() + settings.streams.len() > MAX_MODEL_STEPS
        {
            let cause =
                "with `model = true`, a scenario has at most 2,000 steps, streams and buffers";
            return Err(reader.at(span, cause));
        }
        let starts: Vec<_> = listed.iter().map(|step| step.span().start).collect();
        let scenario = Self {
            steps: listed.into_iter().map(|step| reader.step(step)).collect::<Result<_, _>>()?,
            lines: starts.iter().map(|&start| reader.line(start)).collect(),
            modules: reader.modules(&settings, &root, folder.as_ref())?,
            settings,
        };
        reader.check(text, &scenario, &starts).map(|()| scenario)
    }

    /// Writes the scenario as the text of a file, with one step on each line. Kernels' paths are as
    /// they were read.
    pub fn to_toml(&self) -> String {
        let Settings {
            version,
            ordering,
            model,
            simulator,
            limits,
            config,
            streams,
            buffers,
            kernels,
        } = &self.settings;
        let keys = [
            ("version", inline(version)),
            ("ordering", inline(ordering)),
            ("model", inline(model)),
            ("simulator", inline(simulator)),
            ("limits", inline(limits)),
            ("config", inline(config)),
            ("streams", inline(streams)),
            ("buffers", inline(buffers)),
            ("kernels", inline(kernels)),
        ];
        let given = keys.iter().filter(|(_, value)| value != "{}" && value != "false");
        let head: String = given.map(|(key, value)| format!("{key} = {value}\n")).collect();
        let steps: String = self.steps.iter().map(|step| format!("  {step},\n")).collect();
        format!("{head}steps = [\n{steps}]\n")
    }
}

fn inline(value: &impl Serialize) -> String {
    let mut text = String::new();
    // TOML has a form for every type that a scenario holds.
    _ = value.serialize(toml::ser::ValueSerializer::new(&mut text));
    text
}

/// The keys of an inline table, without its braces.
fn unbraced(table: &str) -> &str {
    table.strip_prefix('{').and_then(|keys| keys.strip_suffix('}')).unwrap_or(table).trim()
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (place, op) = (inline(&self.place), inline(&self.op));
        let (verb, keys) = unbraced(&op).split_once(" = ").ok_or(fmt::Error)?;
        let parts = [unbraced(&place), &format!("do = \"{verb}\""), unbraced(keys)];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        write!(f, "{{ {} }}", parts.join(", "))
    }
}
