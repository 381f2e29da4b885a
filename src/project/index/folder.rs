//! Lists the entries of one folder that caffelint cares about.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::ignore_rules;
use crate::base::files::{self, FileKind};
use crate::project::Project;
use crate::project::settings::Config;

/// The most entries to list in one folder. Listing this many takes about a second.
const MOST_ENTRIES: usize = 1_000_000;

const SOURCE_SUFFIXES: [&str; 5] = ["cpp", "cc", "cu", "hpp", "h"];
const SCRIPT_SUFFIXES: [&str; 8] = ["sh", "bash", "slurm", "sbatch", "pbs", "bat", "cmd", "py"];
/// A file with one of these extensions may be a solver if its name contains "solver".
const TEXT_SUFFIXES: [&str; 6] = ["", "txt", "proto", "cfg", "conf", "config"];
/// Other spellings of "prototxt".
const PROTOTXT_LIKE_SUFFIXES: [&str; 4] = ["pbtxt", "prototext", "protxt", "solver"];

/// The kind of a file, judged only by its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileRole {
    /// A prototxt, according to its extension or the `include` setting.
    Prototxt,
    /// A file that may be a solver with an unusual extension.
    SolverLike,
    /// A script that may start a training run.
    Script,
    /// C++ that may define a layer.
    Source,
}

#[derive(Clone)]
pub struct IndexedFile {
    /// The folder's canonical path joined with the file's name. For a symbolic link, this is not the file's canonical
    /// path.
    pub path: PathBuf,
    pub role: FileRole,
    pub is_link: bool,
    pub is_excluded: bool,
}

#[derive(Default)]
pub(super) struct Folder {
    /// The subfolders, sorted. Symbolic links to folders are left out, so that no walk follows them.
    pub subfolders: Vec<PathBuf>,
    /// The relevant files, sorted by path.
    pub files: Vec<IndexedFile>,
    /// The total number of entries, including irrelevant files.
    pub size: usize,
    pub has_git_files: bool,
    pub has_ignore_rules: bool,
    /// The reason why the folder could not be listed, if listing failed.
    pub error: Option<String>,
    prototxts: OnceLock<Arc<[PathBuf]>>,
}

impl Folder {
    pub fn is_cut_short(&self) -> bool {
        self.size >= MOST_ENTRIES
    }
}

pub(super) fn is_dotted(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn role_by_name(name: &OsStr) -> Option<FileRole> {
    let suffix = Path::new(name).extension().unwrap_or_default();
    let is_among = |suffixes: &[&str]| {
        suffixes
            .iter()
            .any(|known| suffix.eq_ignore_ascii_case(known))
    };
    let says_solver = || name.to_string_lossy().to_lowercase().contains("solver");
    if suffix == "prototxt" || suffix == "pt" {
        Some(FileRole::Prototxt)
    } else if is_among(&SOURCE_SUFFIXES) {
        Some(FileRole::Source)
    } else if is_among(&SCRIPT_SUFFIXES) {
        Some(FileRole::Script)
    } else if is_among(&PROTOTXT_LIKE_SUFFIXES)
        || suffix.eq_ignore_ascii_case("prototxt")
        || is_among(&TEXT_SUFFIXES) && says_solver()
    {
        Some(FileRole::SolverLike)
    } else {
        None
    }
}

fn role_in(folder: &Path, name: &OsStr, config: Option<&Config>) -> Option<FileRole> {
    if config.is_some_and(|config| config.has_includes() && config.includes(&folder.join(name))) {
        Some(FileRole::Prototxt)
    } else {
        role_by_name(name)
    }
}

impl Project<'_> {
    pub(super) fn folder(&self, identity: &Path) -> Arc<Folder> {
        let list = || Arc::new(self.list_folder(identity, MOST_ENTRIES));
        self.index.folders.get(&identity.to_owned(), list)
    }

    pub(super) fn list_folder(&self, identity: &Path, most: usize) -> Folder {
        let mut folder = Folder::default();
        let entries = self.files.list(identity, most).unwrap_or_else(|error| {
            folder.error = Some(files::reason(&error));
            Vec::new()
        });
        folder.size = entries.len();
        let config = self.config_in(identity).ok().flatten();
        for entry in entries {
            let name = &*entry.name;
            folder.has_git_files |= name == ".git" || name == ".gitmodules";
            folder.has_ignore_rules |= ignore_rules::FILES
                .iter()
                .any(|file| file.split('/').next() == name.to_str());
            if entry.is_folder {
                folder.subfolders.push(identity.join(name));
            } else if let Some(role) = role_in(identity, name, config.as_deref()) {
                let path = identity.join(name);
                folder.files.push(IndexedFile {
                    is_excluded: config.as_ref().is_some_and(|config| config.excludes(&path)),
                    is_link: entry.is_link,
                    role,
                    path,
                });
            }
        }
        folder.subfolders.sort();
        folder
            .files
            .sort_by(|left, right| left.path.cmp(&right.path));
        folder
    }

    /// Returns the file's role, or `None` for a kind of file that is not indexed.
    pub(super) fn role_of(&self, path: &Path) -> Option<FileRole> {
        let folder = self.full_folder_of(path);
        let config = self.config_in(&folder).ok().flatten();
        role_in(&folder, path.file_name()?, config.as_deref())
    }

    /// Whether checking a folder includes this file. The file must match by extension or by `include`, and must not be
    /// excluded.
    pub fn is_prototxt(&self, path: &Path) -> bool {
        let is_excluded = matches!(self.config_for_listed(path), Ok(Some((config, full_path))) if config.excludes(&full_path));
        self.role_of(path) == Some(FileRole::Prototxt) && !is_excluded
    }

    /// Returns the sorted canonical paths of the prototxt files directly in a folder. Files that git ignores are included,
    /// because the user asked to check a file in this folder.
    pub fn prototxts_in(&self, folder: &Path) -> Arc<[PathBuf]> {
        let folder = self.folder(folder);
        let visible = folder.files.iter().filter(|file| !is_dotted(&file.path));
        folder
            .prototxts
            .get_or_init(|| self.prototxts_among(visible).into())
            .clone()
    }

    /// Returns the canonical paths of the prototxt files among `files`, sorted.
    pub(super) fn prototxts_among<'f>(
        &self,
        files: impl Iterator<Item = &'f IndexedFile>,
    ) -> Vec<PathBuf> {
        // An empty `.pt` file is treated as a checkpoint that PyTorch has not written yet.
        let is_checkpoint = |path: &Path| {
            path.extension().is_some_and(|suffix| suffix == "pt")
                && (matches!(self.files.kind(path), Ok(FileKind::File { length: 0 }))
                    || self.is_pytorch(path))
        };
        let identity = |file: &IndexedFile| {
            if file.is_link {
                self.identity(&file.path)
            } else {
                file.path.clone()
            }
        };
        let mut identities: Vec<PathBuf> = files
            .filter(|file| {
                file.role == FileRole::Prototxt && !file.is_excluded && !is_checkpoint(&file.path)
            })
            .map(identity)
            .collect();
        identities.sort();
        identities.dedup();
        identities
    }
}
