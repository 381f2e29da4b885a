//! Asks git which files it tracks.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Their full paths. Empty where there is no git.
pub fn tracked_files(repository: &Path) -> Vec<PathBuf> {
    let mut git = Command::new("git");
    // A repository's own configuration could otherwise name a program to run.
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"])
        .current_dir(repository)
        .stdin(Stdio::null());
    let names = git.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&names)
        .split_terminator('\0')
        .map(|name| repository.join(name))
        .collect()
}
