//! Access to files, whether they are on disk or in memory.

mod boundary;
mod in_memory;
mod locate;
mod overlay;
mod paths;

use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

pub use boundary::{Boundary, nearest_with};
pub use in_memory::InMemory;
pub use locate::Locator;
pub use overlay::Overlay;
pub use paths::{folder_of, normalized, relative, shortened, shown_from, tidied};

use crate::base::source::Source;

pub const MAX_TEXT_BYTES: u64 = 64 << 20;

pub trait Stream: Read + Seek + Send {}

impl<T: Read + Seek + Send> Stream for T {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    File {
        length: u64,
    },
    Folder,
    /// A pipe, socket or device. Reading it could block forever or never end.
    Special,
}

pub struct Listed {
    pub name: OsString,
    /// False for a symbolic link to a folder, so that a directory walk never follows links.
    pub is_folder: bool,
    pub is_link: bool,
}

/// The interface for all file access. It is implemented for the disk, an editor's unsaved texts and a browser's memory.
pub trait Files: Send + Sync {
    fn kind(&self, path: &Path) -> io::Result<FileKind>;

    /// Opens a file. The caller has already checked that `path` is a [`FileKind::File`].
    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Stream>>;

    /// Returns at most `most` entries of a folder, in any order.
    fn list(&self, folder: &Path, most: usize) -> io::Result<Vec<Listed>>;

    /// Returns the canonical path of the folder that relative paths start from.
    fn working_folder(&self) -> &Path;

    /// Returns the file's canonical absolute path, which is the same for all paths that lead to the file.
    fn identity(&self, path: &Path) -> PathBuf {
        normalized(&self.working_folder().join(path))
    }

    fn is_link(&self, _: &Path) -> bool {
        false
    }

    /// Returns the folders that hold many unrelated projects, such as the home folder.
    fn common_folders(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Returns the path of the user's global gitignore file, if there is one.
    fn global_ignore_file(&self) -> Option<PathBuf> {
        None
    }

    /// The full paths of the files that the next commit deletes from a repository.
    fn deleted_files(&self, _repository: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The full paths of the files that git tracks in a repository.
    fn tracked_files(&self, _repository: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Opens a regular file, and returns its stream and its length in bytes.
    fn open(&self, path: &Path) -> io::Result<(Box<dyn Stream>, u64)> {
        match self.kind(path)? {
            FileKind::File { length } => Ok((self.open_file(path)?, length)),
            FileKind::Folder => Err(io::Error::other("it is a folder, not a file")),
            FileKind::Special => Err(io::Error::other("it is a pipe or device, not a file")),
        }
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (stream, length) = self.open(path)?;
        read_limited(stream, length)
    }

    /// Reads the first 1024 bytes of a file, which are enough to detect its type.
    fn start(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        self.open(path)?
            .0
            .take(1024)
            .read_to_end(&mut start)
            .map(|_| start)
    }

    fn source(&self, path: &Path) -> io::Result<Source> {
        Ok(Source::new(path, self.bytes(path)?))
    }
}

/// Returns the sorted names of up to 5000 entries of a folder. They are the candidates for a "did you mean" suggestion.
pub fn names_in(files: &dyn Files, folder: &Path) -> Vec<String> {
    const MOST: usize = 5000;
    let listed = files.list(folder, MOST).unwrap_or_default();
    let mut names = Vec::from_iter(
        listed
            .into_iter()
            .filter_map(|entry| entry.name.into_string().ok()),
    );
    names.sort();
    names
}

pub fn read_limited(stream: impl Read, expected_length: u64) -> io::Result<Vec<u8>> {
    let too_large = || {
        io::Error::other(format!(
            "it is larger than {} MiB, the limit for a text file",
            MAX_TEXT_BYTES >> 20
        ))
    };
    if expected_length > MAX_TEXT_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected_length as usize + 1);
    match stream.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        ..=MAX_TEXT_BYTES => Ok(bytes),
        _ => Err(too_large()),
    }
}

pub fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {}", path.display(), reason(error))
}

/// Returns the error's text without the "(os error 2)" suffix and without the full stop that Windows adds.
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    match text.split_once(" (os error") {
        Some((words, _)) => words.trim_end_matches('.').to_owned(),
        None => text,
    }
}
