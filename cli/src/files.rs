//! Reading within a limit, and writing so that a file is either as it was or complete.

use crate::interrupt::{self, Interrupt};
use crate::limit::Limit;
use crate::report::{About, Result, bad_input};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Reads a file or pipe, whose header may take `spare_bytes` beyond the limit.
pub fn read(path: &Path, limit: Limit, spare_bytes: u64) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    let most = limit.1.saturating_add(spare_bytes);
    let check = |size| if size > most { limit.check(size) } else { Ok(()) };
    check(file.metadata()?.len())?;
    let mut bytes = Vec::new();
    file.take(most.saturating_add(1)).read_to_end(&mut bytes)?;
    check(bytes.len() as u64).map(|()| bytes)
}

/// The text in `bytes`, without the mark that Windows editors put first.
pub fn text(bytes: &[u8]) -> Result<&str> {
    let text = str::from_utf8(bytes)
        .map_err(|error| bad_input(format_args!("{error}; save the file as UTF-8")))?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// Refuses, before the work is done, an output that [`write_all`] could not write, or that would
/// replace another output or one of the `kept` files. Each of those comes with what it is.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a Path>,
    kept: &[(&Path, &str)],
) -> Result<()> {
    let mut targets = Vec::new();
    for output in outputs {
        let Some(target) = target(output).in_file(output)? else { continue };
        let is_target = |path: &Path| path.canonicalize().is_ok_and(|path| path == target);
        if let Some((_, what)) = kept.iter().find(|(path, _)| is_target(path)) {
            return Err(bad_input(format_args!("this is {what}, which would be lost")))
                .in_file(output);
        }
        if targets.contains(&target) {
            return Err(bad_input("the file would be written twice")).in_file(output);
        }
        // A file without a name, which no signal can leave behind.
        tempfile::tempfile_in(folder(&target)).in_file(output)?;
        targets.push(target);
    }
    Ok(())
}

/// Writes each file from its pieces. None is replaced until all are written in full.
pub fn write_all(files: &[(&Path, Vec<&[u8]>)]) -> Result<()> {
    let mut regular = Vec::new();
    // A pipe may block for ever, so pipes go while there is no temporary file.
    for (path, pieces) in files {
        match target(path).in_file(path)? {
            Some(target) => regular.push((path, pieces, target)),
            None => write_through(path, pieces).in_file(path)?,
        }
    }
    interrupt::deferred(|interrupt| {
        let mut staged = Vec::new();
        for (path, pieces, target) in &regular {
            staged.push((stage(target, pieces, interrupt).in_file(path)?, target));
        }
        interrupt.check()?;
        staged.into_iter().try_for_each(|(file, target)| {
            file.persist(target).map(drop).map_err(|failed| failed.error).in_file(target)
        })
    })
}

fn write_through(path: &Path, pieces: &[&[u8]]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    pieces.iter().try_for_each(|piece| file.write_all(piece))
}

/// A temporary file that is ready to replace `target`.
fn stage(target: &Path, pieces: &[&[u8]], interrupt: &Interrupt) -> io::Result<NamedTempFile> {
    // Unlike `tempfile_in`, this gives a new file the usual permissions.
    let mut file = tempfile::Builder::new()
        .prefix(".tidegate-")
        .make_in(folder(target), |path| File::create_new(path))?;
    if let Ok(existing) = fs::metadata(target) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    for chunk in pieces.iter().flat_map(|piece| piece.chunks(1 << 20)) {
        interrupt.check()?;
        file.as_file_mut().write_all(chunk)?;
    }
    file.as_file().sync_all().map(|()| file)
}

/// The file that writing to `path` replaces. `None` for a pipe or device, which must stay what it is.
fn target(path: &Path) -> Result<Option<PathBuf>> {
    let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match fs::metadata(path) {
        _ if names_folder || path.is_dir() => Err(bad_input("this is a folder")),
        Ok(found) if !found.is_file() => Ok(None),
        Ok(found) if found.permissions().readonly() => Err(bad_input("the file is read-only")),
        Ok(_) => Ok(Some(fs::canonicalize(path)?)),
        Err(_) => {
            let path = std::path::absolute(path)?;
            Ok(Some(fs::canonicalize(folder(&path))?.join(path.file_name().unwrap_or_default())))
        }
    }
}

fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
