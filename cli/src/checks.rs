//! The flags that say what the simulator checks and allows, which every command that checks takes.

use crate::files;
use crate::limit::Limit;
use crate::report::{About, Result, bad_input, note};
use std::path::{Path, PathBuf};
use tidegate::sim::{Allowance, SimBuilder};

#[derive(clap::Args)]
#[command(next_help_heading = "Checks on the simulator")]
pub struct CheckArgs {
    /// Counts such findings instead of failing. KIND may also be same-value-race,
    /// read-past-buffer or no-host-barrier, and NAME is a variable
    #[arg(long, value_name = "KIND[:NAME][@FILE[:LINE]]")]
    allow: Vec<Allowance>,
    /// Reads one such allowance from each line of a file
    #[arg(long, value_name = "FILE")]
    allow_file: Vec<PathBuf>,
    /// Turns off the checks inside kernels
    #[arg(long)]
    pub no_checks: bool,
    /// Operations that one workgroup may take before it counts as endless
    #[arg(long, value_name = "N")]
    pub step_limit: Option<u64>,
}

impl CheckArgs {
    /// `settings` as the flags change them. The command shows what kernels print, so it has no echo.
    pub fn apply(&self, settings: SimBuilder) -> Result<SimBuilder> {
        let mut settings = settings.kernel_checks(!self.no_checks).echo_debug_lines(false);
        settings = self.step_limit.into_iter().fold(settings, SimBuilder::step_limit);
        Ok(self.allowances()?.into_iter().fold(settings, SimBuilder::allowance))
    }

    pub fn allowances(&self) -> Result<Vec<Allowance>> {
        let mut all = self.allow.clone();
        for path in &self.allow_file {
            all.extend(read_allowances(path).in_file(path)?);
        }
        Ok(all)
    }

    /// These flags as they would be typed.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let allowed = self.allow.iter().map(|it| format!("--allow={it}"));
        let files = self.allow_file.iter().map(|path| format!("--allow-file={}", path.display()));
        let limit = self.step_limit.map(|steps| format!("--step-limit={steps}"));
        allowed.chain(files).chain(limit).chain(self.no_checks.then(|| "--no-checks".into()))
    }

    /// The files that these flags read, for [`files::check_outputs`].
    pub fn files(&self) -> impl Iterator<Item = (&Path, &'static str)> {
        self.allow_file.iter().map(|path| (&**path, "a list of allowances"))
    }

    /// Says which of the given flags, and of `others`, mean nothing to Vulkan.
    pub fn note_ignored(&self, others: &[(&str, bool)]) {
        let own = [
            ("--allow", !self.allow.is_empty()),
            ("--allow-file", !self.allow_file.is_empty()),
            ("--step-limit", self.step_limit.is_some()),
        ];
        for (flag, _) in others.iter().chain(&own).filter(|(_, is_given)| *is_given) {
            note(format_args!("{flag} is ignored: it needs --backend sim"));
        }
    }
}

fn read_allowances(path: &Path) -> Result<Vec<Allowance>> {
    let bytes = files::read(path, Limit("the most bytes in a list of allowances", 1 << 20), 0)?;
    Allowance::list(files::text(&bytes)?).map_err(bad_input)
}
