//! Lists the files below a folder, as git would. The `ignore` crate's own walk opens any `.gitignore`, a pipe too.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::repository::repository_of;
use crate::base::files;
use crate::project::Project;

/// Later ones outrank earlier ones.
const IGNORE_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

/// An ignored folder may hold a data set, and is entered only to count what it hides.
const MOST_IGNORED_ENTRIES: usize = 20_000;

#[derive(Default)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// Those that ignore rules hide and git does not track.
    pub ignored: Vec<PathBuf>,
    pub is_cut_short: bool,
}

/// Names that start with a dot are left out, and links to folders are not followed.
pub fn files_below(project: &Project, folder: &Path, takes_ignored: bool) -> Listing {
    let full_path = project.files.identity(folder);
    let mut walk = Walk {
        project,
        takes_ignored,
        rules: Vec::new(),
        found: Vec::new(),
        ignored: Vec::new(),
    };
    let repository = repository_of(&full_path);
    for above in full_path.ancestors().skip(1) {
        if repository.is_none_or(|root| above.starts_with(root)) {
            walk.rules.insert(0, walk.rules_of(above));
        }
    }
    walk.rules.insert(0, Gitignore::global().0);
    walk.visit(folder, &full_path);

    // Caffe's own .gitignore lists models/ and data/, and people commit there all the same.
    let tracked = tracked_within(&walk.ignored);
    let as_named = |path: &Path| folder.join(path.strip_prefix(&full_path).unwrap_or(path));
    let mut listing = Listing {
        files: walk.found,
        ..Listing::default()
    };
    listing.files.extend(
        tracked
            .iter()
            .map(|path| as_named(path))
            .filter(|path| path.exists()),
    );
    let mut waiting = VecDeque::from(walk.ignored);
    let mut room = MOST_IGNORED_ENTRIES;
    while let Some(path) = waiting.pop_front() {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            let entries = fs::read_dir(&path)
                .into_iter()
                .flatten()
                .flatten()
                .take(room);
            let before = waiting.len();
            waiting.extend(
                entries
                    .map(|entry| entry.path())
                    .filter(|inner| !is_dotted(inner)),
            );
            room -= waiting.len() - before;
        } else if !tracked.contains(&path) {
            listing.ignored.push(as_named(&path));
        }
    }
    listing.is_cut_short = room == 0;
    listing
}

fn is_dotted(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The files that git tracks at or below these full paths. None where there is no git.
fn tracked_within(ignored: &[PathBuf]) -> BTreeSet<PathBuf> {
    let ignored: BTreeSet<&Path> = ignored.iter().map(PathBuf::as_path).collect();
    let parents: BTreeSet<&Path> = ignored.iter().filter_map(|path| path.parent()).collect();
    let repositories: BTreeSet<&Path> = parents.into_iter().filter_map(repository_of).collect();
    let mut tracked = BTreeSet::new();
    for repository in repositories {
        let mut git = Command::new("git");
        // A repository's own configuration could otherwise name a program to run.
        git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"])
            .current_dir(repository)
            .stdin(Stdio::null());
        let Ok(output) = git.output() else { continue };
        for name in String::from_utf8_lossy(&output.stdout).split_terminator('\0') {
            let path = repository.join(name);
            if !is_dotted(&path) && path.ancestors().any(|above| ignored.contains(above)) {
                tracked.insert(path);
            }
        }
    }
    tracked
}

struct Walk<'a> {
    project: &'a Project<'a>,
    takes_ignored: bool,
    /// Those of the folders above the current one, the outermost first.
    rules: Vec<Gitignore>,
    found: Vec<PathBuf>,
    /// The full paths of files and folders that a rule hides.
    ignored: Vec<PathBuf>,
}

impl Walk<'_> {
    fn rules_of(&self, folder: &Path) -> Gitignore {
        let mut builder = GitignoreBuilder::new(folder);
        for name in IGNORE_FILES {
            let Ok(bytes) = self.project.files.bytes(&folder.join(name)) else {
                continue;
            };
            for line in String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{FEFF}')
                .lines()
            {
                // Git passes over a line that is no pattern, too.
                let _ = builder.add_line(None, line);
            }
        }
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }

    /// `None` if no rule speaks of it.
    fn is_ignored(&self, full_path: &Path, is_folder: bool) -> Option<bool> {
        let mut verdicts = self
            .rules
            .iter()
            .rev()
            .map(|rules| rules.matched(full_path, is_folder));
        verdicts
            .find(|verdict| !verdict.is_none())
            .map(|verdict| verdict.is_ignore())
    }

    fn visit(&mut self, folder: &Path, full_path: &Path) {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) => {
                return self.project.report_error(format!(
                    "cannot read {}: {}",
                    folder.display(),
                    files::reason(&error)
                ));
            }
        };
        self.rules.push(self.rules_of(full_path));
        for entry in entries.flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let inner = full_path.join(entry.file_name());
            let is_ignored = self.is_ignored(&inner, is_folder);
            if is_dotted(&inner) && is_ignored != Some(false) {
                continue;
            }
            if is_ignored == Some(true) && !self.takes_ignored {
                self.ignored.push(inner);
            } else if is_folder {
                self.visit(&entry.path(), &inner);
            } else {
                self.found.push(entry.path());
            }
        }
        self.rules.pop();
    }
}
