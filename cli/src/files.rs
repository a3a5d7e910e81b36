//! Reading within a limit, and writing so that a file is either as it was or complete.

use crate::limit::Limit;
use crate::report::{About, Result, bad_input};
use std::fs::{self, File};
use std::io::{Read, Write};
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

/// Refuses a path that [`write_all`] could not write, before the work is done. Returns the file
/// that it would replace.
pub fn check_writable(path: &Path) -> Result<Option<PathBuf>> {
    Ok(stage(path).in_file(path)?.map(|(_, target)| target))
}

/// Refuses outputs that cannot be written, or would replace each other or one of the `kept` files.
pub fn check_outputs<'a>(
    outputs: impl IntoIterator<Item = &'a Path>,
    kept: &[(&Path, &str)],
) -> Result<()> {
    let mut targets = Vec::new();
    for output in outputs {
        let Some(target) = check_writable(output)? else { continue };
        let is_target = |path: &Path| path.canonicalize().is_ok_and(|path| path == target);
        if let Some((_, what)) = kept.iter().find(|(path, _)| is_target(path)) {
            return Err(bad_input(format_args!("this is {what}, which would be lost")))
                .in_file(output);
        }
        if targets.contains(&target) {
            return Err(bad_input("the file would be written twice")).in_file(output);
        }
        targets.push(target);
    }
    Ok(())
}

/// Writes each file from its pieces. None is replaced until all are written in full.
pub fn write_all(files: &[(&Path, Vec<&[u8]>)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, pieces) in files {
        staged.extend(write(path, pieces).in_file(path)?);
    }
    staged.into_iter().try_for_each(|(file, target)| {
        file.persist(&target).map(drop).map_err(|failed| failed.error).in_file(&target)
    })
}

fn write(path: &Path, pieces: &[&[u8]]) -> Result<Option<(NamedTempFile, PathBuf)>> {
    let fill = |mut file: &File| pieces.iter().try_for_each(|piece| file.write_all(piece));
    let staged = stage(path)?;
    match &staged {
        Some((file, _)) => fill(file.as_file()).and_then(|()| file.as_file().sync_all())?,
        None => fill(&File::options().write(true).open(path)?)?,
    }
    Ok(staged)
}

/// A temporary file, and the file that it will replace. `None` for a pipe or device, which must
/// stay what it is.
fn stage(path: &Path) -> Result<Option<(NamedTempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    let target = match &existing {
        _ if names_folder || path.is_dir() => return Err(bad_input("this is a folder")),
        Some(found) if !found.is_file() => return Ok(None),
        Some(found) if found.permissions().readonly() => {
            return Err(bad_input("the file is read-only"));
        }
        Some(_) => fs::canonicalize(path)?,
        None => {
            let path = std::path::absolute(path)?;
            fs::canonicalize(path.parent().unwrap_or(&path))?
                .join(path.file_name().unwrap_or_default())
        }
    };
    // Unlike `tempfile_in`, this gives a new file the usual permissions.
    let file = tempfile::Builder::new()
        .prefix(".tidegate-")
        .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    Ok(Some((file, target)))
}
