//! Finds the files to lint from the paths on the command line.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::files::{self, FileKind, Files};
use crate::base::gap::{Cause, Remedy};
use crate::base::source::Source;
use crate::base::wording::counted;
use crate::host::disk::Disk;
use crate::lint::FileReport;
use crate::project::{FileRole, IndexedFile, Input, Project, Scope};

/// The files that are not linted. Its `Display` output is a sentence about the ignored files, or empty if there are
/// none.
#[derive(Default)]
pub struct PassedOver {
    /// Each skipped file or folder, with the reason.
    pub files: Vec<(PathBuf, Cause)>,
    /// Files whose names suggest a solver, but which lack a prototxt suffix.
    solver_like: Vec<PathBuf>,
    may_hide_more: bool,
}

impl PassedOver {
    pub fn ignored_count(&self) -> usize {
        self.files
            .iter()
            .filter(|(_, cause)| *cause == Cause::Ignored)
            .count()
    }

    /// Returns a report for each skipped file that says why it was not checked. Files in `checked`
    /// are left out, because a skipped net may still have been checked through its solver.
    pub fn reports(self, project: &Project, checked: &[FileReport]) -> Vec<FileReport> {
        let solvers = self
            .solver_like
            .into_iter()
            .filter(|path| looks_like_a_solver(project, path));
        let mut files = self.files;
        files.extend(solvers.map(|path| (path, Cause::OtherSuffix)));
        files.sort();
        files.dedup();
        let is_checked =
            LazyCell::new(|| BTreeSet::from_iter(checked.iter().map(|report| &report.identity)));
        let reports = files
            .into_iter()
            .map(|(path, cause)| FileReport::passed_over(project, path, cause));
        reports
            .filter(|report| !is_checked.contains(&report.identity))
            .collect()
    }
}

fn looks_like_a_solver(project: &Project, path: &Path) -> bool {
    let start = project.files.start(path).unwrap_or_default();
    let mut lines = start.split(|&byte| byte == b'\n');
    let is_solver_field = |word: &[u8]| {
        [&b"base_lr:"[..], b"max_iter:", b"test_iter:"]
            .iter()
            .any(|field| word.starts_with(field))
    };
    // A Caffe log also contains solver fields. Rule it out by its glog prefix, which starts with "I0" or "I1".
    !start.starts_with(b"I0")
        && !start.starts_with(b"I1")
        && lines.any(|line| {
            !line.starts_with(b"#") && line.split(u8::is_ascii_whitespace).any(is_solver_field)
        })
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.ignored_count(), self.may_hide_more) {
            (0, false) => return Ok(()),
            (0, true) => {
                return f.write_str(
                    " The ignored folders were too large to search for nets; --no-ignore checks them.",
                );
            }
            _ => {}
        }
        let bound = if self.may_hide_more { "at least " } else { "" };
        write!(
            f,
            " Ignore rules hid {bound}{}; --no-ignore checks those too.",
            counted(self.ignored_count(), "file")
        )
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// The file name used for standard input. It is treated as a file in the current folder.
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

/// Returns the files to lint, sorted and without duplicates. Unreadable paths are reported as
/// project errors.
pub fn find(project: &Project, paths: &[PathBuf], takes_ignored: bool) -> (Vec<Input>, PassedOver) {
    let mut inputs = Vec::new();
    let mut passed_over = PassedOver::default();
    for path in paths {
        match project.files.kind(path) {
            _ if is_stdin(path) => inputs.push(Input {
                path: STDIN.into(),
                is_named: true,
            }),
            Ok(FileKind::Folder) => {
                inputs.extend(find_below(project, path, takes_ignored, &mut passed_over))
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
        passed_over.files.push((input.path, Cause::Excluded));
    }
    inputs.retain(|input| !project.is_pytorch(&input.path));
    inputs.sort_by(|left, right| (&left.path, right.is_named).cmp(&(&right.path, left.is_named)));
    inputs.dedup_by(|later, earlier| later.path == earlier.path);
    (inputs, passed_over)
}

/// Returns true for a wildcard that matched nothing on Windows, where the system error would only
/// say that the file name's syntax is wrong.
fn is_unmatched_wildcard(path: &Path) -> bool {
    cfg!(windows) && files::tidied(path).to_string_lossy().contains(['*', '?'])
}

fn find_below(
    project: &Project,
    folder: &Path,
    takes_ignored: bool,
    passed_over: &mut PassedOver,
) -> Vec<Input> {
    let top = project.files.identity(folder);
    let listing = project.listing(&Scope {
        top: top.clone(),
        takes_ignored,
        is_asked: true,
    });
    let as_named =
        |path: &Path| files::tidied(&folder.join(path.strip_prefix(&top).unwrap_or(path)));
    for (path, reason) in &listing.unreadable {
        project.report_error(format!(
            "cannot read {}: {reason}",
            as_named(path).display()
        ));
    }
    let is_prototxt = |file: &&IndexedFile| {
        file.role == FileRole::Prototxt
            && !matches!(
                project.files.kind(&file.path),
                Ok(FileKind::Folder | FileKind::Special)
            )
    };
    let (excluded, taken): (Vec<_>, Vec<_>) = listing
        .files
        .iter()
        .filter(is_prototxt)
        .partition(|file| file.is_excluded);
    let ignored = listing
        .ignored
        .iter()
        .filter(is_prototxt)
        .filter(|file| !file.is_excluded);
    for file in excluded
        .into_iter()
        .chain(ignored)
        .filter(|file| !project.is_pytorch(&file.path))
    {
        let cause = if file.is_excluded {
            Cause::Excluded
        } else {
            Cause::Ignored
        };
        passed_over.files.push((as_named(&file.path), cause));
    }
    let solver_like = listing
        .files
        .iter()
        .filter(|file| file.role == FileRole::SolverLike && !file.is_excluded);
    passed_over
        .solver_like
        .extend(solver_like.map(|file| as_named(&file.path)));
    passed_over.may_hide_more |= listing.may_hide_more;
    if listing.may_hide_more {
        let rest = "the rest of the ignored folders".to_owned();
        passed_over.files.push((
            folder.to_owned(),
            Cause::Limit {
                rest,
                remedy: Remedy::DropIgnoreRules,
            },
        ));
    }
    if listing.is_cut_short {
        passed_over.files.push((
            folder.to_owned(),
            Cause::limit("the end of a very large folder".to_owned()),
        ));
    }
    taken
        .into_iter()
        .map(|file| Input {
            path: as_named(&file.path),
            is_named: false,
        })
        .collect()
}
