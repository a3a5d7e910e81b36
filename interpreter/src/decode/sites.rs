//! Debug lines and names: gives each instruction that can fault a site for its finding.

use alloc::{collections::BTreeMap, string::String, vec, vec::Vec};
use spirv::Op;

use super::{Decoder, Item, module::Ins};
use crate::{
    code::Site,
    error::{LoadError, Result},
};

// Instructions of NonSemantic.Shader.DebugInfo.100.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

pub struct Sites {
    pub sites: Vec<Site>,
    pub names: Vec<String>,
    /// The file and line in force.
    pub current: Site,
    indices: BTreeMap<Site, u16>,
}

impl Sites {
    pub fn new() -> Self {
        let nowhere = Site::default();
        Self {
            sites: vec![nowhere],
            names: Vec::new(),
            current: nowhere,
            indices: [(nowhere, 0)].into(),
        }
    }

    pub fn add_name(&mut self, name: String) -> u32 {
        self.names.push(name);
        self.names.len() as u32 - 1
    }
}

impl Decoder<'_> {
    /// Attributes the next instructions to the current line and to the variable of this name.
    pub(super) fn attribute(&mut self, variable: Option<u32>) -> Result<()> {
        let Sites { sites, indices, current, .. } = &mut self.sites;
        let site = Site { variable, ..*current };
        let next = u16::try_from(sites.len());
        let next = next.map_err(|_| LoadError::TooLarge("65,535 places that access memory"))?;
        self.build.site = *indices.entry(site).or_insert_with(|| {
            sites.push(site);
            next
        });
        Ok(())
    }

    pub(super) fn debug_line(&mut self, ins: Ins<'_>) -> Result<()> {
        self.sites.current = match ins.op {
            Op::Line => self.place(ins.word(0)?, Some(ins.word(1)?)),
            _ => Site::default(),
        };
        Ok(())
    }

    pub(super) fn debug_info(&mut self, ins: Ins<'_>) -> Result<()> {
        match ins.word(3)? {
            DEBUG_SOURCE => {
                if let Some(file) = self.place(ins.word(4)?, None).file {
                    self.items.insert(ins.word(1)?, Item::Text(file));
                }
            }
            DEBUG_LINE => {
                self.sites.current = self.place(ins.word(4)?, self.constant(ins.word(5)?).ok())
            }
            DEBUG_NO_LINE => self.sites.current = Site::default(),
            _ => {}
        }
        Ok(())
    }

    fn place(&self, file: u32, line: Option<u32>) -> Site {
        let file =
            if let Some(&Item::Text(name)) = self.items.get(&file) { Some(name) } else { None };
        Site { variable: None, file, line }
    }
}
