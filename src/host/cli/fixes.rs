//! Shows or saves the fixed texts, and lists what was changed.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{output, remark};
use crate::base::files::{self, Boundary};
use crate::base::wording::{counted, listed};
use crate::host::disk::{self, Replacement};
use crate::lint::fix::{Changes, Replaced, Settled, Transaction};
use crate::project::Project;
use crate::report::inert;

/// Decides which files a run may change.
pub struct Permission<'a> {
    project: &'a Project<'a>,
    boundaries: Vec<Boundary>,
}

impl<'a> Permission<'a> {
    pub fn new(project: &'a Project<'a>, named: &[PathBuf]) -> Self {
        let around =
            |path: &PathBuf| Boundary::around(project.files, &project.files.identity(path));
        Self {
            project,
            boundaries: named.iter().map(around).collect(),
        }
    }

    /// Returns the reason why the file must not be changed, or `None` if it may be changed.
    pub fn refusal(&self, path: &Path) -> Option<&'static str> {
        let files = self.project.files;
        let identity = files.identity(path);
        let mut boundaries = self.boundaries.iter();
        if self.project.is_excluded(path) {
            Some("which caffelint.toml excludes")
        } else if !boundaries.any(|boundary| boundary.contains(files, &identity)) {
            Some("which is outside this repository. Name that file too, to allow the change")
        } else {
            None
        }
    }
}

/// Tells the user which fixes cannot be applied, and returns the remaining fixes.
pub fn harmless(permission: &Permission, settled: Settled) -> Vec<Transaction> {
    for (path, title) in &settled.refused {
        remark(&format!(
            "skipped the fix \"{title}\". It would change {}, {}",
            path.display(),
            permission.refusal(path).unwrap_or_default()
        ));
    }
    for path in &settled.unfinished {
        remark(&format!(
            "{} needs more rounds of fixes than one run makes; run --fix again",
            path.display()
        ));
    }
    let is_harmless = |transaction: &Transaction| {
        let Some(path) = transaction.file_with_new_syntax_error() else {
            return true;
        };
        permission.project.report_error(format!(
            "{} is left unchanged: its fixes would give it a new syntax error",
            path.display()
        ));
        false
    };
    settled
        .transactions
        .into_iter()
        .filter(is_harmless)
        .collect()
}

pub fn write_diff(out: &mut dyn Write, transactions: &[Transaction]) -> io::Result<()> {
    for transaction in transactions {
        write_patch(out, &transaction.changes)?;
    }
    remark(&format!("would make {}", tally(transactions)));
    Ok(())
}

pub fn write_patch(out: &mut dyn Write, changes: &Changes) -> io::Result<()> {
    for (path, change) in changes {
        let name = inert(&path.to_string_lossy()).into_owned();
        let mut diff = Vec::new();
        similar::TextDiff::from_lines(&change.before[..], &change.after[..])
            .unified_diff()
            .header(&name, &name)
            .to_writer(&mut diff)?;
        output::print(out, &diff)?;
    }
    Ok(())
}

/// Writes the fixed files. Each transaction is a group of files that must change together. Returns true if all were
/// saved.
pub fn save(project: &Project, mut transactions: Vec<Transaction>) -> bool {
    let _guard = disk::InterruptGuard::hold();
    let wanted = transactions.len();
    transactions.retain(|transaction| save_together(project, &transaction.changes));
    for transaction in &transactions {
        list_changes(transaction);
    }
    remark(&format!("made {}", tally(&transactions)));
    transactions.len() == wanted
}

/// Writes all of the files or none. Returns true on success.
pub fn save_together(project: &Project, changes: &Changes) -> bool {
    let files = replacements(changes);
    let result = match &files[..] {
        [file] => disk::write_whole(file.path, file.after, Some(file.before)).map_err(|error| {
            let reason = files::reason(&error);
            format!(
                "cannot write {}, so it is unchanged: {reason}",
                file.path.display()
            )
        }),
        _ => disk::write_all_or_none(&files).map_err(|reason| {
            let names = changes.keys().map(|path| path.display().to_string());
            let names = listed(names, "and");
            format!("{names} must change together, and {reason}")
        }),
    };
    result.map_err(|error| project.report_error(error)).is_ok()
}

pub fn replacements(changes: &Changes) -> Vec<Replacement<'_>> {
    changes
        .iter()
        .map(|(path, change)| Replacement {
            path,
            before: &change.before,
            after: &change.after,
        })
        .collect()
}

/// Prints one line for each distinct change in each file, with a count if the change is repeated.
fn list_changes(transaction: &Transaction) {
    let mut lines = Vec::new();
    let mut counts: FxHashMap<(&Path, String), usize> = FxHashMap::default();
    for fix in &transaction.fixes {
        for (path, Replaced { old, new }) in &fix.edits {
            let what = match (old.as_str(), new.as_str()) {
                _ if old == new => fix.title.clone(),
                ("", _) => format!("added `{new}`"),
                (_, "") => format!("removed `{old}`"),
                _ => format!("`{old}` -> `{new}`"),
            };
            let line = (path.as_path(), format!("{what} [{}]", fix.rule));
            let count = counts.entry(line.clone()).or_default();
            *count += 1;
            if *count == 1 {
                lines.push(line);
            }
        }
    }
    lines.sort_by_key(|&(path, _)| path);
    for line in &lines {
        let times = match counts[line] {
            1 => String::new(),
            count => format!(" ({count} times)"),
        };
        remark(&format!("changed {}: {}{times}", line.0.display(), line.1));
    }
}

fn tally(transactions: &[Transaction]) -> String {
    let fixes: usize = transactions.iter().map(|each| each.fixes.len()).sum();
    let files: usize = transactions.iter().map(|each| each.changes.len()).sum();
    format!("{} in {}", counted(fixes, "fix"), counted(files, "file"))
}
