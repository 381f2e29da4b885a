//! Shows or saves the fixed texts.

use std::io::{self, Write};
use std::path::Path;

use super::{output, remark};
use crate::base::files;
use crate::base::wording::counted;
use crate::host::disk;
use crate::lint::fix::{Change, Changes};
use crate::project::Project;
use crate::report::inert;

pub fn drop_harmful(project: &Project, changes: &mut Changes) {
    changes.retain(|path, change| {
        if change.is_unfinished {
            remark(&format!(
                "{} has a longer chain of fixes than one run makes; run --fix again",
                path.display()
            ));
        }
        let is_harmful = change.has_new_syntax_error();
        if is_harmful {
            project.report_error(format!(
                "{} is left unchanged: its fixes would give it a new syntax error",
                path.display()
            ));
        }
        !is_harmful
    });
}

pub fn write_diff(out: &mut dyn Write, changes: &Changes) -> io::Result<()> {
    write_patch(out, changes)?;
    remark(&format!("would make {}", tally(changes.values())));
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

pub fn save(project: &Project, changes: &Changes) {
    let _guard = disk::InterruptGuard::hold();
    let saved: Vec<&Change> = changes
        .iter()
        .filter(|(path, change)| save_one(project, path, change))
        .map(|(_, change)| change)
        .collect();
    remark(&format!("made {}", tally(saved.into_iter())));
}

/// Returns whether it could.
pub fn save_one(project: &Project, path: &Path, change: &Change) -> bool {
    let result = disk::write_whole(path, &change.after, Some(&change.before));
    if let Err(error) = &result {
        let reason = files::reason(error);
        project.report_error(format!(
            "cannot write {}, so it is unchanged: {reason}",
            path.display()
        ));
    }
    result.is_ok()
}

fn tally<'a>(changes: impl ExactSizeIterator<Item = &'a Change>) -> String {
    let files = counted(changes.len(), "file");
    format!(
        "{} in {files}",
        counted(changes.map(|change| change.fixes).sum::<usize>(), "fix")
    )
}
