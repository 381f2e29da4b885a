//! Owns a file and the documents that are checked with it.

use std::sync::Arc;

use super::Project;
use super::caffe::Read;
use crate::disk::{self, Locator};
use crate::forks::CaffeTree;
use crate::model::{Choice, Document, DocumentId, Kind, Net, NetSource, Solver, SolverNet, Text};
use crate::settings::Settings;
use crate::source::{Source, Span};

/// A solver with more test nets than this has them checked no further.
pub const MOST_NETS: usize = 17;

pub struct LostNet {
    pub span: Span,
    pub name: String,
    /// Why a file that exists is of no use.
    pub reason: Option<String>,
}

pub struct Loaded<'p> {
    pub project: &'p Project<'p>,
    /// Finds the paths that the first file names.
    pub locator: Locator<'p>,
    /// In the order of their ids. The first is the file that was asked for.
    documents: Vec<(Document, Arc<Settings>)>,
    /// Where the solver names a net file, and what that leads to.
    followed: Vec<(Span, DocumentId)>,
    /// The user gave the first file's path, and not just its folder.
    pub is_named: bool,
    pub lost_nets: Vec<LostNet>,
    /// The tree that was found around or beside a document.
    pub found_trees: Vec<(DocumentId, Arc<CaffeTree>)>,
}

impl<'p> Loaded<'p> {
    /// Parses a file and the net files that it names. `is_named` if the user gave its path.
    pub fn new(
        project: &'p Project<'p>,
        source: Arc<Source>,
        is_named: bool,
    ) -> Result<Self, String> {
        let settings = project.settings_for(&source.path)?;
        let choice = project.choice(&settings, is_named);
        project.check_root(&settings);
        let locator = Locator::new(project.files, settings.model.root.as_deref(), &source.path);
        let read = project.read_document(source, &settings, choice)?;
        let mut loaded = Self {
            project,
            locator,
            is_named,
            documents: Vec::new(),
            followed: Vec::new(),
            lost_nets: Vec::new(),
            found_trees: Vec::new(),
        };
        loaded.keep(read, settings)?;
        for (name, span) in loaded.net_file_names() {
            loaded.follow(name, span)?;
        }
        Ok(loaded)
    }

    /// Adds a file to the set, unless it is no net: then the inner error says what it is.
    pub fn add_net(&mut self, source: Source) -> Result<Result<DocumentId, Kind>, String> {
        let id = DocumentId(self.documents.len());
        let settings = self.project.settings_for(&source.path)?;
        let choice = Choice {
            id,
            preferred: Some(self.first().fork.dialect),
            ..self.project.choice(&settings, false)
        };
        let read = self
            .project
            .read_document(Arc::new(source), &settings, choice)?;
        if read.document.kind != Kind::Net {
            return Ok(Err(read.document.kind));
        }
        self.keep(read, settings)?;
        Ok(Ok(id))
    }

    fn keep(&mut self, read: Read, settings: Arc<Settings>) -> Result<(), String> {
        let document = read.document.within_limits()?;
        if let Some(tree) = read.found {
            self.found_trees.push((document.id, tree));
        }
        self.documents.push((document, settings));
        Ok(())
    }

    pub fn first(&self) -> &Document {
        &self.documents[0].0
    }

    pub fn documents(&self) -> impl Iterator<Item = (&Document, &Settings)> {
        self.documents
            .iter()
            .map(|(document, settings)| (document, &**settings))
    }

    pub fn solver(&self) -> Option<Solver<'_>> {
        if self.first().kind != Kind::Solver {
            return None;
        }
        Some(Solver {
            block: self.first().root(),
        })
    }

    pub fn is_named_by_solver(&self, id: DocumentId) -> bool {
        self.followed.iter().any(|(_, named)| *named == id)
    }

    /// Every net once: those with a file of their own, then those inside the solver.
    pub fn nets(&self) -> Vec<Net<'_>> {
        let mut nets = Vec::new();
        for (document, _) in self.documents() {
            if document.kind == Kind::Net {
                nets.push(Net::from_file(document.root()));
            }
        }
        for used in self.uses() {
            let NetSource::Inline(block) = used.source else {
                continue;
            };
            if self.net_of(&used, &nets).is_none() {
                nets.push(Net::inline(block));
            }
        }
        nets
    }

    /// The nets that the solver would build, the training net first.
    pub(super) fn uses(&self) -> Vec<SolverNet<'_>> {
        let mut uses = self.solver().map(Solver::nets).unwrap_or_default();
        uses.truncate(MOST_NETS);
        uses
    }

    pub(super) fn net_of<'n, 'a>(
        &self,
        used: &SolverNet,
        nets: &'n [Net<'a>],
    ) -> Option<&'n Net<'a>> {
        match &used.source {
            NetSource::File(name) => {
                let (_, id) = self.followed.iter().find(|(span, _)| *span == name.span)?;
                nets.iter().find(|net| net.block.document.id == *id)
            }
            NetSource::Inline(block) => nets.iter().find(|net| {
                net.block.document.id == block.document.id && net.block.span() == block.span()
            }),
        }
    }

    fn net_file_names(&self) -> Vec<(String, Span)> {
        let mut names = Vec::new();
        for used in self.uses() {
            if let NetSource::File(Text { value, span }) = used.source {
                names.push((value.into_owned(), span));
            }
        }
        names
    }

    fn follow(&mut self, name: String, span: Span) -> Result<(), String> {
        let Some(path) = self.locator.find(&name) else {
            self.lose(name, span, None);
            return Ok(());
        };
        let known = self
            .documents()
            .skip(1)
            .find(|(document, _)| document.source.path == path);
        let added = match known.map(|(document, _)| document.id) {
            Some(id) => Ok(id),
            None => match self.project.files.source(&path) {
                Ok(source) => self.add_net(source)?.map_err(why_no_net),
                Err(error) => Err(disk::reason(&error)),
            },
        };
        match added {
            Ok(id) => self.followed.push((span, id)),
            Err(reason) => self.lose(name, span, Some(reason)),
        }
        Ok(())
    }

    fn lose(&mut self, name: String, span: Span, reason: Option<String>) {
        if self.lost_nets.iter().all(|lost| lost.span != span) {
            self.lost_nets.push(LostNet { span, name, reason });
        }
    }
}

fn why_no_net(kind: Kind) -> String {
    if kind == Kind::Solver {
        "it is a solver, not a net".to_owned()
    } else {
        "it is not a Caffe net".to_owned()
    }
}
