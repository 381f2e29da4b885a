//! Lists the files below a folder, as git would. The `ignore` crate's own walk opens any `.gitignore`, a pipe too.

use std::fs;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::disk;
use crate::project::Project;

/// Later ones outrank earlier ones.
const IGNORE_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

/// Everything but folders and what is hidden or ignored. Links to folders are not followed.
pub fn files_below(project: &Project, folder: &Path) -> Vec<PathBuf> {
    let full_path = project.files.identity(folder);
    let mut walk = Walk {
        project,
        rules: Vec::new(),
        found: Vec::new(),
    };
    let repository = full_path
        .ancestors()
        .position(|above| above.join(".git").exists());
    for above in full_path
        .ancestors()
        .take(repository.map_or(usize::MAX, |at| at + 1))
        .skip(1)
    {
        walk.rules.insert(0, walk.rules_of(above));
    }
    walk.rules.insert(0, Gitignore::global().0);
    walk.visit(folder, &full_path);
    walk.found
}

struct Walk<'a> {
    project: &'a Project<'a>,
    /// Those of the folders above the current one, the outermost first.
    rules: Vec<Gitignore>,
    found: Vec<PathBuf>,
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

    fn is_ignored(&self, full_path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self
            .rules
            .iter()
            .rev()
            .map(|rules| rules.matched(full_path, is_folder));
        match verdicts.find(|verdict| !verdict.is_none()) {
            Some(verdict) => verdict.is_ignore(),
            None => full_path
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b".")),
        }
    }

    fn visit(&mut self, folder: &Path, full_path: &Path) {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) => {
                return self.project.trouble(format!(
                    "cannot read {}: {}",
                    folder.display(),
                    disk::reason(&error)
                ));
            }
        };
        self.rules.push(self.rules_of(full_path));
        for entry in entries.flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let inner = full_path.join(entry.file_name());
            if self.is_ignored(&inner, is_folder) {
                continue;
            }
            if is_folder {
                self.visit(&entry.path(), &inner);
            } else {
                self.found.push(entry.path());
            }
        }
        self.rules.pop();
    }
}
