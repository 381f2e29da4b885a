//! Paths as text. Nothing here looks at a file.

use std::path::{Component, Path, PathBuf};

/// Without `.`, unless that is all of it.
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

/// A full path without `.` and `..`, as if none of it were a link.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

pub fn folder_of(file: &Path) -> PathBuf {
    tidied(file.parent().unwrap_or(file))
}

/// From the working folder if it lies there, so that messages stay short.
pub fn shortened(working_folder: &Path, path: &Path) -> PathBuf {
    tidied(path.strip_prefix(working_folder).unwrap_or(path))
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
