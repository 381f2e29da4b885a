//! Decides which files belong to the user's project. A prototxt can name any path, but caffelint does not edit or quote the files
//! that it names outside the project.

use std::path::{Path, PathBuf};

use super::{FileKind, Files};

/// Returns the nearest folder at or above `start` that contains `name`. The search stops before it reaches a folder
/// that many projects share, such as a home folder that is kept in Git.
pub fn nearest_with<'p>(files: &dyn Files, start: &'p Path, name: &str) -> Option<&'p Path> {
    let common = files.common_folders();
    start
        .ancestors()
        .take_while(|folder| !common.iter().any(|shared| shared == folder))
        .find(|folder| files.kind(&folder.join(name)).is_ok())
}

/// The project that contains a file or folder that the user named.
pub struct Boundary {
    named: PathBuf,
    repository: Option<PathBuf>,
    top: PathBuf,
}

impl Boundary {
    /// Finds the project around `named`, which must be a canonical path (see [`Files::identity`]). Outside a Git
    /// repository, the project is the working folder if that contains `named`, or else the named file's folder.
    pub fn around(files: &dyn Files, named: &Path) -> Self {
        let folder = match files.kind(named) {
            Ok(FileKind::Folder) => named,
            _ => named.parent().unwrap_or(named),
        };
        let repository = nearest_with(files, folder, ".git");
        let working = Some(files.working_folder()).filter(|working| {
            folder.starts_with(working)
                && !files
                    .common_folders()
                    .iter()
                    .any(|common| common == working)
        });
        Self {
            named: named.to_owned(),
            repository: repository.map(Path::to_owned),
            top: repository.or(working).unwrap_or(folder).to_owned(),
        }
    }

    pub fn is_repository(&self) -> bool {
        self.repository.is_some()
    }

    /// Whether the file with this canonical path belongs to the project. A file in a nested repository belongs to it
    /// only if the file is inside the folder that the user named.
    pub fn contains(&self, files: &dyn Files, identity: &Path) -> bool {
        identity.starts_with(&self.named)
            || identity.starts_with(&self.top)
                && nearest_with(files, identity, ".git") == self.repository.as_deref()
    }
}
