//! Saves and prunes baselines (files that list known findings to hide). It also reports how many findings a baseline
//! hides, and which of its entries are outdated.

use super::remark;
use crate::base::files;
use crate::base::wording::counted;
use crate::host::disk;
use crate::lint::{Baseline, Filter};
use crate::project::Project;

const MOST_LISTED: usize = 5;

pub fn save(project: &Project, baseline: &Baseline) -> Result<(), String> {
    write(baseline, &baseline.updated_text(project.files)?)?;
    let new_errors = baseline.new_errors();
    remark(&format!(
        "recorded {} in {}",
        counted(baseline.hidden(), "finding"),
        baseline.path.display()
    ));
    if !new_errors.is_empty() {
        remark(&format!(
            "the baseline now hides {}:",
            counted(new_errors.len(), "new error")
        ));
        new_errors
            .iter()
            .for_each(|error| remark(&format!("  {error}")));
    }
    Ok(())
}

/// Removes the entries that no longer match a finding from each baseline that this run has read.
pub fn prune(project: &Project, filter: &Filter) -> Result<(), String> {
    if filter.baseline_paths().is_empty() {
        return Err(
            "--prune-baseline found no baseline. Name one with --baseline, or in caffelint.toml"
                .to_owned(),
        );
    }
    for baseline in filter.baselines() {
        let dropped = baseline.unneeded(project.files).len();
        if dropped + baseline.moved() > 0 {
            write(&baseline, &baseline.pruned_text(project.files)?)?;
        }
        let renamed = match baseline.moved() {
            0 => String::new(),
            moved => format!(
                ", and recorded the new name of {}",
                counted(moved, "moved file")
            ),
        };
        remark(&format!(
            "dropped {} from {}{renamed}",
            counted(dropped, "unneeded entry"),
            baseline.path.display()
        ));
    }
    Ok(())
}

fn write(baseline: &Baseline, text: &str) -> Result<(), String> {
    disk::write_whole(&baseline.path, text.as_bytes(), None)
        .map_err(|error| files::cannot_write(&baseline.path, &error))
}

/// Returns a sentence such as " The baseline hides 2.", or an empty string if nothing is hidden.
pub fn hidden_count(hidden: usize) -> String {
    match hidden {
        0 => String::new(),
        hidden => format!(" The baseline hides {hidden}."),
    }
}

pub fn remark_on_unneeded_entries(project: &Project, filter: &Filter) {
    for baseline in filter.baselines() {
        let unneeded = baseline.unneeded(project.files);
        let path = baseline.path.display();
        for entry in unneeded.iter().take(MOST_LISTED) {
            remark(&format!("no longer needed in the baseline: {entry}"));
        }
        if baseline.vague() > 0 {
            remark(&format!(
                "{path} has {} without details. Such an entry also hides a worse fault at the same place. Add the details with --write-baseline {path}",
                counted(baseline.vague(), "finding")
            ));
        }
        if !unneeded.is_empty() {
            remark(&format!(
                "`caffelint check --prune-baseline` drops {} from {path}",
                counted(unneeded.len(), "unneeded entry")
            ));
        }
        if baseline.moved() > 0 {
            remark(&format!(
                "{path} has the old name of {}. `caffelint check --prune-baseline` updates it",
                counted(baseline.moved(), "moved file")
            ));
        }
    }
}
