//! Finding, reading and writing files, whatever they hold.

mod interrupt;
mod listing;
mod locate;
mod overlay;
mod write;

use std::fs;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

pub use interrupt::InterruptGuard;
pub use listing::{files_below, levels_below};
pub use locate::{Locator, absolute, folders_in, relative, tidied};
pub use overlay::Overlay;
pub use write::{Replacement, write_all_or_none, write_whole};

use crate::source::Source;

pub const MAX_TEXT_BYTES: u64 = 64 << 20;

pub trait Stream: Read + Seek + Send {}

impl<T: Read + Seek + Send> Stream for T {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    File {
        length: u64,
    },
    Folder,
    /// A pipe, socket or device, which could block for ever or never end.
    Special,
}

/// The analysis's only way to other files, so that an editor can hand it unsaved text.
pub trait Files: Sync {
    fn entry(&self, path: &Path) -> io::Result<Entry>;

    /// Only called for an [`Entry::File`].
    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Stream>>;

    /// One name for a file that may be reached by several.
    fn identity(&self, path: &Path) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
    }

    /// The file and its length.
    fn open(&self, path: &Path) -> io::Result<(Box<dyn Stream>, u64)> {
        match self.entry(path)? {
            Entry::File { length } => Ok((self.open_file(path)?, length)),
            Entry::Folder => Err(io::Error::other("it is a folder, not a file")),
            Entry::Special => Err(io::Error::other("it is a pipe or device, not a file")),
        }
    }

    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (stream, length) = self.open(path)?;
        read_limited(stream, length)
    }

    /// Enough of a file to tell its kind.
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

/// An error without its "(os error 2)".
pub fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

pub struct Disk;

impl Files for Disk {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        fs::metadata(path).map(|found| match found.file_type() {
            kind if kind.is_file() => Entry::File {
                length: found.len(),
            },
            kind if kind.is_dir() => Entry::Folder,
            _ => Entry::Special,
        })
    }

    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Stream>> {
        Ok(Box::new(fs::File::open(path)?))
    }
}
