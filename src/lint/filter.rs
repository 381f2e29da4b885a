//! Hides the findings that are below `min-severity` or are recorded in a baseline.
//!
//! Only `check` and the editor use this filter. Commands that explain a crash or validate an edit need every finding.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Baseline, FileReport};
use crate::base::memo::locked;
use crate::project::settings::Settings;
use crate::project::{ModelFile, Project};

#[derive(Default)]
pub struct Filter {
    /// The baseline that is being written. If set, it is used in place of every configured baseline.
    recording: Option<Arc<Baseline>>,
    ignores_baselines: bool,
    /// Each baseline is read the first time that a file needs it. The value is `None` if it could not be read.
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

    /// Returns the baseline that these settings name. If it cannot be read, reports an error to `project` and returns
    /// `None`.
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

    /// The baselines that were read successfully.
    pub fn baselines(&self) -> Vec<Arc<Baseline>> {
        locked(&self.baselines)
            .values()
            .flatten()
            .cloned()
            .collect()
    }

    /// The paths of all baselines that were requested, including unreadable ones.
    pub fn baseline_paths(&self) -> Vec<PathBuf> {
        locked(&self.baselines).keys().cloned().collect()
    }
}
