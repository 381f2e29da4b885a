//! A baseline records the findings that a project has accepted, so that only new findings are reported.

mod identity;
mod moved;
mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::{FileReport, has_run};
use crate::base::files::{self, Files};
use crate::base::finding::Severity;
use crate::base::memo::locked;
use crate::base::wording::quoted;
use crate::caffe::model::Document;
use crate::lint::rules;
use crate::project::settings::Settings;
use identity::Identity;
use stored::{Entries, Tally};

pub struct Baseline {
    pub path: PathBuf,
    /// The absolute path of the baseline's folder. File names in the entries are relative to it.
    folder: PathBuf,
    recorded: Entries,
    /// The recorded files that no longer exist.
    gone: OnceLock<Vec<String>>,
    /// True while the baseline is being written. It then records and hides every finding.
    is_recording: bool,
    run: Mutex<Run>,
}

#[derive(Default)]
struct Run {
    found: Entries,
    /// The baseline entries that this run checked for. If one of them produced no finding, the user has fixed that problem.
    looked_for: BTreeSet<(String, Identity)>,
    /// The baseline entries that hid a finding, but lack the `detail` or `excess_bytes` that would show whether it is the same
    /// problem.
    vague: BTreeSet<(String, Identity)>,
    /// For each file that was moved, the name under which it was recorded.
    former_names: BTreeMap<String, String>,
    /// The errors that the new baseline will hide and the old one did not, as (file, line, message). Used only while writing a
    /// baseline.
    new_errors: BTreeSet<(PathBuf, usize, String)>,
}

impl Baseline {
    pub fn read(files: &dyn Files, path: &Path) -> Result<Self, String> {
        let name = path.display();
        let bytes = files.bytes(path).map_err(|error| {
            let reason = files::reason(&error);
            format!(
                "cannot read the baseline {name}: {reason}. Create a baseline with \
                     --write-baseline"
            )
        })?;
        let recorded = stored::parse(&bytes)
            .map_err(|reason| format!("cannot read the baseline {name}: {reason}"))?;
        Ok(Self::new(files, path, recorded))
    }

    /// Opens a baseline for writing. Fails if the file exists and is not a baseline, because writing would destroy it.
    pub fn for_recording(files: &dyn Files, path: &Path) -> Result<Self, String> {
        let recorded = match files.bytes(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Entries::new()),
            Err(error) => Err(files::reason(&error)),
            Ok(bytes) if bytes.is_empty() => Ok(Entries::new()),
            Ok(bytes) => stored::parse(&bytes),
        };
        let recorded = recorded.map_err(|reason| {
            format!(
                "--write-baseline will not overwrite {}: {reason}",
                path.display()
            )
        })?;
        Ok(Self {
            is_recording: true,
            ..Self::new(files, path, recorded)
        })
    }

    fn new(files: &dyn Files, path: &Path, recorded: Entries) -> Self {
        Self {
            path: files::tidied(path),
            folder: files.identity(&files::tidied(path.parent().unwrap_or(path))),
            recorded,
            gone: OnceLock::new(),
            is_recording: false,
            run: Mutex::default(),
        }
    }

    /// Drops the recorded findings from a report.
    pub(super) fn apply(
        &self,
        files: &dyn Files,
        document: &Document,
        settings: &Settings,
        report: &mut FileReport,
    ) {
        let file = files::relative(&self.folder, &report.identity);
        let identities: Vec<_> = (report.diagnostics.iter())
            .map(|diagnostic| Identity::of(document, diagnostic))
            .collect();
        let may_have_moved = !self.recorded.contains_key(&file) && !identities.is_empty();
        let former_name = may_have_moved
            .then(|| moved::former_name(&self.recorded, self.gone(files), &file, &identities))
            .flatten();
        let none = BTreeMap::new();
        let recorded = self
            .recorded
            .get(former_name.unwrap_or(&file))
            .unwrap_or(&none);

        let mut found: BTreeMap<Identity, Tally> = BTreeMap::new();
        let mut vague = Vec::new();
        let mut new_errors = Vec::new();
        let mut identities = identities.into_iter();
        report.diagnostics.retain(|diagnostic| {
            let Some(mut identity) = identities.next() else {
                return true;
            };
            let lacks_detail = !recorded.contains_key(&identity)
                && recorded.contains_key(&identity.without_detail());
            let entry = recorded
                .get(&identity)
                .or_else(|| recorded.get(&identity.without_detail()));
            if lacks_detail && !self.is_recording {
                identity.detail.clear();
            }
            let mut own = Tally {
                severity: diagnostic.severity,
                count: 1,
                excess_bytes: diagnostic.finding.excess_bytes,
            };
            own.count += found.get(&identity).map_or(0, |earlier| earlier.count);
            let accepted = entry.filter(|accepted| accepted.covers(&own));
            if self.is_recording && accepted.is_none() && own.severity == Severity::Error {
                let finding = &diagnostic.finding;
                let line = document.source.position(finding.span.start()).line;
                let text = format!("{} [{}]", finding.message, diagnostic.rule.name);
                new_errors.push((document.source.path.clone(), line, text));
            }
            if accepted.is_some_and(|accepted| {
                lacks_detail || accepted.excess_bytes.is_none() && own.excess_bytes.is_some()
            }) {
                vague.push((file.clone(), identity.clone()));
            }
            found
                .entry(identity)
                .and_modify(|earlier| earlier.merge(&own))
                .or_insert(own);
            accepted.is_none() && !self.is_recording
        });

        let mut run = locked(&self.run);
        run.vague.extend(vague);
        run.new_errors.extend(new_errors);
        run.former_names
            .extend(former_name.map(|old| (file.clone(), old.clone())));
        for (identity, tally) in found {
            stored::add(&mut run.found, &file, identity, tally);
        }
        for (identity, tally) in recorded {
            let rule = rules::all().find(|rule| rule.name == identity.rule);
            if report.is_whole
                && settings.shows(tally.severity)
                && rule.is_some_and(|rule| has_run(rule, settings))
            {
                run.looked_for.insert((file.clone(), identity.clone()));
            }
        }
    }

    fn gone(&self, files: &dyn Files) -> &[String] {
        self.gone.get_or_init(|| {
            let is_gone = |file: &&String| files.kind(&self.folder.join(file)).is_err();
            self.recorded.keys().filter(is_gone).cloned().collect()
        })
    }

    /// Returns the recorded entries, with each moved file under its current name.
    fn accepted(&self, run: &Run) -> Entries {
        let mut entries = self.recorded.clone();
        for (file, former_name) in &run.former_names {
            entries.remove(former_name);
            entries.insert(file.clone(), self.recorded[former_name].clone());
        }
        entries
    }

    /// The number of files in this run whose entries were recorded under an older file name.
    pub fn moved(&self) -> usize {
        locked(&self.run).former_names.len()
    }

    /// Returns the errors that the new baseline hides and the old one did not, each as `file:line: message`.
    pub fn new_errors(&self) -> Vec<String> {
        let run = locked(&self.run);
        let line = |(path, line, text): &(PathBuf, usize, String)| {
            format!("{}:{line}: {text}", path.display())
        };
        run.new_errors.iter().map(line).collect()
    }

    /// The number of findings that the baseline has hidden in this run.
    pub fn hidden(&self) -> usize {
        let run = locked(&self.run);
        let recorded = self.accepted(&run);
        let mut hidden = 0;
        for (file, identity, found) in each(&run.found) {
            if self.is_recording {
                hidden += found.count;
            } else if let Some(accepted) = entry(&recorded, file, identity) {
                let as_many = Tally {
                    count: found.count.min(accepted.count),
                    ..found.clone()
                };
                hidden += if accepted.covers(&as_many) {
                    as_many.count
                } else {
                    0
                };
            }
        }
        hidden
    }

    /// The number of findings with this severity in this run.
    pub fn found(&self, severity: Severity) -> usize {
        each(&locked(&self.run).found)
            .filter(|(.., tally)| tally.severity == severity)
            .map(|(.., tally)| tally.count)
            .sum()
    }

    /// The number of baseline entries that have too little detail, so that they would also hide a different mismatch between two
    /// nets, or a larger excess of GPU memory.
    pub fn vague(&self) -> usize {
        locked(&self.run).vague.len()
    }

    /// Whether this run's result replaces an entry, because the run checked for the entry or its file no longer exists.
    fn is_superseded(&self, files: &dyn Files, run: &Run, file: &str, identity: &Identity) -> bool {
        run.looked_for
            .contains(&(file.to_owned(), identity.clone()))
            || self
                .gone(files)
                .binary_search_by(|gone| gone.as_str().cmp(file))
                .is_ok()
    }

    /// Describes each entry that records more findings than this run found.
    pub fn unneeded(&self, files: &dyn Files) -> Vec<String> {
        let run = locked(&self.run);
        let mut unneeded = Vec::new();
        for (file, identity, tally) in each(&self.accepted(&run)) {
            let found = entry(&run.found, file, identity).map_or(0, |found| found.count);
            if found < tally.count && self.is_superseded(files, &run, file, identity) {
                let mut text = format!("{file}: {}", identity.rule);
                if !identity.layer.is_empty() {
                    text += &format!(" in {}", quoted(&identity.layer));
                }
                unneeded.push(text);
            }
        }
        unneeded
    }

    /// Returns the baseline's text without its unneeded entries. No entry is added, and moved files get their current
    /// names.
    pub fn pruned_text(&self, files: &dyn Files) -> Result<String, String> {
        let run = locked(&self.run);
        let mut entries = Entries::new();
        for (file, identity, tally) in each(&self.accepted(&run)) {
            let mut tally = tally.clone();
            if self.is_superseded(files, &run, file, identity) {
                let found = entry(&run.found, file, identity).map_or(0, |found| found.count);
                tally.count = tally.count.min(found);
            }
            if tally.count > 0 {
                stored::add(&mut entries, file, identity.clone(), tally);
            }
        }
        stored::text(entries).map_err(|error| error.to_string())
    }

    /// Returns the baseline's text with this run's findings, plus the old entries that this run did not check for.
    pub fn updated_text(&self, files: &dyn Files) -> Result<String, String> {
        let run = locked(&self.run);
        let mut entries = run.found.clone();
        for (file, identity, tally) in each(&self.accepted(&run)) {
            if !self.is_superseded(files, &run, file, identity) {
                stored::add(&mut entries, file, identity.clone(), tally.clone());
            }
        }
        stored::text(entries).map_err(|error| error.to_string())
    }
}

fn each(entries: &Entries) -> impl Iterator<Item = (&str, &Identity, &Tally)> {
    entries.iter().flat_map(|(file, of_file)| {
        of_file
            .iter()
            .map(move |(identity, tally)| (file.as_str(), identity, tally))
    })
}

fn entry<'e>(entries: &'e Entries, file: &str, identity: &Identity) -> Option<&'e Tally> {
    entries.get(file)?.get(identity)
}
