use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Disk, Entry, Files, Stream};

/// The disk, under texts that are not saved: an editor's, standard input, or fixes that are being tried.
#[derive(Clone, Default)]
pub struct Overlay {
    texts: FxHashMap<PathBuf, Arc<[u8]>>,
}

impl Overlay {
    pub fn set(&mut self, path: &Path, bytes: Vec<u8>) {
        self.texts.insert(self.identity(path), bytes.into());
    }

    pub fn remove(&mut self, path: &Path) {
        self.texts.remove(&self.identity(path));
    }

    fn text(&self, path: &Path) -> Option<&Arc<[u8]>> {
        if self.texts.is_empty() {
            None
        } else {
            self.texts.get(&self.identity(path))
        }
    }
}

impl Files for Overlay {
    fn entry(&self, path: &Path) -> io::Result<Entry> {
        self.text(path).map_or_else(
            || Disk.entry(path),
            |text| {
                Ok(Entry::File {
                    length: text.len() as u64,
                })
            },
        )
    }

    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Stream>> {
        self.text(path).map_or_else(
            || Disk.open_file(path),
            |text| Ok(Box::new(Cursor::new(text.clone()))),
        )
    }
}
