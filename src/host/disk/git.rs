//! Asks git about a repository. Each answer is a list of full paths, which is empty where there is no git.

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
    // A repository's own configuration could otherwise name a program to run.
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
