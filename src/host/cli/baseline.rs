//! Saves a baseline, and tells what one has hidden and no longer needs.

use super::remark;
use crate::base::files;
use crate::base::wording::counted;
use crate::host::disk;
use crate::lint::{Baseline, Filter};
use crate::project::Project;

const MOST_LISTED: usize = 5;

pub fn save(project: &Project, baseline: &Baseline) -> Result<(), String> {
    let text = baseline.updated_text(project.files)?;
    let path = baseline.path.display();
    disk::write_whole(&baseline.path, text.as_bytes(), None)
        .map_err(|error| files::cannot_write(&baseline.path, &error))?;
    remark(&format!(
        "recorded {} in {path}",
        counted(baseline.hidden(), "finding")
    ));
    Ok(())
}

/// " The baseline hides 2.", or nothing.
pub fn hidden_count(filter: &Filter) -> String {
    match filter
        .baselines()
        .iter()
        .map(|baseline| baseline.hidden())
        .sum()
    {
        0_usize => String::new(),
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
                "{path} has {} without details, which would hide a worse fault at the same place; --write-baseline {path} adds them",
                counted(baseline.vague(), "finding")
            ));
        }
        if !unneeded.is_empty() {
            remark(&format!(
                "--write-baseline {path} drops {}",
                counted(unneeded.len(), "unneeded entry")
            ));
        }
    }
}
