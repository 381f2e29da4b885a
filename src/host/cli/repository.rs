//! Names files from the repository's root, which is where GitHub looks for them.

use std::env;
use std::path::{Path, PathBuf};

use super::inputs::STDIN;
use crate::base::files;
use crate::lint::FileReport;
use crate::project::Project;

/// The nearest one at or above a full path.
fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|above| above.join(".git").exists())
}

/// The repository of the working folder, or else of the checked files. A checkout that GitHub made without git has
/// no `.git`, and is its workspace.
pub fn root(project: &Project, reports: &[FileReport]) -> Option<PathBuf> {
    let first_file = reports.first().map(|report| report.identity.as_path());
    let workspace = || {
        let folder = project.identity(env::var_os("GITHUB_WORKSPACE")?.as_ref());
        first_file?.starts_with(&folder).then_some(folder)
    };
    repository_of(project.files.working_folder())
        .or_else(|| repository_of(first_file?))
        .map(Path::to_owned)
        .or_else(workspace)
}

/// A file outside the repository gets its full path, so that it is taken for no other.
pub fn path_from(root: Option<&Path>, project: &Project, path: &Path) -> PathBuf {
    match root {
        Some(root) if path != Path::new(STDIN) => files::shortened(root, &project.identity(path)),
        _ => path.to_owned(),
    }
}
