//! Caffe resolves paths against the folder that it is started in, which a file does not state.

use std::path::{Component, Path, PathBuf};

use super::Files;

pub struct Locator<'a> {
    files: &'a dyn Files,
    /// Where Caffe may be started, the likeliest first.
    starts: Vec<PathBuf>,
    /// The user has said where Caffe is started, so what is not found there is missing.
    pub is_rooted: bool,
}

impl<'a> Locator<'a> {
    /// Under a `root` that this machine has, a path is looked up there alone.
    pub fn new(files: &'a dyn Files, root: Option<&Path>, file: &Path) -> Self {
        if let Some(root) = root
            && files.entry(root).is_ok()
        {
            return Self {
                files,
                starts: vec![root.to_owned()],
                is_rooted: true,
            };
        }
        let mut starts: Vec<PathBuf> = folders_above(file).collect();
        let working_folder = PathBuf::new();
        if !starts.contains(&working_folder) {
            starts.push(working_folder);
        }
        Self {
            files,
            starts,
            is_rooted: false,
        }
    }

    pub fn find(&self, name: &str) -> Option<PathBuf> {
        if name.is_empty() {
            return None;
        }
        let mut candidates = self.starts.iter().map(|start| tidied(&start.join(name)));
        candidates.find(|path| self.files.entry(path).is_ok())
    }
}

/// Links are followed only where `..` makes that necessary, so a linked folder stays where the user put it.
pub fn absolute(path: &Path) -> PathBuf {
    let climbs = path.components().any(|part| part == Component::ParentDir);
    let full = if climbs {
        std::fs::canonicalize(path)
    } else {
        std::path::absolute(path)
    };
    tidied(full.as_deref().unwrap_or(path))
}

/// A file's folder and its ancestors: relative as far as its path is, so that messages stay short.
fn folders_above(file: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let climbs = file.components().any(|part| part == Component::ParentDir);
    let file = if climbs {
        std::fs::canonicalize(file).unwrap_or_else(|_| file.to_owned())
    } else {
        file.to_owned()
    };
    let mut folders: Vec<PathBuf> = file.ancestors().skip(1).map(Path::to_owned).collect();
    if file.is_relative() {
        folders.extend(
            std::env::current_dir()
                .iter()
                .flat_map(|current| current.ancestors().skip(1))
                .map(Path::to_owned),
        );
    }
    folders.into_iter()
}

pub fn tidied(path: &Path) -> PathBuf {
    let tidy: PathBuf = path
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect();
    if tidy.as_os_str().is_empty() {
        ".".into()
    } else {
        tidy
    }
}

/// The way from a folder to a file, both given in full. It has `/` on every system.
pub fn relative(folder: &Path, file: &Path) -> String {
    let shared = folder
        .iter()
        .zip(file)
        .take_while(|(own, other)| own == other)
        .count();
    let up = folder.iter().skip(shared).map(|_| "..".into());
    let down = file.iter().skip(shared).map(|name| name.to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

/// The names of the folders in a folder, sorted. None if it cannot be read.
pub fn folders_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.path().is_dir());
    let mut names: Vec<String> = folders
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}
