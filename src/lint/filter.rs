//! Hides what the user does not want to be told again: findings below `min-severity`, and those of a baseline.
//!
//! Only `check` and the editor use it. A command that explains a crash or guards an edit needs every finding.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Baseline, FileReport};
use crate::base::memo::locked;
use crate::project::settings::Settings;
use crate::project::{ModelFile, Project};

#[derive(Default)]
pub struct Filter {
    /// It stands in for every other baseline.
    recording: Option<Arc<Baseline>>,
    ignores_baselines: bool,
    /// Each is read when a file first names it. `None` if it could not be.
    baselines: Mutex<BTreeMap<PathBuf, Option<Arc<Baseline>>>>,
}

impl Filter {
    pub fn recording(baseline: Arc<Baseline>) -> Self {
        Self {
            recording: Some(baseline),
            ..Self::default()
        }
    }

    pub fn without_baselines() -> Self {
        Self {
            ignores_baselines: true,
            ..Self::default()
        }
    }

    pub(super) fn apply(&self, project: &Project, file: &ModelFile, report: &mut FileReport) {
        let settings = file.settings();
        report
            .diagnostics
            .retain(|found| settings.shows(found.severity));
        let configured = || self.baseline_of(project, settings);
        if let Some(baseline) = self.recording.clone().or_else(configured) {
            baseline.apply(project.files, file.document(), settings, report);
        }
    }

    /// The baseline that these settings name. One that cannot be read is an error of the project's.
    pub fn baseline_of(&self, project: &Project, settings: &Settings) -> Option<Arc<Baseline>> {
        let path = settings
            .baseline
            .as_deref()
            .filter(|_| !self.ignores_baselines)?;
        let read = || {
            Baseline::read(project.files, path)
                .map(Arc::new)
                .map_err(|error| project.report_error(error))
                .ok()
        };
        let identity = project.files.identity(path);
        locked(&self.baselines)
            .entry(identity)
            .or_insert_with(read)
            .clone()
    }

    /// How many findings the baselines have hidden.
    pub fn hidden(&self) -> usize {
        self.baselines()
            .iter()
            .map(|baseline| baseline.hidden())
            .sum()
    }

    /// Those that were read.
    pub fn baselines(&self) -> Vec<Arc<Baseline>> {
        locked(&self.baselines)
            .values()
            .flatten()
            .cloned()
            .collect()
    }

    /// Those that were asked for, readable or not.
    pub fn baseline_paths(&self) -> Vec<PathBuf> {
        locked(&self.baselines).keys().cloned().collect()
    }
}
