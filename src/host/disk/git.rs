//! Asks Git about a repository. Each function returns absolute paths, or an empty list if Git is
//! not installed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub fn tracked_files(repository: &Path) -> Vec<PathBuf> {
    listed(repository, "ls-files -z")
}

/// The files that the next commit will delete or rename.
pub fn deleted_files(repository: &Path) -> Vec<PathBuf> {
    listed(
        repository,
        "diff-index -z --cached --no-renames --diff-filter=D --name-only HEAD",
    )
}

fn listed(repository: &Path, command: &str) -> Vec<PathBuf> {
    let mut git = Command::new("git");
    // Disable `core.fsmonitor`, because a repository's configuration could use it to run any
    // program.
    git.args(["-c", "core.fsmonitor=false"])
        .args(command.split(' '))
        .current_dir(repository)
        .stdin(Stdio::null());
    let names = git.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&names)
        .split_terminator('\0')
        .map(|name| repository.join(name))
        .collect()
}
