//! The arguments that name a kernel, choose its entry point and set its constants, for SPIR-V and WGSL
//! alike.

use crate::report::{Result, bad_input};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use tidegate::{Scalar, ScalarType};

#[derive(clap::Args)]
pub struct KernelArgs {
    /// A SPIR-V module, or WGSL source in a .wgsl file
    pub kernel: PathBuf,
    /// The entry point; needed only if the module has several
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Sets a specialization constant, by id or name, to an integer, a float, true or false
    #[arg(long, value_name = "ID=VALUE")]
    pub spec: Vec<Spec>,
}

#[derive(Clone)]
pub struct Spec {
    pub key: String,
    pub value: String,
}

impl Spec {
    pub fn names(&self, id: Option<u32>, name: &str) -> bool {
        self.key.parse().map_or(self.key == name, |key| id == Some(key))
    }
}

impl FromStr for Spec {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
        let (key, value) = parts.ok_or("expected ID=VALUE, such as 0=256")?;
        Ok(Self { key: key.trim().into(), value: value.into() })
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--spec {}={}", self.key, self.value)
    }
}

/// A specialization constant, or a WGSL override, whose id is optional and whose default may be
/// an expression.
pub struct Declared {
    pub id: Option<u32>,
    pub name: String,
    pub ty: ScalarType,
    pub default: Option<Scalar>,
}

pub fn choose_entry(entries: &[String], wanted: Option<&str>) -> Result<usize> {
    let names = entries.join(", ");
    match wanted {
        _ if entries.is_empty() => Err(bad_input("the module has no compute entry point")),
        None if entries.len() == 1 => Ok(0),
        None => Err(bad_input(format_args!("choose an entry point with --entry: {names}"))),
        Some(wanted) => entries.iter().position(|name| name == wanted).ok_or_else(|| {
            bad_input(format_args!("no compute entry point is named `{wanted}`; there is {names}"))
        }),
    }
}
