//! From the paths on the command line to the files to lint.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::walk;
use crate::base::files::{self, FileKind, Files};
use crate::base::source::Source;
use crate::base::wording::counted;
use crate::host::disk::Disk;
use crate::project::{Input, Project};

/// The files that ignore rules kept out of a run. Shown, it is a sentence for the closing line, or nothing.
#[derive(Default)]
pub struct Hidden {
    count: usize,
    may_be_more: bool,
}

impl Hidden {
    pub fn count(&self) -> usize {
        self.count
    }
}

impl fmt::Display for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.count, self.may_be_more) {
            (0, false) => return Ok(()),
            (0, true) => {
                return f.write_str(
                    " Ignored folders were too large to look through; --no-ignore checks them.",
                );
            }
            _ => {}
        }
        let bound = if self.may_be_more { "at least " } else { "" };
        write!(
            f,
            " Ignore rules hid {bound}{}; --no-ignore checks those too.",
            counted(self.count, "file")
        )
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Standard input goes by this name, in the current folder.
pub const STDIN: &str = "<stdin>";

pub fn read_stdin() -> Result<Vec<u8>, String> {
    files::read_limited(std::io::stdin().lock(), 0)
        .map_err(|error| format!("cannot read standard input: {}", files::reason(&error)))
}

pub fn read(project: &Project, path: &Path) -> Result<Arc<Source>, String> {
    let from_file = || {
        project
            .read(path)
            .map_err(|error| error + pipe_advice(path))
    };
    if is_stdin(path) {
        read_stdin().map(|bytes| Source::new(STDIN, bytes))
    } else {
        from_file()
    }
    .map(Arc::new)
}

pub fn pipe_advice(path: &Path) -> &'static str {
    if Disk
        .kind(path)
        .is_ok_and(|entry| entry == FileKind::Special)
    {
        " (to read standard input, pass -)"
    } else {
        ""
    }
}

/// Sorted, each once. What cannot be walked is a error of the project's.
pub fn find(project: &Project, paths: &[PathBuf], takes_ignored: bool) -> (Vec<Input>, Hidden) {
    let mut inputs = Vec::new();
    let mut hidden = Hidden::default();
    for path in paths {
        match project.files.kind(path) {
            _ if is_stdin(path) => inputs.push(Input {
                path: STDIN.into(),
                is_named: true,
            }),
            Ok(FileKind::Folder) => {
                let listing = walk::files_below(project, path, takes_ignored);
                let found = listing
                    .files
                    .into_iter()
                    .filter(|path| is_wanted(project, path));
                inputs.extend(found.map(|path| Input {
                    path: files::tidied(&path),
                    is_named: false,
                }));
                let ignored = listing
                    .ignored
                    .iter()
                    .filter(|path| is_wanted(project, path) && !project.is_pytorch(path));
                hidden.count += ignored.count();
                hidden.may_be_more |= listing.is_cut_short;
            }
            Ok(FileKind::Special) => project.report_error(format!(
                "cannot read {}: it is a pipe or device, not a file{}",
                path.display(),
                pipe_advice(path)
            )),
            Err(_) if is_unmatched_wildcard(path) => {
                project.report_error(format!("no file matches {}", path.display()));
            }
            _ => inputs.push(Input {
                path: files::tidied(path),
                is_named: true,
            }),
        }
    }
    for input in inputs.extract_if(.., |input| {
        input.is_named && project.is_excluded(&input.path)
    }) {
        super::remark(&format!(
            "{} is excluded by caffelint.toml",
            input.path.display()
        ));
    }
    inputs.retain(|input| !project.is_pytorch(&input.path));
    inputs.sort_by(|left, right| (&left.path, right.is_named).cmp(&(&right.path, left.is_named)));
    inputs.dedup_by(|later, earlier| later.path == earlier.path);
    (inputs, hidden)
}

/// Windows allows `*` and `?` in no name, and would only say that the syntax is wrong.
fn is_unmatched_wildcard(path: &Path) -> bool {
    cfg!(windows) && files::tidied(path).to_string_lossy().contains(['*', '?'])
}

fn is_wanted(project: &Project, path: &Path) -> bool {
    project.is_prototxt(path)
        && !matches!(
            project.files.kind(path),
            Ok(FileKind::Folder | FileKind::Special)
        )
}
