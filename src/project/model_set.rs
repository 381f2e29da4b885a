//! A `ModelSet` is a group of related files: solvers, the nets that they name, and the deploy nets of those nets.

use std::path::Path;
use std::sync::Arc;

use super::Project;
use super::caffe::ReadFile;
use super::find::{Finder, Launch, LentSize, Misdirected, Unpaired};
use super::settings::Settings;
use crate::base::source::{Source, Span};
use crate::caffe::forks::CaffeTree;
use crate::caffe::model::{Document, Kind, Net, NetSource, Solver, SolverNet};

/// The most nets of one solver that are checked.
pub const MOST_NETS: usize = 17;

/// An index into [`ModelSet::files`].
pub type FileId = usize;

/// Owns the documents, so that each is parsed only once. A [`Model`](super::Model) borrows some of them.
pub struct ModelSet<'p> {
    pub project: &'p Project<'p>,
    /// The first file is the one that the search started from.
    pub files: Vec<ModelFile>,
}

/// The nets that each file of a set defines, indexed by `FileId`.
pub struct Nets<'a>(pub(super) Vec<Vec<Net<'a>>>);

pub struct ModelFile {
    pub(super) read: Arc<ReadFile>,
    /// Whether the user asked to check this file, or a folder that contains it.
    pub is_asked: bool,

    // These fields are used only for a solver.
    pub named_nets: Vec<NamedNet>,
    pub lost_nets: Vec<LostNet>,
    /// How the project's scripts start this solver.
    pub launch: Option<Launch>,

    // These fields are used only for a net.
    pub solvers: Vec<FileId>,
    /// True if no solver was found for the net, but a limit stopped the search early.
    pub may_lack_a_solver: bool,
    pub deploy_nets: Vec<FileId>,
    pub lent_sizes: Vec<LentSize>,
    pub training_net: Option<Partner>,
    pub unpaired: Option<Unpaired>,
}

#[derive(Clone, Copy)]
pub struct Partner {
    pub file: FileId,
    /// False if the deploy net and the training net were paired only because their layers are similar.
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
    /// Returns why the file cannot be used as a net, or `None` if the file was not found.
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
    /// Returns the set of all models that the file belongs to, using `source` as the file's text.
    pub fn around(project: &'p Project<'p>, source: Arc<Source>) -> Result<Self, String> {
        let (finder, identity) = Finder::for_text(project, source);
        finder.set_around(&identity)
    }

    /// Returns a set with only `source` and the nets that it names. Use it if the text is not a file, or if related
    /// files do not matter.
    pub fn alone(project: &'p Project<'p>, source: Arc<Source>) -> Result<Self, String> {
        let (finder, identity) = Finder::for_text(project, source);
        finder.set_from(&identity)
    }

    pub fn first(&self) -> &Document {
        self.files[0].document()
    }

    /// Whether the user asked to check this file, or a solver that names it.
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

    /// The Caffe source tree found near the file. `None` if there is none, or if the user has chosen the Caffe version.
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
