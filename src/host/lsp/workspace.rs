//! The server's state: the open documents, their reports, and the updates that have not been sent
//! to the editor yet.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::checks::Checks;
use super::client::Client;
use super::documents::Documents;
use super::params::{self, FileEvents, SyncParams};
use super::positions::path_of;
use super::protocol::{MessageParams, MessageType, PublishDiagnosticsParams};
use super::watch::Watcher;
use super::{diagnostics, transport};
use crate::host;
use crate::lint::{self, FileReport, Filter};
use crate::project::settings::{Config, Settings};
use crate::project::{Index, Project};
use crate::report::spelled_out;

pub struct Workspace {
    pub client: Client,
    pub documents: Documents,
    /// The reports, keyed by URI. They cover each open file, and each closed file with a finding
    /// that involves an open file.
    pub reports: BTreeMap<String, FileReport>,
    checks: Checks,
    index: Arc<Index>,
    watcher: Watcher,
    /// Polls the files next to the open documents, for editors that send no file events. A change clears the cached
    /// file index, but does not start a new lint run.
    neighbours: Watcher,
    unpublished: BTreeSet<String>,
    /// True if the inlay hints of a document changed although it was not edited. The editor must then be told to
    /// refresh them.
    are_hints_outdated: bool,
    errors: BTreeSet<String>,
    shown_errors: BTreeSet<String>,
}

impl Workspace {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            documents: Documents::new(client.encoding),
            reports: BTreeMap::new(),
            checks: Checks::default(),
            index: Arc::default(),
            watcher: Watcher::default(),
            neighbours: Watcher::default(),
            unpublished: BTreeSet::new(),
            are_hints_outdated: false,
            errors: BTreeSet::new(),
            shown_errors: BTreeSet::new(),
        }
    }

    pub fn project(&self) -> Project<'_> {
        project(&self.documents, &self.index)
    }

    pub fn is_stale(&self) -> bool {
        !self.unpublished.is_empty() || self.checks.is_stale()
    }

    pub fn handle_notification(&mut self, method: &str, params: Value) -> serde_json::Result<()> {
        match method {
            "textDocument/didOpen" | "textDocument/didChange" => {
                let params: SyncParams = params::decode(params)?;
                let uri = params.text_document.uri.clone();
                let Some(document) = self.documents.update(params) else {
                    return Ok(());
                };
                let identity = document.identity.clone();
                let is_config = identity.ends_with(Config::NAME);
                // Editing a prototxt does not require an update of the file index, because the search for related files
                // reads open documents directly.
                if is_config || method == "textDocument/didOpen" {
                    self.update_index(&identity);
                }
                self.checks.invalidate(&identity);
                self.are_hints_outdated |= is_config;
                self.unpublished.insert(uri);
            }
            "textDocument/didClose" => {
                let uri = params::decode::<SyncParams>(params)?.text_document.uri;
                self.documents.close(&uri);
                self.update_index(&path_of(&uri));
                self.reports.remove(&uri);
                self.unpublished.insert(uri);
                self.check_all_again();
            }
            "textDocument/didSave" => {
                let uri = params::decode::<SyncParams>(params)?.text_document.uri;
                self.update_index(&path_of(&uri));
                self.check_all_again();
            }
            "workspace/didChangeWatchedFiles" => {
                let events = params::decode::<FileEvents>(params)?.changes;
                let project = self.project();
                let relevant = events
                    .iter()
                    .filter(|event| project.note_change(&path_of(&event.uri)));
                if events.is_empty() {
                    // The editor did not say what changed, so assume that everything did.
                    self.start_anew();
                } else if relevant.count() > 0 {
                    self.check_all_again();
                }
            }
            "workspace/didChangeConfiguration" => self.start_anew(),
            _ => {}
        }
        Ok(())
    }

    /// Updates the index for a changed file. If the editor sends no file events, the whole index is
    /// reset, since other files may have changed too.
    fn update_index(&mut self, changed: &Path) {
        if self.client.watches_files {
            self.project().note_change(changed);
        } else {
            self.index = Arc::default();
        }
    }

    fn check_all_again(&mut self) {
        self.are_hints_outdated = true;
        self.checks.invalidate_all();
    }

    fn start_anew(&mut self) {
        self.index = Arc::default();
        self.check_all_again();
    }

    pub fn poll_files(&mut self) {
        if self.watcher.take_change() {
            self.start_anew();
        }
    }

    pub fn analyse(&mut self) {
        if self.checks.is_stale() {
            self.check();
            self.collect_reports();
        }
    }

    fn check(&mut self) {
        if self.neighbours.take_change() {
            self.index = Arc::default();
        }
        for document in self.documents.open.values() {
            self.watcher.watch_configs_of(&document.source.path);
            self.watcher.watch_configs_of(&document.identity);
        }
        let project = project(&self.documents, &self.index);
        if !self.client.watches_files {
            for document in self.documents.open.values() {
                self.neighbours
                    .watch_neighbours_of(&project, &document.identity);
            }
        }
        let filter = Filter::default();
        self.checks.update(&self.documents, &project, &filter);
        self.watcher
            .watch(project.schemas().into_iter().chain(filter.baseline_paths()));
        self.errors = project.take_errors();
    }

    /// Gathers the latest reports of all models, and marks the changed ones to be sent to the editor.
    fn collect_reports(&mut self) {
        let sets = self.checks.sets();
        self.errors
            .extend(sets.iter().flat_map(|set| set.errors.iter().cloned()));
        let all = sets
            .iter()
            .flat_map(|set| set.reports.iter().cloned())
            .collect();
        let mut gone = std::mem::take(&mut self.reports);
        for report in lint::merge(all) {
            for uri in self.uris_showing(&report) {
                if gone
                    .remove(&uri)
                    .is_none_or(|earlier| !earlier.says_the_same(&report))
                {
                    self.unpublished.insert(uri.clone());
                }
                self.reports.insert(uri, report.clone());
            }
        }
        self.unpublished.extend(gone.into_keys());
    }

    fn uris_showing(&self, report: &FileReport) -> Vec<String> {
        let open = self.documents.open.iter();
        let mut of_the_file = open
            .filter(|(_, document)| document.identity == report.identity)
            .peekable();
        if of_the_file.peek().is_none() {
            return vec![self.documents.uri_of(&report.identity)];
        }
        of_the_file
            .filter(|(_, document)| document.source.has_text_of(&report.source))
            .map(|(uri, _)| uri.clone())
            .collect()
    }

    pub fn publish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        for error in self.errors.difference(&self.shown_errors) {
            let message = MessageParams {
                level: MessageType::Error,
                message: format!("caffelint: {}", spelled_out(error)),
            };
            transport::notify(out, "window/showMessage", message)?;
        }
        self.shown_errors.clone_from(&self.errors);
        if std::mem::take(&mut self.are_hints_outdated) {
            if self.client.refreshes_hints {
                transport::request(out, "workspace/inlayHint/refresh", ())?;
            }
            if self.client.refreshes_lenses {
                transport::request(out, "workspace/codeLens/refresh", ())?;
            }
        }
        // Clear old diagnostics before publishing new ones, because the editor may treat two URIs
        // as the same file.
        let mut uris = Vec::from_iter(std::mem::take(&mut self.unpublished));
        uris.sort_by_key(|uri| self.reports.contains_key(uri));
        for uri in uris {
            let found = self
                .reports
                .get(&uri)
                .map(|report| diagnostics::most_severe(&self.documents, &uri, report));
            let params = PublishDiagnosticsParams {
                version: self
                    .documents
                    .open
                    .get(&uri)
                    .map(|document| document.version),
                diagnostics: found.unwrap_or_default(),
                uri,
            };
            transport::notify(out, "textDocument/publishDiagnostics", params)?;
        }
        Ok(())
    }
}

fn project<'d>(documents: &'d Documents, index: &Arc<Index>) -> Project<'d> {
    host::project(&documents.files, Settings::default()).with_index(index.clone())
}
