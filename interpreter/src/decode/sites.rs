//! Debug lines, names and source text: gives each instruction that can fault a site for its report.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec, vec::Vec};
use spirv::Op;

use super::{Decoder, Item, module::Ins};
use crate::code::Site;
use crate::error::{LoadError, Result};
use crate::fault::Place;
use crate::race::Access;

// Instructions of NonSemantic.Shader.DebugInfo.100.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_SOURCE_CONTINUED: u32 = 102;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// Of a line of source, reports show this many characters.
const MAX_TEXT: usize = 200;

/// A file, as an index into the names, and a line in it.
pub type Line = Option<(Option<u32>, u32)>;

/// A variable's name, a line and a cause.
type Key = (Option<u32>, Line, &'static str);

pub struct Sites {
    /// The line in force.
    pub current: Line,
    pub names: Vec<Arc<str>>,
    /// The text of each file that the module carries, the latest last.
    sources: Vec<(u32, String)>,
    sites: Vec<(Key, u8, Option<Access>)>,
    indices: BTreeMap<(Key, u8, Option<Access>), usize>,
}

impl Sites {
    pub fn new() -> Self {
        let sites = vec![((None, None, ""), 0, None)];
        Self {
            current: None,
            names: Vec::new(),
            sources: Vec::new(),
            sites,
            indices: BTreeMap::new(),
        }
    }

    pub fn add_name(&mut self, name: &str) -> u32 {
        self.names.push(name.into());
        self.names.len() as u32 - 1
    }

    /// The site of an instruction on the current line. If there are too many, `finish` says so.
    pub fn site(
        &mut self,
        variable: Option<u32>,
        cause: &'static str,
        bytes: u8,
        access: Option<Access>,
    ) -> u16 {
        self.number(((variable, self.current, cause), bytes, access))
    }

    pub fn access(&self, site: u16) -> Option<Access> {
        self.sites[usize::from(site)].2
    }

    /// The site that differs from `site` only in its access.
    pub fn with_access(&mut self, site: u16, access: Access) -> u16 {
        let (key, bytes, _) = self.sites[usize::from(site)];
        self.number((key, bytes, Some(access)))
    }

    fn number(&mut self, site: (Key, u8, Option<Access>)) -> u16 {
        let index = self.indices.entry(site).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() - 1
        });
        *index as u16
    }

    /// The site of an instruction that uses no variable.
    pub fn here(&mut self) -> u16 {
        self.site(None, "", 0, None)
    }

    /// Gives the sites, and what each means to the memory model.
    pub fn finish(self) -> Result<(Vec<Site>, Vec<Option<Access>>)> {
        if self.sites.len() > usize::from(u16::MAX) {
            return Err(LoadError::TooLarge("65,535 places that can fault"));
        }
        let sources: BTreeMap<_, _> =
            self.sources.iter().map(|(file, text)| (*file, lines(text))).collect();
        let name = |index: u32| self.names[index as usize].clone();
        let place = |(file, line): (Option<u32>, u32)| {
            let text =
                file.and_then(|file| sources.get(&file)?.get((line as usize).checked_sub(1)?));
            let text = text.map(|text| text.chars().take(MAX_TEXT).collect::<String>().into());
            Place { file: file.map(name), line, text }
        };
        let mut keys = BTreeMap::new();
        let sites = (0..=u16::MAX).zip(&self.sites).map(
            |(index, &(key @ (variable, line, cause), bytes, access))| {
                let key = *keys.entry(key).or_insert(index);
                (
                    Site {
                        variable: variable.map(name),
                        place: line.map(place),
                        cause,
                        bytes,
                        key,
                    },
                    access,
                )
            },
        );
        Ok(sites.unzip())
    }
}

/// Nothing if the text numbers its own lines, since they could not be found by counting.
fn lines(text: &str) -> Vec<&str> {
    // For SPIR-V 1.0, glslang puts comments of its own and this directive ahead of the text.
    let prefaced =
        text.split_once("#line 1\n").filter(|_| text.starts_with("// OpModuleProcessed"));
    let lines: Vec<_> = prefaced.map_or(text, |(_, own)| own).lines().map(str::trim).collect();
    if lines.iter().any(|line| line.starts_with("#line")) { Vec::new() } else { lines }
}

impl Decoder<'_> {
    pub(super) fn debug_line(&mut self, ins: Ins<'_>) -> Result<()> {
        self.build.sites.current = match ins.op {
            Op::Line => Some((self.text(ins.word(0)?), ins.word(1)?)),
            _ => None,
        };
        Ok(())
    }

    pub(super) fn source(&mut self, ins: Ins<'_>) {
        if ins.op == Op::SourceContinued {
            self.continue_source(&ins.string(0));
        } else if let Some(file) = ins.words.get(2).and_then(|&id| self.text(id)) {
            self.build.sites.sources.push((file, ins.string(3)));
        }
    }

    fn continue_source(&mut self, more: &str) {
        self.build.sites.sources.last_mut().into_iter().for_each(|(_, text)| text.push_str(more));
    }

    pub(super) fn debug_info(&mut self, ins: Ins<'_>) -> Result<()> {
        let text = |this: &mut Self, at: usize| -> Result<Option<Arc<str>>> {
            let index = ins.words.get(at).and_then(|&id| this.text(id));
            let text = index.map(|index| this.build.sites.names[index as usize].clone());
            this.spend(text.as_ref().map_or(0, |text| text.len() / 16)).map(|()| text)
        };
        match ins.word(3)? {
            DEBUG_SOURCE => {
                if let Some(file) = self.text(ins.word(4)?) {
                    self.items.insert(ins.word(1)?, Item::Text(file));
                    let text = text(self, 5)?.map(|text| (file, String::from(&*text)));
                    self.build.sites.sources.extend(text);
                }
            }
            DEBUG_SOURCE_CONTINUED => {
                text(self, 4)?.into_iter().for_each(|more| self.continue_source(&more))
            }
            DEBUG_LINE => {
                let (file, line) = (self.text(ins.word(4)?), self.constant(ins.word(5)?).ok());
                self.build.sites.current = line.map(|line| (file, line));
            }
            DEBUG_NO_LINE => self.build.sites.current = None,
            _ => {}
        }
        Ok(())
    }

    /// An index into the names.
    pub(super) fn text(&self, id: u32) -> Option<u32> {
        if let Some(&Item::Text(name)) = self.items.get(&id) { Some(name) } else { None }
    }
}
