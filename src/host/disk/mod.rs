//! Access to the real file system.

mod git;
mod interrupt;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod write;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs, io};

pub use interrupt::InterruptGuard;
pub use write::{Replacement, write_all_or_none, write_streamed, write_whole};

use crate::base::files::{FileKind, Files, Listed, Stream, normalized, tidied};

pub struct Disk;

impl Files for Disk {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        fs::metadata(path).map(|found| match found.file_type() {
            kind if kind.is_file() => FileKind::File {
                length: found.len(),
            },
            kind if kind.is_dir() => FileKind::Folder,
            _ => FileKind::Special,
        })
    }

    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Stream>> {
        Ok(Box::new(fs::File::open(path)?))
    }

    fn list(&self, folder: &Path, most: usize) -> io::Result<Vec<Listed>> {
        let listed = |entry: fs::DirEntry| Listed {
            is_folder: entry.file_type().is_ok_and(|kind| kind.is_dir()),
            is_link: entry.file_type().is_ok_and(|kind| kind.is_symlink()),
            name: entry.file_name(),
        };
        Ok(fs::read_dir(folder)?
            .flatten()
            .take(most)
            .map(listed)
            .collect())
    }

    fn working_folder(&self) -> &Path {
        static FOLDER: LazyLock<PathBuf> =
            LazyLock::new(|| real_path(".".as_ref()).unwrap_or_default());
        &FOLDER
    }

    /// Returns the canonical path. For a file that does not exist yet, such as a new file in an
    /// editor, only its folder is canonicalised.
    fn identity(&self, path: &Path) -> PathBuf {
        let in_its_folder = || Some(real_path(path.parent()?)?.join(path.file_name()?));
        let real = real_path(path).or_else(in_its_folder);
        real.unwrap_or_else(|| normalized(&self.working_folder().join(path)))
    }

    fn is_link(&self, path: &Path) -> bool {
        path.is_symlink()
    }

    fn global_ignore_file(&self) -> Option<PathBuf> {
        ignore::gitignore::gitconfig_excludes_path()
    }

    fn deleted_files(&self, repository: &Path) -> Vec<PathBuf> {
        git::deleted_files(repository)
    }

    fn tracked_files(&self, repository: &Path) -> Vec<PathBuf> {
        git::tracked_files(repository)
    }

    fn common_folders(&self) -> Vec<PathBuf> {
        let folders = [env::temp_dir(), "/tmp".into()]
            .into_iter()
            .chain(env::home_dir());
        folders.map(|folder| self.identity(&folder)).collect()
    }
}

pub fn is_read_only(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.permissions().readonly())
}

fn real_path(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(path).ok().map(|real| tidied(&real))
}
