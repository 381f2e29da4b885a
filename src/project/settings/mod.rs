//! The user's settings for a file, from flags, `caffelint.toml` and `# caffelint:` comments.

mod config;
pub mod directives;
mod options;
mod own_layers;
mod reading;
mod schema;
mod selector;
mod values;

pub use config::Config;
pub use options::{Flag, ModelOptions};
pub use reading::{Form, whole_number};
pub use schema::json_schema;
pub use selector::{RuleId, Selector};
pub use values::{Bytes, DialectChoice, ShapeHint, Vram};

use std::path::PathBuf;

use crate::base::finding::Severity;

#[derive(Clone, Default)]
pub struct Settings {
    pub model: ModelOptions,
    /// `None` selects every rule.
    pub select: Option<Vec<Selector>>,
    pub ignore: Vec<Selector>,
    pub severities: Vec<(Selector, Severity)>,
    pub min_severity: Option<Severity>,
    pub baseline: Option<PathBuf>,
}

impl Settings {
    /// Applies the settings of `higher`, which take precedence over the current settings.
    pub fn lay_over(&mut self, higher: &Self) {
        self.model.lay_over(&higher.model);
        if higher.select.is_some() {
            self.select.clone_from(&higher.select);
            self.ignore.clear();
        }
        self.severities.extend_from_slice(&higher.severities);
        self.ignore.extend_from_slice(&higher.ignore);
        options::replace(&mut self.min_severity, &higher.min_severity);
        options::replace(&mut self.baseline, &higher.baseline);
    }

    pub fn shows(&self, severity: Severity) -> bool {
        self.min_severity.is_none_or(|least| severity >= least)
    }

    /// Whether the rule should run. A rule name takes precedence over a category. At the same level, `ignore` wins over
    /// `select`.
    pub fn enables(&self, rule: RuleId) -> bool {
        let strength = |selectors: &[Selector]| {
            selectors
                .iter()
                .filter_map(|selector| selector.strength(rule))
                .max()
        };
        self.select.as_deref().map_or(Some(0), strength) > strength(&self.ignore)
    }

    /// Whether the user has named this exact rule in `select` or `severity`. Naming its category does not count.
    pub fn asks_for(&self, rule: RuleId) -> bool {
        let rated = self.severities.iter().map(|(selector, _)| selector);
        let mut selectors = self.select.iter().flatten().chain(rated);
        selectors.any(|selector| selector.0 == rule.name)
    }

    pub fn severity(&self, rule: RuleId) -> Option<Severity> {
        let matching = self
            .severities
            .iter()
            .filter_map(|(selector, severity)| Some((selector.strength(rule)?, *severity)));
        matching
            .max_by_key(|(strength, _)| *strength)
            .map(|(_, severity)| severity)
    }
}
