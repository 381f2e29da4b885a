//! Checks the files again between two rounds of `--fix`. Only the models that the last round
//! changed are checked.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::files::Overlay;
use crate::host;
use crate::lint::{self, Checked, FileReport, Filter};
use crate::project::settings::Settings;
use crate::project::{Index, Input, Project};

pub struct Relinter<'a> {
    index: Arc<Index>,
    flags: &'a Settings,
    inputs: &'a [Input],
    by_identity: FxHashMap<PathBuf, &'a Input>,
    new_filter: &'a dyn Fn() -> Filter,
    wants_needs: bool,
    /// The files that a fix has changed, and whose old text might still be cached in the file index.
    outdated: BTreeSet<PathBuf>,
    /// The result of the last round, if that round checked all files.
    last_whole: Option<(Checked, Filter)>,
}

impl<'a> Relinter<'a> {
    /// `index` is the file index that the first check built.
    pub fn new(
        project: &Project,
        index: Arc<Index>,
        flags: &'a Settings,
        inputs: &'a [Input],
        new_filter: &'a dyn Fn() -> Filter,
        wants_needs: bool,
    ) -> Self {
        let with_identity = |input: &'a Input| (project.identity(&input.path), input);
        Self {
            index,
            flags,
            inputs,
            by_identity: inputs.iter().map(with_identity).collect(),
            new_filter,
            wants_needs,
            outdated: BTreeSet::new(),
            last_whole: None,
        }
    }

    /// Returns the reports for the `changed` files, or for all files if `changed` is `None`.
    pub fn reports(
        &mut self,
        files: &Overlay,
        changed: Option<&BTreeSet<PathBuf>>,
    ) -> Vec<FileReport> {
        let project = host::project(files, self.flags.clone()).with_index(self.index.clone());
        self.outdated.extend(changed.into_iter().flatten().cloned());
        // The files named as inputs are read again on every check. Only the other changed files are cached in the file
        // index and must be removed from it.
        let is_input = |identity: &PathBuf| {
            self.by_identity.contains_key(identity)
                && changed.is_none_or(|changed| changed.contains(identity))
        };
        self.outdated.retain(|identity| {
            let is_read_anew = is_input(identity);
            if !is_read_anew {
                project.note_change(identity);
            }
            is_read_anew
        });
        let Some(changed) = changed else {
            let (checked, _) = self.last_whole.insert(self.check_all(&project));
            return checked.reports.clone();
        };
        self.last_whole = None;
        let chosen = changed
            .iter()
            .filter_map(|identity| self.by_identity.get(identity));
        let chosen: Vec<Input> = chosen.map(|&input| input.clone()).collect();
        lint::check(&project, &chosen, &(self.new_filter)(), false).reports
    }

    /// Returns the check result for the saved files. If all fixes were saved as planned, the result
    /// of the last round is reused.
    pub fn after_saving(mut self, disk: &Overlay, is_as_planned: bool) -> (Checked, Filter) {
        let known = self.last_whole.take().filter(|_| is_as_planned);
        known.unwrap_or_else(|| self.check_all(&host::project(disk, self.flags.clone())))
    }

    fn check_all(&self, project: &Project) -> (Checked, Filter) {
        let filter = (self.new_filter)();
        (
            lint::check(project, self.inputs, &filter, self.wants_needs),
            filter,
        )
    }
}
