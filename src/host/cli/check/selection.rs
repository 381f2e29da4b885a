//! Selects the files for `check`: the files under the given paths, except Caffe's own examples. In
//! a Git hook, it adds the files that the commit affects.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::base::files::{self, Boundary, FileKind, nearest_with};
use crate::base::gap::Cause;
use crate::base::wording::counted;
use crate::host::cli::inputs::{self, PassedOver};
use crate::host::cli::remark;
use crate::lint::Filter;
use crate::project::set_up::skip_stock_files;
use crate::project::settings::Config;
use crate::project::{Input, Project};

pub struct Selection {
    pub inputs: Vec<Input>,
    pub passed_over: PassedOver,
    pub stock: SkippedStock,
}

/// The number of Caffe's own example files that were skipped. It displays as a sentence for the
/// summary line, or as nothing if the number is 0.
pub struct SkippedStock(usize);

impl fmt::Display for SkippedStock {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            0 => Ok(()),
            count => write!(
                f,
                " Skipped {} that came with Caffe; name a file or its folder to check it.",
                counted(count, "unchanged example file")
            ),
        }
    }
}

impl Selection {
    /// Finds the files to check. It may also add to `paths`: `.` if the user gave no path, or, in a Git hook, the files
    /// that the commit affects.
    pub fn of(
        project: &Project,
        paths: &mut Vec<PathBuf>,
        is_hook: bool,
        takes_ignored: bool,
        filter: &Filter,
    ) -> Self {
        if is_hook {
            paths.extend(affected_by_commit(project));
        } else if paths.is_empty() {
            paths.push(".".into());
        }
        let is_config =
            |path: &mut PathBuf| path.ends_with(Config::NAME) && project.files.kind(path).is_ok();
        for config in paths.extract_if(.., is_config) {
            validate(project, &config, filter);
        }
        let (mut inputs, mut passed_over) = inputs::find(project, paths, takes_ignored);
        let is_folder = |path: &&PathBuf| {
            project
                .files
                .kind(path)
                .is_ok_and(|kind| kind == FileKind::Folder)
        };
        let mut folders: Vec<PathBuf> = (paths.iter().filter(is_folder))
            .map(|path| project.files.identity(path))
            .collect();
        if is_hook {
            // The pre-commit tool passes every changed file by name, although the user did not choose it. So in a hook,
            // treat these files as if they were found by searching the working folder.
            folders.push(project.files.working_folder().to_owned());
        }
        let may_skip = |input: &Input| is_hook || !input.is_named;
        inputs
            .retain(|input| !may_skip(input) || !leaves_repository(project, &folders, &input.path));
        let examples = skip_stock_files(project, &mut inputs, may_skip, &folders);
        let stock = SkippedStock(examples.len());
        passed_over.files.extend(
            examples
                .into_iter()
                .map(|input| (input.path, Cause::StockExample)),
        );
        Self {
            inputs,
            passed_over,
            stock,
        }
    }
}

/// Returns extra files for a Git hook to check, because the pre-commit tool does not pass deleted files. They are the
/// solvers that refer to a deleted net, and the top-level `caffelint.toml`, since the commit might break its baseline.
fn affected_by_commit(project: &Project) -> Vec<PathBuf> {
    let disk = project.files;
    let Some(repository) = nearest_with(disk, disk.working_folder(), ".git") else {
        return Vec::new();
    };
    let config = Some(repository.join(Config::NAME)).filter(|path| disk.kind(path).is_ok());
    let mut affected = Vec::from_iter(config);
    if !project.deleted_from(repository).is_empty() {
        let is_affected =
            |path: &PathBuf| project.is_prototxt(path) && project.names_deleted_net(path);
        affected.extend(
            disk.tracked_files(repository)
                .into_iter()
                .filter(is_affected),
        );
    }
    let shortened = |path: PathBuf| files::shortened(disk.working_folder(), &path);
    affected.into_iter().map(shortened).collect()
}

/// Reads a `caffelint.toml` and its baseline, and reports a project error if either is invalid.
fn validate(project: &Project, config: &Path, filter: &Filter) {
    match project.settings_for(config) {
        Ok(settings) => drop(filter.baseline_of(project, &settings)),
        Err(error) => project.report_error(error),
    }
}

/// Returns true, and tells the user, if the file is a symbolic link to a file outside the repository. Findings quote
/// the file, so checking it could leak private text.
fn leaves_repository(project: &Project, folders: &[PathBuf], path: &Path) -> bool {
    let files = project.files;
    let excludes = |folder: &PathBuf| {
        let boundary = Boundary::around(files, folder);
        boundary.is_repository() && !boundary.contains(files, &files.identity(path))
    };
    let leaves = files.is_link(path) && path.exists() && folders.iter().all(excludes);
    if leaves {
        remark(&format!(
            "skipped {}, which links to a file outside this repository. Name it to check it",
            path.display()
        ));
    }
    leaves
}
