//! The open texts and their diagnostics.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use lsp_server::Notification;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::positions::path_of;
use super::protocol::{Range, severity_number};
use crate::base::files::{Files, MAX_TEXT_BYTES, Overlay};
use crate::base::source::{Source, Span};
use crate::host;
use crate::host::disk::Disk;
use crate::lint::{self, Diagnostic, FileReport, Filter};
use crate::project::settings::{Config, Settings};
use crate::project::{Outlines, Project};
use crate::report::{file_reference, spelled_out};

/// An editor draws no more than this for one file.
const MOST_DIAGNOSTICS: usize = 2000;

struct OpenText {
    source: Arc<Source>,
    version: i64,
    /// `None` until it has been analysed as it is now.
    reports: Option<Vec<FileReport>>,
}

pub struct Workspace {
    pub client: Client,
    pub files: Overlay,
    /// Those that the editor has open.
    pub folders: Vec<PathBuf>,
    outlines: Arc<Outlines>,
    /// By URI.
    open: BTreeMap<String, OpenText>,
    /// One for each open file and each net that those name, by URI.
    pub reports: BTreeMap<String, FileReport>,
    unpublished: BTreeSet<String>,
    /// Something else than a text itself has changed, so the editor will not ask again by itself.
    are_hints_outdated: bool,
    errors: BTreeSet<String>,
    shown_errors: BTreeSet<String>,
    config_stamps: Vec<(PathBuf, Stamp)>,
    /// Of each `caffe.proto` and baseline when it was last read.
    other_stamps: BTreeMap<PathBuf, Option<Stamp>>,
}

/// When a file last changed, and its length.
type Stamp = (Option<SystemTime>, u64);

fn stamp_of(path: &Path) -> Option<Stamp> {
    let found = path.metadata().ok()?;
    Some((found.modified().ok(), found.len()))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextNote {
    text_document: TextItem,
    #[serde(default)]
    content_changes: Vec<Change>,
}

#[derive(Deserialize)]
struct TextItem {
    uri: String,
    version: Option<i64>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct Change {
    range: Option<Range>,
    text: String,
}

impl Workspace {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            are_hints_outdated: false,
            files: Overlay::on(Disk),
            folders: Vec::new(),
            outlines: Arc::default(),
            open: BTreeMap::new(),
            reports: BTreeMap::new(),
            unpublished: BTreeSet::new(),
            errors: BTreeSet::new(),
            shown_errors: BTreeSet::new(),
            config_stamps: Vec::new(),
            other_stamps: BTreeMap::new(),
        }
    }

    /// From the parameters of `initialize`.
    pub fn take_folders(&mut self, params: &Value) {
        let listed = params["workspaceFolders"].as_array().into_iter().flatten();
        let uris = listed
            .map(|folder| &folder["uri"])
            .chain([&params["rootUri"]]);
        self.folders = uris.filter_map(Value::as_str).map(path_of).collect();
    }

    pub fn project(&self) -> Project<'_> {
        host::project(&self.files, Settings::default()).with_outlines(self.outlines.clone())
    }

    pub fn source(&self, uri: &str) -> Option<Arc<Source>> {
        self.open.get(uri).map(|text| text.source.clone())
    }

    pub fn is_stale(&self) -> bool {
        !self.unpublished.is_empty() || self.open.values().any(|text| text.reports.is_none())
    }

    pub fn take_note(&mut self, method: &str, params: Value) -> serde_json::Result<()> {
        match method {
            "textDocument/didOpen" | "textDocument/didChange" => {
                let TextNote {
                    text_document: TextItem { uri, version, text },
                    content_changes,
                } = serde_json::from_value(params)?;
                let path = path_of(&uri);
                let Some(mut source) = text
                    .map(|text| Arc::new(Source::new(&path, text.into_bytes())))
                    .or(self.source(&uri))
                else {
                    return Ok(());
                };
                for Change { range, text } in content_changes {
                    let span = range.map_or(0..source.bytes.len(), |range| {
                        self.client.encoding.span(&source, range).range()
                    });
                    source = Arc::new(Source::new(
                        &path,
                        [
                            &source.bytes[..span.start],
                            text.as_bytes(),
                            &source.bytes[span.end..],
                        ]
                        .concat(),
                    ));
                }
                self.files.set(&path, source.bytes.to_vec());
                self.unpublished.insert(uri.clone());
                self.open.insert(
                    uri,
                    OpenText {
                        source,
                        version: version.unwrap_or(0),
                        reports: None,
                    },
                );
                self.forget(Some(&path));
            }
            "textDocument/didClose" => {
                let uri = serde_json::from_value::<TextNote>(params)?
                    .text_document
                    .uri;
                self.files.remove(&path_of(&uri));
                self.open.remove(&uri);
                // The file may still be open under another name.
                for text in self.open.values() {
                    self.files
                        .set(&text.source.path, text.source.bytes.to_vec());
                }
                self.reports.remove(&uri);
                self.unpublished.insert(uri);
                self.forget(None);
            }
            "textDocument/didSave"
            | "workspace/didChangeWatchedFiles"
            | "workspace/didChangeConfiguration" => self.forget(None),
            _ => {}
        }
        Ok(())
    }

    /// Marks every text for analysis, since any file of a project may be part of its model.
    fn forget(&mut self, changed: Option<&Path>) {
        self.are_hints_outdated |= changed.is_none_or(|path| path.ends_with(Config::NAME));
        for text in self.open.values_mut() {
            text.reports = None;
        }
    }

    pub fn notice_configs(&mut self) {
        let candidates = self
            .open
            .values()
            .flat_map(|text| text.source.path.ancestors().skip(1))
            .map(|folder| folder.join(Config::NAME));
        let stamps = candidates
            .filter_map(|path| stamp_of(&path).map(|stamp| (path, stamp)))
            .collect();
        if std::mem::replace(&mut self.config_stamps, stamps) != self.config_stamps {
            self.forget(None);
        }
        let has_changed = |(path, stamp): (&PathBuf, &Option<Stamp>)| stamp_of(path) != *stamp;
        if self.other_stamps.iter().any(has_changed) {
            self.other_stamps.clear();
            self.forget(None);
        }
    }

    pub fn analyse(&mut self) {
        if !self.is_stale() {
            return;
        }
        let mut errors = BTreeSet::new();
        self.lint_stale_texts(&mut errors);
        self.errors = errors;

        let all = self
            .open
            .values()
            .flat_map(|text| text.reports.iter().flatten().cloned())
            .collect();
        let mut open: BTreeMap<PathBuf, Vec<(&String, &OpenText)>> = BTreeMap::new();
        for (uri, text) in &self.open {
            open.entry(self.files.identity(&text.source.path))
                .or_default()
                .push((uri, text));
        }
        let mut gone = std::mem::take(&mut self.reports);
        for report in lint::merge(all) {
            let uris = match open.get(&report.identity) {
                Some(texts) => {
                    let showing_it = texts
                        .iter()
                        .filter(|(_, text)| text.source.has_text_of(&report.source));
                    showing_it.map(|(uri, _)| uri.to_string()).collect()
                }
                None => vec![file_reference(&report.identity)],
            };
            for uri in uris {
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

    fn lint_stale_texts(&mut self, errors: &mut BTreeSet<String>) {
        let project =
            host::project(&self.files, Settings::default()).with_outlines(self.outlines.clone());
        let filter = Filter::default();
        for text in self.open.values_mut().filter(|text| text.reports.is_none()) {
            let path = &text.source.path;
            let is_skipped = path.ends_with(Config::NAME)
                || project.is_excluded(path)
                || text.source.bytes.len() as u64 > MAX_TEXT_BYTES;
            let reports = if is_skipped {
                Ok(Vec::new())
            } else {
                lint::lint(&project, text.source.clone(), Some(&filter))
            };
            let reports = reports
                .map_err(|error| project.report_error(error))
                .unwrap_or_default();
            text.reports = Some(reports);
        }
        errors.extend(project.take_errors());
        for path in project.schemas().into_iter().chain(filter.baseline_paths()) {
            self.other_stamps
                .entry(path)
                .or_insert_with_key(|path| stamp_of(path));
        }
    }

    pub fn publish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        for error in self.errors.difference(&self.shown_errors) {
            super::send(
                out,
                Notification::new(
                    "window/showMessage".into(),
                    json!({ "type": 1, "message": format!("caffelint: {}", spelled_out(error)) }),
                ),
            )?;
        }
        self.shown_errors.clone_from(&self.errors);
        if std::mem::take(&mut self.are_hints_outdated) && self.client.refreshes_hints {
            super::ask(out, "workspace/inlayHint/refresh", Value::Null)?;
        }
        for uri in std::mem::take(&mut self.unpublished) {
            let found = self
                .reports
                .get(&uri)
                .map(|report| self.most_severe(&uri, report));
            let mut params = json!({ "uri": uri, "diagnostics": found.unwrap_or_default() });
            if let Some(text) = self.open.get(&uri) {
                params["version"] = text.version.into();
            }
            super::send(
                out,
                Notification::new("textDocument/publishDiagnostics".into(), params),
            )?;
        }
        Ok(())
    }

    fn most_severe(&self, uri: &str, report: &FileReport) -> Vec<Value> {
        let mut all: Vec<&Diagnostic> = report.diagnostics.iter().collect();
        let mut overflow = None;
        if all.len() > MOST_DIAGNOSTICS {
            all.sort_by_key(|found| std::cmp::Reverse(found.severity));
            overflow = Some(Diagnostic::unshown(all.len() - MOST_DIAGNOSTICS + 1));
            all.truncate(MOST_DIAGNOSTICS - 1);
        }
        all.extend(&overflow);
        all.into_iter()
            .map(|found| self.diagnostic(uri, &report.source, found))
            .collect()
    }

    pub fn diagnostic(&self, uri: &str, source: &Source, diagnostic: &Diagnostic) -> Value {
        let finding = &diagnostic.finding;
        let mut related = Vec::new();
        for label in &finding.related {
            let location = match &label.file {
                Some(file) => self.location(&self.uri_of(file), file, label.span),
                None => self.location(uri, source, label.span),
            };
            related.push(json!({ "location": location, "message": spelled_out(&label.text) }));
        }
        json!({
            "range": self.client.encoding.range(source, finding.span),
            "severity": severity_number(diagnostic.severity),
            "code": diagnostic.rule.name,
            "source": "caffelint",
            "message": format!("{}\n{}", spelled_out(&finding.message), spelled_out(&finding.help)),
            "relatedInformation": related,
        })
    }

    fn location(&self, uri: &str, source: &Source, span: Span) -> Value {
        json!({ "uri": uri, "range": self.client.encoding.range(source, span) })
    }

    /// The editor's own name for the file, if it has it open.
    pub fn uri_of(&self, file: &Source) -> String {
        let identity = self.files.identity(&file.path);
        for (uri, text) in &self.open {
            if self.files.identity(&text.source.path) == identity {
                return uri.clone();
            }
        }
        file_reference(&identity)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_related_place_in_another_file_has_that_files_uri() {
        let report = crate::report::tests::across_two_files();
        let workspace = Workspace::new(Client::new(&Value::Null));
        let found = workspace.diagnostic("untitled:1", &report.source, &report.diagnostics[0]);
        let related = &found["relatedInformation"];
        assert_eq!(related[0]["location"]["uri"], "untitled:1");
        assert_eq!(related[1]["location"]["uri"], "file:///nets/train.prototxt");
        assert_eq!(related[1]["location"]["range"]["start"]["line"], 2);
    }

    #[test]
    fn a_uri_of_another_machine_is_no_local_path() {
        assert_eq!(path_of("file:///a%20b/net"), Path::new("/a b/net"));
        assert!(path_of("file://server/share/net").is_relative());
    }
}
