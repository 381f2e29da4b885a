//! Makes paths relative to the repository's root, as GitHub expects them.

use std::env;
use std::path::{Path, PathBuf};

use super::inputs::STDIN;
use crate::base::files;
use crate::lint::FileReport;
use crate::project::Project;

/// Returns the nearest Git repository at or above an absolute path.
fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|above| above.join(".git").exists())
}

/// Returns the repository of the working folder, or else of the checked files. If GitHub Actions
/// made the checkout without Git, there is no `.git`, so `GITHUB_WORKSPACE` is used.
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

/// Returns the path relative to `root`. A file outside the repository keeps its absolute path, so
/// that it is not mistaken for a file inside.
pub fn path_from(root: Option<&Path>, project: &Project, path: &Path) -> PathBuf {
    match root {
        Some(root) if path != Path::new(STDIN) => files::shortened(root, &project.identity(path)),
        _ => path.to_owned(),
    }
}
