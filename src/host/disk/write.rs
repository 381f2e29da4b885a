//! Replaces files atomically, so that no file is ever seen half written.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{InterruptGuard, system};
use crate::base::files::cannot_write;

/// Writes a temporary file next to the target, following links, and renames it over the target.
/// Fails without a change if the target no longer contains `expected`, or if its owner, attributes
/// or hard links cannot be kept.
pub fn write_whole(path: &Path, bytes: &[u8], expected: Option<&[u8]>) -> io::Result<()> {
    let _guard = InterruptGuard::hold();
    stage(path, |file| file.write_all(bytes))?.commit(expected)
}

/// Like [`write_whole`], for contents that are too large to hold in memory.
pub fn write_streamed(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let _guard = InterruptGuard::hold();
    stage(path, write)?.commit(None)
}

pub struct Replacement<'a> {
    pub path: &'a Path,
    pub before: &'a [u8],
    pub after: &'a [u8],
}

/// Replaces all of the files or none. All temporary files are written before the first rename, and
/// the old texts are restored if a rename fails. Ctrl-C cancels before the first rename, and is
/// delayed after it.
pub fn write_all_or_none(files: &[Replacement]) -> Result<(), String> {
    let failure = |file: &Replacement, error: io::Error| cannot_write(file.path, &error);
    let guard = InterruptGuard::hold();
    let mut staged = Vec::new();
    for file in files {
        let new = stage(file.path, |new| new.write_all(file.after));
        staged.push(new.map_err(|error| format!("nothing was changed: {}", failure(file, error)))?);
        if guard.is_interrupted() {
            return Err("nothing was changed: interrupted".to_owned());
        }
    }
    for (done, (file, new)) in files.iter().zip(staged).enumerate() {
        let Err(error) = new.commit(Some(file.before)) else {
            continue;
        };
        let mut stuck = Vec::new();
        for earlier in &files[..done] {
            if write_whole(earlier.path, earlier.before, Some(earlier.after)).is_err() {
                stuck.push(earlier.path.display().to_string());
            }
        }
        let failure = failure(file, error);
        if stuck.is_empty() {
            return Err(format!("nothing was changed: {failure}"));
        }
        return Err(format!(
            "{failure}. These were changed, and could not be put back: {}",
            stuck.join(", ")
        ));
    }
    Ok(())
}

/// A fully written temporary file next to the file that it will replace. It is closed after writing, because one run
/// can create thousands of them.
struct Staged {
    new: TempPath,
    target: PathBuf,
}

fn stage(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<Staged> {
    if let Ok(missing) = fs::read_link(path)
        && !path.exists()
    {
        return Err(io::Error::other(format!(
            "it is a link to {}, which does not exist",
            missing.display()
        )));
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let old = match fs::metadata(&target) {
        Ok(metadata) => Some(open_for_replacing(&target, &metadata)?),
        Err(_) => None,
    };
    let create = |path: &Path| File::create_new(path);
    let mut new = tempfile::Builder::new()
        .prefix(".caffelint")
        .make_in(target.parent().unwrap_or(&target), create)?;
    if let Some(old) = old {
        system::copy_metadata(&old, new.as_file())?;
    }
    write(new.as_file_mut())?;
    new.as_file().sync_all()?;
    Ok(Staged {
        new: new.into_temp_path(),
        target,
    })
}

impl Staged {
    fn commit(self, expected: Option<&[u8]>) -> io::Result<()> {
        let Self { mut new, target } = self;
        if expected.is_some_and(|expected| fs::read(&target).ok().as_deref() != Some(expected)) {
            return Err(io::Error::other(
                "another program changed it in the meantime",
            ));
        }
        // Do not use `persist`: on Windows it clears the attributes, and fails on a long path or a
        // file that is being read.
        fs::rename(&new, &target)?;
        new.disable_cleanup(true);
        Ok(())
    }
}

fn open_for_replacing(path: &Path, metadata: &Metadata) -> io::Result<File> {
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    if metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    // Check that the file itself is writable, because a rename only needs write access to the
    // folder.
    let file = system::open_for_writing(path)?;
    if system::hard_links(&file)? > 1 {
        return Err(io::Error::other(
            "it has other hard links, which would keep the old text",
        ));
    }
    Ok(file)
}
