//! The findings that a project has accepted, so that only new ones are reported.

mod identity;
mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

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
    /// The full path from which entries name their files.
    folder: PathBuf,
    recorded: Entries,
    /// It is being written, so it takes every finding.
    is_recording: bool,
    run: Mutex<Run>,
}

#[derive(Default)]
struct Run {
    found: Entries,
    /// The recorded entries that this run would have found if they still held.
    looked_for: BTreeSet<(String, Identity)>,
    /// The recorded entries that hid a finding though they lack its detail or its excess.
    vague: BTreeSet<(String, Identity)>,
}

impl Baseline {
    pub fn read(files: &dyn Files, path: &Path) -> Result<Self, String> {
        let name = path.display();
        let bytes = files.bytes(path).map_err(|error| {
            let reason = files::reason(&error);
            format!("cannot read the baseline {name}: {reason}. --write-baseline makes one")
        })?;
        let recorded = stored::parse(&bytes)
            .map_err(|reason| format!("cannot read the baseline {name}: {reason}"))?;
        Ok(Self::new(files, path, recorded))
    }

    /// Refuses a file that holds something else, which writing would destroy.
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
            is_recording: false,
            run: Mutex::default(),
        }
    }

    /// Drops the recorded findings from a report.
    pub(super) fn apply(&self, document: &Document, settings: &Settings, report: &mut FileReport) {
        let file = files::relative(&self.folder, &report.identity);
        let none = BTreeMap::new();
        let recorded = self.recorded.get(&file).unwrap_or(&none);

        let mut found: BTreeMap<Identity, Tally> = BTreeMap::new();
        let mut vague = Vec::new();
        report.diagnostics.retain(|diagnostic| {
            let mut identity = Identity::of(document, diagnostic);
            let lacks_detail = !self.is_recording
                && !recorded.contains_key(&identity)
                && recorded.contains_key(&identity.without_detail());
            if lacks_detail {
                identity.detail.clear();
            }
            let mut own = Tally {
                severity: diagnostic.severity,
                count: 1,
                excess_bytes: diagnostic.finding.excess_bytes,
            };
            own.count += found.get(&identity).map_or(0, |earlier| earlier.count);
            let accepted = recorded
                .get(&identity)
                .filter(|accepted| accepted.covers(&own));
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

    /// How many findings of this run it has hidden.
    pub fn hidden(&self) -> usize {
        let run = locked(&self.run);
        let mut hidden = 0;
        for (file, identity, found) in each(&run.found) {
            if self.is_recording {
                hidden += found.count;
            } else if let Some(accepted) = entry(&self.recorded, file, identity) {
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

    /// How many findings of this severity the run has made.
    pub fn found(&self, severity: Severity) -> usize {
        each(&locked(&self.run).found)
            .filter(|(.., tally)| tally.severity == severity)
            .map(|(.., tally)| tally.count)
            .sum()
    }

    /// How many entries would also hide another drift or a larger overrun, since they do not say which they recorded.
    pub fn vague(&self) -> usize {
        locked(&self.run).vague.len()
    }

    /// Whether the run has shown what is true of an entry now.
    fn is_superseded(&self, files: &dyn Files, run: &Run, file: &str, identity: &Identity) -> bool {
        run.looked_for
            .contains(&(file.to_owned(), identity.clone()))
            || files.kind(&self.folder.join(file)).is_err()
    }

    /// Each entry whose findings, or some of them, are no longer made.
    pub fn unneeded(&self, files: &dyn Files) -> Vec<String> {
        let run = locked(&self.run);
        let mut unneeded = Vec::new();
        for (file, identity, tally) in each(&self.recorded) {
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

    /// The file with this run's findings, and the entries on which the run has no word.
    pub fn updated_text(&self, files: &dyn Files) -> Result<String, String> {
        let run = locked(&self.run);
        let mut entries = run.found.clone();
        for (file, identity, tally) in each(&self.recorded) {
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
