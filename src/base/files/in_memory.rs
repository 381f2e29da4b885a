use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{FileKind, Files, Listed, Stream};

/// An in-memory file system for the browser and for tests. A folder exists if it contains at least one file.
#[derive(Clone, Default)]
pub struct InMemory {
    /// The contents of each file, keyed by its absolute path.
    files: BTreeMap<PathBuf, Arc<[u8]>>,
}

impl InMemory {
    pub fn set(&mut self, path: &Path, bytes: Vec<u8>) {
        self.files.insert(self.identity(path), bytes.into());
    }

    /// Returns the paths of all files at or below `full_path`, relative to `full_path`.
    fn below<'s>(&'s self, full_path: &'s Path) -> impl Iterator<Item = &'s Path> {
        let from_there = self.files.range(full_path.to_owned()..);
        from_there.map_while(move |(path, _)| path.strip_prefix(full_path).ok())
    }
}

impl Files for InMemory {
    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        let path = self.identity(path);
        match self.files.get(&path) {
            Some(bytes) => Ok(FileKind::File {
                length: bytes.len() as u64,
            }),
            None if self.below(&path).next().is_some() => Ok(FileKind::Folder),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn open_file(&self, path: &Path) -> io::Result<Box<dyn Stream>> {
        let bytes = self.files.get(&self.identity(path));
        Ok(Box::new(Cursor::new(
            bytes.ok_or(io::ErrorKind::NotFound)?.clone(),
        )))
    }

    fn list(&self, folder: &Path, most: usize) -> io::Result<Vec<Listed>> {
        let folder = self.identity(folder);
        let first_step = |path: &Path| {
            let mut steps = path.iter();
            Some((steps.next()?.to_owned(), steps.next().is_some()))
        };
        let entries: BTreeSet<_> = self.below(&folder).filter_map(first_step).collect();
        let listed = entries.into_iter().map(|(name, is_folder)| Listed {
            name,
            is_folder,
            is_link: false,
        });
        Ok(listed.take(most).collect())
    }

    fn working_folder(&self) -> &Path {
        Path::new("/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_follow_from_the_files() {
        let mut files = InMemory::default();
        for path in ["a/b/net", "a/solver", "a.b"] {
            files.set(path.as_ref(), b"text".into());
        }
        let listed = files.list("/a".as_ref(), 9).unwrap();
        let listed: Vec<_> = listed
            .iter()
            .map(|one| (one.name.to_str().unwrap(), one.is_folder))
            .collect();
        assert_eq!(listed, [("b", true), ("solver", false)]);
        assert_eq!(files.bytes("a/b/../solver".as_ref()).unwrap(), b"text");
        assert!(files.kind("a/b".as_ref()).unwrap() == FileKind::Folder);
        assert!(files.kind("a/net".as_ref()).is_err());
    }
}
