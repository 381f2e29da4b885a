//! Finds the files that a prototxt names. Caffe resolves relative paths against the folder that it is started in, and
//! the prototxt does not say which folder that is, so the locator tries several.

use std::cell::RefCell;
use std::path::{Component, Path, PathBuf, Prefix};

use rustc_hash::FxHashMap;

use super::{Boundary, Files, shortened, tidied};

pub struct Locator<'a> {
    files: &'a dyn Files,
    /// The folders in which Caffe may be started, with the most likely first.
    starts: Vec<PathBuf>,
    /// The canonical path of the prototxt whose paths are being resolved.
    owner: PathBuf,
    /// Caches the results. Several layers and rules ask for the same name, and each miss tries every folder in
    /// `starts`.
    found: RefCell<FxHashMap<String, Option<PathBuf>>>,
    /// True if the user has named the folder that Caffe is started in. A file that is not there is then certainly
    /// missing.
    pub is_rooted: bool,
}

impl<'a> Locator<'a> {
    /// Creates a locator for the paths written in the prototxt files `identities` (canonical paths). If the folder `root` exists,
    /// the locator searches only there.
    pub fn new(files: &'a dyn Files, root: Option<&Path>, identities: &[&Path]) -> Self {
        let owner = identities
            .first()
            .copied()
            .unwrap_or(files.working_folder())
            .to_owned();
        if let Some(root) = root.filter(|root| files.kind(root).is_ok()) {
            return Self {
                files,
                starts: vec![root.to_owned()],
                owner,
                found: RefCell::default(),
                is_rooted: true,
            };
        }
        let above = identities.iter().flat_map(|file| file.ancestors().skip(1));
        let mut starts = Vec::new();
        for folder in above.chain([files.working_folder()]) {
            let start = shortened(files.working_folder(), folder);
            if !starts.contains(&start) {
                starts.push(start);
            }
        }
        Self {
            files,
            starts,
            owner,
            found: RefCell::default(),
            is_rooted: false,
        }
    }

    /// Removes the working folder from the search, unless it contains `file`.
    pub fn regardless_of_working_folder(mut self, file: &Path) -> Self {
        if !self.is_rooted && !file.starts_with(self.files.working_folder()) {
            self.starts.retain(|start| start != Path::new("."));
        }
        self
    }

    /// Searches `folder` first, because a script starts Caffe there. Has no effect if the user has set `--root`.
    pub fn preferring(mut self, folder: Option<&Path>) -> Self {
        if let Some(folder) = folder.filter(|_| !self.is_rooted) {
            let start = shortened(self.files.working_folder(), folder);
            self.starts.retain(|other| *other != start);
            self.starts.insert(0, start);
        }
        self
    }

    pub fn starts(&self) -> &[PathBuf] {
        &self.starts
    }

    /// Whether a message is allowed to quote this file's contents. Only files inside the project are allowed, so that a pull
    /// request cannot print arbitrary files into a CI log.
    pub fn may_quote(&self, path: &Path) -> bool {
        Boundary::around(self.files, &self.owner).contains(self.files, &self.files.identity(path))
    }

    /// Whether the path leads to a Windows network share or device, other than the share that holds the model. caffelint must not
    /// open these paths, because Windows would send the user's credentials to the remote host.
    pub fn is_remote(&self, name: &str) -> bool {
        let start = name
            .bytes()
            .take(4)
            .map(|byte| if byte == b'\\' { b'/' } else { byte });
        let is_special = matches!(
            Vec::from_iter(start)[..],
            [b'/', b'/', ..] | [b'/', b'?', b'?', b'/']
        );
        if !cfg!(windows) || !is_special {
            return false;
        }
        let path = tidied(name.as_ref());
        let first = path.components().next();
        let is_drive = matches!(first, Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::Disk(_)));
        let is_known = |known: &Path| {
            matches!(first, Some(Component::Prefix(_)))
                && tidied(known).components().next() == first
        };
        !is_drive && !is_known(&self.owner) && !self.starts.iter().any(|start| is_known(start))
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        if name.is_empty() || self.is_remote(name) {
            return None;
        }
        let mut candidates = self.starts.iter().map(|start| tidied(&start.join(name)));
        let look_up = || candidates.find(|path| self.files.kind(path).is_ok());
        self.found
            .borrow_mut()
            .entry(name.to_owned())
            .or_insert_with(look_up)
            .clone()
    }
}
