//! Operations on the text of paths. Nothing in this module accesses the file system.

use std::ffi::OsString;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf, Prefix};

/// Formats a path for messages: removes `.` components and uses `/` on every system. A path that starts with a Windows
/// drive or share keeps the Windows style, but without the `\\?\` prefix.
pub fn tidied(path: &Path) -> PathBuf {
    let mut parts = path.components().filter(|part| *part != Component::CurDir);
    let mut tidy = match parts.next() {
        None => return ".".into(),
        Some(Component::Prefix(prefix)) => {
            let mut full = plain(prefix.kind()).unwrap_or_else(|| prefix.as_os_str().into());
            full.extend(parts);
            return full;
        }
        Some(Component::RootDir) => OsString::from("/"),
        Some(name) => name.as_os_str().to_owned(),
    };
    for part in parts {
        if tidy != "/" {
            tidy.push("/");
        }
        tidy.push(part);
    }
    tidy.into()
}

/// Returns a Windows drive or share without the `\\?\` prefix. `Path` treats `\\?\C:` and `C:` as different places.
fn plain(prefix: Prefix) -> Option<PathBuf> {
    match prefix {
        Prefix::Disk(drive) | Prefix::VerbatimDisk(drive) => {
            Some(format!("{}:", char::from(drive)).into())
        }
        Prefix::UNC(host, share) | Prefix::VerbatimUNC(host, share) => {
            Some(format!(r"\\{}\{}", host.display(), share.display()).into())
        }
        _ => None,
    }
}

/// Resolves `.` and `..` in an absolute path, without following symbolic links.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    tidied(&normal)
}

pub fn folder_of(file: &Path) -> PathBuf {
    tidied(file.parent().unwrap_or(file))
}

/// Makes a path relative to the working folder if it is inside that folder, so that messages stay short.
pub fn shortened(working_folder: &Path, path: &Path) -> PathBuf {
    tidied(path.strip_prefix(working_folder).unwrap_or(path))
}

/// Returns the relative path from `folder` to `file`, with `/` on every system. Both arguments must be absolute. A file
/// on another Windows drive keeps its absolute path.
pub fn relative(folder: &Path, file: &Path) -> String {
    let shared = folder
        .iter()
        .zip(file)
        .take_while(|(own, other)| own == other)
        .count();
    if shared == 0 {
        return file.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    }
    let up = folder.iter().skip(shared).map(|_| "..".into());
    let down = file.iter().skip(shared).map(|name| name.to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

/// Returns the relative path from `folder` to `file`, formatted for messages.
pub fn shown_from(folder: &Path, file: &Path) -> PathBuf {
    tidied(relative(folder, file).as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the tidied path as a string, because `Path` equality ignores the spelling differences that the tests check.
    fn tidy(path: &str) -> String {
        tidied(path.as_ref()).display().to_string()
    }

    #[test]
    fn a_tidy_path_has_no_dots_or_doubled_separators() {
        for (path, expected) in [
            ("", "."),
            ("./", "."),
            ("/", "/"),
            ("/a/./b/", "/a/b"),
            ("./../a//b", "../a/b"),
        ] {
            assert_eq!(tidy(path), expected);
        }
    }

    #[test]
    #[cfg(windows)]
    fn a_windows_path_has_one_spelling() {
        for (path, expected) in [
            (r".\a\b", "a/b"),
            (r"c:/a\b", r"C:\a\b"),
            (r"C:a", r"C:a"),
            (r"\\?\C:\", r"C:\"),
            (r"\\?\C:\a\b", r"C:\a\b"),
            (r"\\?\UNC\host\share\a", r"\\host\share\a"),
            ("//host/share/a", r"\\host\share\a"),
        ] {
            assert_eq!(tidy(path), expected);
        }
    }

    #[test]
    #[cfg(windows)]
    fn no_relative_path_leads_to_another_drive() {
        let from = |file: &str| relative(r"C:\a\b".as_ref(), file.as_ref());
        assert_eq!(from(r"C:\a\c\net"), "../c/net");
        assert_eq!(from(r"D:\a\net"), "D:/a/net");
        assert_eq!(from(r"\\host\share\net"), "//host/share/net");
    }
}
