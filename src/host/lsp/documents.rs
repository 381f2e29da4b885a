//! The documents that are open in the editor. Their texts take the place of the files on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::params::SyncParams;
use super::positions::{Encoding, path_of};
use crate::base::files::{Files, MAX_TEXT_BYTES, Overlay};
use crate::base::source::{Source, UTF8_BOM};
use crate::host::disk::Disk;
use crate::project::settings::Config;
use crate::project::{Finder, Input, ModelSet, Project};
use crate::report::file_reference;

pub struct OpenDocument {
    pub source: Arc<Source>,
    pub identity: PathBuf,
    pub version: i64,
    /// True if the same file is also open under another URI. Files that refer to it then see that other document's
    /// text.
    pub is_shadowed: bool,
}

impl OpenDocument {
    pub fn is_checked(&self, project: &Project) -> bool {
        let path = &self.source.path;
        !path.ends_with(Config::NAME)
            && !project.is_excluded(path)
            && self.source.bytes.len() as u64 <= MAX_TEXT_BYTES
    }
}

pub struct Documents {
    pub encoding: Encoding,
    pub files: Overlay,
    /// The open documents, keyed by URI.
    pub open: BTreeMap<String, OpenDocument>,
}

impl Documents {
    pub fn new(encoding: Encoding) -> Self {
        Self {
            encoding,
            files: Overlay::on(Disk),
            open: BTreeMap::new(),
        }
    }

    /// Opens a document or applies changes to it. Returns `None` for a change to a document that is
    /// not open.
    pub fn update(&mut self, params: SyncParams) -> Option<&OpenDocument> {
        let item = params.text_document;
        let path = path_of(&item.uri);
        let mut source = match item.text {
            Some(text) => Arc::new(Source::new(&path, text.into_bytes())),
            None => self.open.get(&item.uri)?.source.clone(),
        };
        for change in params.content_changes {
            let span = change.range.map_or(0..source.bytes.len(), |range| {
                self.encoding.span(&source, range).range()
            });
            let parts = [
                &source.bytes[..span.start],
                change.text.as_bytes(),
                &source.bytes[span.end..],
            ];
            source = Arc::new(Source::new(&path, parts.concat()));
        }
        self.files.set(&path, source.bytes.to_vec());
        let identity = self.files.identity(&path);
        for other in self.open.values_mut() {
            other.is_shadowed |= other.identity == identity;
        }
        let document = OpenDocument {
            source,
            identity,
            version: item.version.unwrap_or(0),
            is_shadowed: false,
        };
        self.open.insert(item.uri.clone(), document);
        self.open.get(&item.uri)
    }

    pub fn close(&mut self, uri: &str) {
        let Some(closed) = self.open.remove(uri).filter(|closed| !closed.is_shadowed) else {
            return;
        };
        self.files.remove(&closed.identity);
        if let Some(other) = self
            .open
            .values_mut()
            .find(|other| other.identity == closed.identity)
        {
            other.is_shadowed = false;
            self.files.set(&other.identity, other.source.bytes.to_vec());
        }
    }

    /// Returns a `Finder`, which groups related solvers and nets. It behaves as if `caffelint check` were run on all
    /// open files.
    pub fn finder<'p>(&self, project: &'p Project<'p>) -> Finder<'p> {
        let checked = self
            .open
            .values()
            .filter(|document| !document.is_shadowed && document.is_checked(project));
        let input = |document: &OpenDocument| Input {
            path: document.source.path.clone(),
            is_named: true,
        };
        Finder::new(project, &Vec::from_iter(checked.map(input)))
    }

    /// Loads an open document together with its related solvers and nets. The document is the first file of the result.
    pub fn set_around<'p>(
        &self,
        project: &'p Project<'p>,
        source: &Arc<Source>,
    ) -> Result<ModelSet<'p>, String> {
        let document = self
            .open
            .values()
            .find(|document| Arc::ptr_eq(&document.source, source));
        let set = match document
            .filter(|document| !document.is_shadowed && document.is_checked(project))
        {
            Some(document) => self.finder(project).take_set(&document.identity)?,
            None => None,
        };
        set.map_or_else(|| ModelSet::around(project, source.clone()), Ok)
    }

    /// Returns the URI that the editor uses for a file, or will use once the user opens it.
    pub fn uri_of(&self, file: &Path) -> String {
        let identity = self.files.identity(file);
        let mut open = self.open.iter();
        open.find(|(_, document)| document.identity == identity && !document.is_shadowed)
            .map(|(uri, _)| uri.clone())
            .or_else(|| self.uri_from_a_neighbour(&identity))
            .unwrap_or_else(|| file_reference(&identity))
    }

    /// Builds a file's URI from the URI of an open document, starting at their nearest common folder. If the editor
    /// opened the project through a symbolic link, the new URI then goes through the same link.
    fn uri_from_a_neighbour(&self, identity: &Path) -> Option<String> {
        let folders = self
            .open
            .keys()
            .flat_map(|uri| uri.rmatch_indices('/').map(|(slash, _)| &uri[..=slash]));
        let way_from = |folder: &str| {
            let path = Some(path_of(folder)).filter(|path| path.is_absolute())?;
            identity.strip_prefix(self.files.identity(&path)).ok()
        };
        let (folder, way) = folders
            .filter_map(|folder| Some((folder, way_from(folder)?)))
            .min_by_key(|(_, way)| way.iter().count())?;
        Some(format!("{folder}{}", file_reference(way)))
    }

    /// Returns the URI to send edits to. Returns `None` if the edits' positions would be wrong,
    /// because the file has changed or is not plain UTF-8.
    pub fn uri_to_edit(&self, file: &Source) -> Option<String> {
        let bytes = self.files.bytes(&file.path).ok()?;
        let uri = self.uri_of(&file.path);
        let is_plain = !bytes.starts_with(UTF8_BOM) && str::from_utf8(&bytes).is_ok();
        (bytes == file.bytes[..] && (is_plain || self.open.contains_key(&uri))).then_some(uri)
    }
}
