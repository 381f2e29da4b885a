//! Caffe resolves paths against the folder that it is started in, which a file does not state.

use std::path::{Path, PathBuf};

use super::{Files, shortened, tidied};

pub struct Locator<'a> {
    files: &'a dyn Files,
    /// Where Caffe may be started, the likeliest first.
    starts: Vec<PathBuf>,
    /// The user has said where Caffe is started, so what is not found there is missing.
    pub is_rooted: bool,
}

impl<'a> Locator<'a> {
    /// For the paths in the files with these identities. Under a `root` that this machine has, it looks there alone.
    pub fn new(files: &'a dyn Files, root: Option<&Path>, identities: &[&Path]) -> Self {
        if let Some(root) = root.filter(|root| files.kind(root).is_ok()) {
            return Self {
                files,
                starts: vec![root.to_owned()],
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
            is_rooted: false,
        }
    }

    /// The working folder counts only if it lies above the file.
    pub fn regardless_of_working_folder(mut self, file: &Path) -> Self {
        if !self.is_rooted && !file.starts_with(self.files.working_folder()) {
            self.starts.retain(|start| start != Path::new("."));
        }
        self
    }

    /// Looks first in the folder from which a script starts Caffe, unless the user has named a root.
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

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        if name.is_empty() {
            return None;
        }
        let mut candidates = self.starts.iter().map(|start| tidied(&start.join(name)));
        candidates.find(|path| self.files.kind(path).is_ok())
    }
}
