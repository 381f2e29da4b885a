use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{FileKind, Files, Listed, Stream};

const FEW_TEXTS: usize = 64;

/// A file system in which unsaved texts hide the saved files. The texts come from an editor, from standard input, or
/// from fixes that are being tried.
#[derive(Clone)]
pub struct Overlay {
    saved: Arc<dyn Files>,
    /// The unsaved texts, keyed by canonical path.
    texts: FxHashMap<PathBuf, Arc<[u8]>>,
}

impl Overlay {
    pub fn on(saved: impl Files + 'static) -> Self {
        Self {
            saved: Arc::new(saved),
            texts: FxHashMap::default(),
        }
    }

    pub fn set(&mut self, path: &Path, bytes: Vec<u8>) {
        self.texts.insert(self.identity(path), bytes.into());
    }

    pub fn remove(&mut self, path: &Path) {
        self.texts.remove(&self.identity(path));
    }

    fn text(&self, path: &Path) -> Option<&Arc<[u8]>> {
        // Finding a canonical path is slow, so first compare the file name with the names of the unsaved files. On a
        // case-sensitive system, a different name means a different file, unless the path is a symbolic link.
        let has_known_name = || {
            self.texts
                .keys()
                .any(|known| known.file_name() == path.file_name())
        };
        let is_other_file = || {
            cfg!(target_os = "linux")
                && self.texts.len() <= FEW_TEXTS
                && !has_known_name()
                && !self.is_link(path)
        };
        if self.texts.is_empty() || is_other_file() {
            return None;
        }
        self.texts.get(&self.identity(path))
    }
}

impl Files for Overlay {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        match self.text(path) {
            Some(text) => Ok(FileKind::File {
                length: text.len() as u64,
            }),
            None => self.saved.kind(path),
        }
    }

    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Stream>> {
        match self.text(path) {
            Some(text) => Ok(Box::new(Cursor::new(text.clone()))),
            None => self.saved.open_file(path),
        }
    }

    fn list(&self, folder: &Path, most: usize) -> io::Result<Vec<Listed>> {
        let mut listed = self.saved.list(folder, most)?;
        let unsaved = self
            .texts
            .keys()
            .filter(|path| path.parent() == Some(folder));
        for name in unsaved.filter_map(|path| path.file_name()) {
            if listed.len() < most && listed.iter().all(|known| known.name != name) {
                listed.push(Listed {
                    name: name.to_owned(),
                    is_folder: false,
                    is_link: false,
                });
            }
        }
        Ok(listed)
    }

    fn working_folder(&self) -> &Path {
        self.saved.working_folder()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.saved.identity(path)
    }

    fn is_link(&self, path: &Path) -> bool {
        self.saved.is_link(path)
    }

    fn global_ignore_file(&self) -> Option<PathBuf> {
        self.saved.global_ignore_file()
    }

    fn deleted_files(&self, repository: &Path) -> Vec<PathBuf> {
        self.saved.deleted_files(repository)
    }

    fn tracked_files(&self, repository: &Path) -> Vec<PathBuf> {
        self.saved.tracked_files(repository)
    }

    fn common_folders(&self) -> Vec<PathBuf> {
        self.saved.common_folders()
    }
}
