//! The files of the models that share any: solvers, the nets that they name, and those nets' deploy nets.

use std::path::Path;
use std::sync::Arc;

use super::Project;
use super::caffe::ReadFile;
use super::find::{Finder, Launch, LentSize, Misdirected, Unpaired};
use super::settings::Settings;
use crate::base::source::{Source, Span};
use crate::caffe::forks::CaffeTree;
use crate::caffe::model::{Document, Kind, Net, NetSource, Solver, SolverNet};

/// A solver with more nets than this has them checked no further.
pub const MOST_NETS: usize = 17;

/// A place in [`ModelSet::files`].
pub type FileId = usize;

/// Owns the documents, so that each is parsed once. A [`Model`](super::Model) borrows some.
pub struct ModelSet<'p> {
    pub project: &'p Project<'p>,
    /// The first is the one that the set was found from.
    pub files: Vec<ModelFile>,
}

/// The nets that are written in each file of a set.
pub struct Nets<'a>(pub(super) Vec<Vec<Net<'a>>>);

pub struct ModelFile {
    pub(super) read: Arc<ReadFile>,
    /// The user asked for it, by its path or by its folder.
    pub is_asked: bool,

    // Of a solver.
    pub named_nets: Vec<NamedNet>,
    pub lost_nets: Vec<LostNet>,
    /// How the project's scripts start it.
    pub launch: Option<Launch>,

    // Of a net.
    pub solvers: Vec<FileId>,
    /// None names it, but a limit ended the search.
    pub may_lack_a_solver: bool,
    pub deploy_nets: Vec<FileId>,
    pub lent_sizes: Vec<LentSize>,
    pub training_net: Option<Partner>,
    pub unpaired: Option<Unpaired>,
}

#[derive(Clone, Copy)]
pub struct Partner {
    pub file: FileId,
    /// More than their likeness says that the two belong together.
    pub is_sure: bool,
}

pub struct NamedNet {
    pub span: Span,
    pub name: String,
    pub file: FileId,
    pub misdirected: Option<Misdirected>,
}

pub struct LostNet {
    pub span: Span,
    pub name: String,
    pub cause: LostNetCause,
}

pub enum LostNetCause {
    NotFound(Option<Misdirected>),
    Unreadable(String),
    NoNet(Kind),
}

impl LostNetCause {
    /// Why a file that exists is of no use.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::NotFound(_) => None,
            Self::Unreadable(reason) => Some(reason),
            Self::NoNet(Kind::Solver) => Some("it is a solver, not a net"),
            Self::NoNet(_) => Some("it is not a Caffe net"),
        }
    }
}

impl<'p> ModelSet<'p> {
    /// Every model that the file is part of, with this as its text.
    pub fn around(project: &'p Project<'p>, source: Arc<Source>) -> Result<Self, String> {
        let (finder, identity) = Finder::for_text(project, source);
        finder.set_around(&identity)
    }

    /// Only the text and the nets that it names: for one that is no file, or whose relatives do not matter.
    pub fn alone(project: &'p Project<'p>, source: Arc<Source>) -> Result<Self, String> {
        let (finder, identity) = Finder::for_text(project, source);
        finder.set_from(&identity)
    }

    pub fn first(&self) -> &Document {
        self.files[0].document()
    }

    /// A solver involves its nets.
    pub fn is_involved(&self, file: FileId) -> bool {
        let file = &self.files[file];
        file.is_asked
            || file
                .solvers
                .iter()
                .any(|&solver| self.files[solver].is_asked)
    }

    pub fn nets(&self) -> Nets<'_> {
        Nets(self.files.iter().map(ModelFile::nets).collect())
    }
}

impl<'a> Nets<'a> {
    pub fn of(&self, file: FileId) -> &[Net<'a>] {
        &self.0[file]
    }
}

impl ModelFile {
    pub(super) fn new(read: Arc<ReadFile>, is_asked: bool) -> Self {
        Self {
            read,
            is_asked,
            named_nets: Vec::new(),
            lost_nets: Vec::new(),
            launch: None,
            solvers: Vec::new(),
            may_lack_a_solver: false,
            deploy_nets: Vec::new(),
            lent_sizes: Vec::new(),
            training_net: None,
            unpaired: None,
        }
    }

    pub fn document(&self) -> &Document {
        &self.read.document
    }

    pub fn settings(&self) -> &Settings {
        &self.read.settings
    }

    pub fn identity(&self) -> &Path {
        &self.read.identity
    }

    /// The tree that was found around or beside it, without the user's word.
    pub fn found_tree(&self) -> Option<&CaffeTree> {
        self.read.found_tree.as_deref()
    }

    pub fn solver(&self) -> Option<Solver<'_>> {
        let document = self.document();
        (document.kind == Kind::Solver).then(|| Solver {
            block: document.root(),
        })
    }

    /// The nets that a solver would build, the training net first.
    pub(super) fn uses(&self) -> Vec<SolverNet<'_>> {
        let mut uses = self.solver().map(Solver::nets).unwrap_or_default();
        uses.truncate(MOST_NETS);
        uses
    }

    fn nets(&self) -> Vec<Net<'_>> {
        if self.document().kind == Kind::Net {
            return vec![Net::from_file(self.document().root())];
        }
        let mut nets: Vec<Net> = Vec::new();
        for used in self.uses() {
            if let NetSource::Inline(block) = used.source
                && nets.iter().all(|net| net.block.span() != block.span())
            {
                nets.push(Net::inline(block));
            }
        }
        nets
    }
}
