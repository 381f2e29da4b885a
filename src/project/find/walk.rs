//! Builds a model set by following the links from one file until no new file is found.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Finder, ReadError, net_path};
use crate::base::source::Span;
use crate::caffe::forks::Dialect;
use crate::caffe::model::{Kind, NetSource};
use crate::project::ModelSet;
use crate::project::caffe::ReadFile;
use crate::project::model_set::{FileId, LostNet, LostNetCause, ModelFile, NamedNet, Partner};

struct Walk<'f, 'p> {
    finder: &'f Finder<'p>,
    files: Vec<ModelFile>,
    ids: FxHashMap<PathBuf, FileId>,
}

impl<'p> Finder<'p> {
    /// Returns the set of all models that are connected to this file through shared files. The file itself comes first.
    pub(in crate::project) fn set_around(&self, identity: &Path) -> Result<ModelSet<'p>, String> {
        let mut walk = Walk::from(self, identity)?;
        let mut id = 0;
        while let Some(file) = walk.files.get(id) {
            match file.document().kind {
                Kind::Solver => {
                    walk.files[id].launch = self.launch_of(file.identity());
                    walk.follow_nets(id);
                }
                Kind::Net => {
                    walk.follow_solvers(id);
                    walk.follow_partners(id);
                }
                Kind::Other => {}
            }
            id += 1;
        }
        Ok(walk.finish())
    }

    /// Returns a set with only this file and the nets that it names.
    pub(in crate::project) fn set_from(&self, identity: &Path) -> Result<ModelSet<'p>, String> {
        let mut walk = Walk::from(self, identity)?;
        walk.follow_nets(0);
        Ok(walk.finish())
    }
}

impl<'f, 'p> Walk<'f, 'p> {
    fn from(finder: &'f Finder<'p>, first: &Path) -> Result<Self, ReadError> {
        let mut walk = Self {
            finder,
            files: Vec::new(),
            ids: FxHashMap::default(),
        };
        walk.add(finder.file(first)?);
        Ok(walk)
    }

    fn add(&mut self, read: Arc<ReadFile>) -> FileId {
        *self.ids.entry(read.identity.clone()).or_insert_with(|| {
            let is_asked = self.finder.inputs.contains_key(&read.identity);
            self.files.push(ModelFile::new(read, is_asked));
            self.files.len() - 1
        })
    }

    /// Adds the file to the set if it has the given kind. Returns `None` if it has another kind or cannot be read.
    fn add_if(&mut self, kind: Kind, identity: &Path) -> Option<FileId> {
        if let Some(&id) = self.ids.get(identity) {
            return (self.files[id].document().kind == kind).then_some(id);
        }
        let read = self.finder.file(identity).ok()?;
        (read.document.kind == kind).then(|| self.add(read))
    }

    fn follow_nets(&mut self, solver: FileId) {
        let mut names: Vec<(String, Span)> = Vec::new();
        for used in self.files[solver].uses() {
            if let NetSource::File(name) = used.source
                && names.iter().all(|(_, span)| *span != name.span)
            {
                names.push((name.value.into_owned(), name.span));
            }
        }
        for (name, span) in names {
            match self.named_net(solver, &name, span) {
                Ok(named) => {
                    self.files[named.file].solvers.push(solver);
                    self.files[solver].named_nets.push(named);
                }
                Err(cause) => self.files[solver]
                    .lost_nets
                    .push(LostNet { span, name, cause }),
            }
        }
    }

    fn named_net(
        &mut self,
        solver: FileId,
        name: &str,
        span: Span,
    ) -> Result<NamedNet, LostNetCause> {
        let Self { finder, .. } = *self;
        let project = finder.project;
        let solver = self.files[solver].read.clone();
        let locator = finder.locator_of(&solver.identity, &solver.settings);
        let Some((path, misdirected)) = finder.locate_net(&locator, &solver.identity, name) else {
            let is_net = |path: &Path| {
                finder
                    .file(&project.identity(path))
                    .is_ok_and(|read| read.document.kind == Kind::Net)
            };
            return Err(LostNetCause::NotFound(net_path::near_miss(
                project,
                &locator,
                &solver.identity,
                name,
                is_net,
            )));
        };
        let identity = project.identity(&path);
        if let Some(file) = self.add_if(Kind::Net, &identity) {
            return Ok(NamedNet {
                span,
                name: name.to_owned(),
                file,
                misdirected,
            });
        }
        Err(match finder.file(&identity) {
            _ if misdirected.is_some() => LostNetCause::NotFound(None),
            Ok(read) => LostNetCause::NoNet(read.document.kind),
            Err(ReadError::Unreadable { reason, .. }) => LostNetCause::Unreadable(reason),
            Err(ReadError::Refused(message)) => {
                project.report_error(message);
                LostNetCause::NotFound(None)
            }
        })
    }

    fn follow_solvers(&mut self, net: FileId) {
        let identity = self.files[net].identity().to_owned();
        let links = self.finder.solvers_of(&identity);
        self.files[net].may_lack_a_solver =
            links.is_empty() && self.finder.may_have_missed_a_solver(&identity);
        for link in links {
            self.add_if(Kind::Solver, &link.solver);
        }
    }

    fn follow_partners(&mut self, net: FileId) {
        let finder = self.finder;
        let identity = self.files[net].identity().to_owned();
        self.files[net].unpaired = finder.why_unpaired(&identity);
        self.files[net].lent_sizes = finder.sizes_lent_to(&identity);
        if let Some((training, is_sure)) = finder.training_net_of(&identity) {
            match self.add_if(Kind::Net, &training) {
                Some(file) if file != net => {
                    self.files[net].training_net = Some(Partner { file, is_sure });
                    self.files[file].deploy_nets.push(net);
                }
                Some(_) => {}
                None => finder.project.report_error(format!(
                    "trained-by names {}, which is not a readable net",
                    finder.shown_path(&training).display()
                )),
            }
        }
        for deploy in finder.deploy_nets_of(&identity) {
            self.add_if(Kind::Net, &deploy);
        }
    }

    /// Builds the set, and sorts the links so that their order does not depend on the starting file.
    fn finish(mut self) -> ModelSet<'p> {
        let identities: Vec<PathBuf> = self
            .files
            .iter()
            .map(|file| file.identity().to_owned())
            .collect();
        for id in 0..self.files.len() {
            let file = &mut self.files[id];
            for linked in [&mut file.solvers, &mut file.deploy_nets] {
                linked.sort_by_key(|&other| &identities[other]);
                linked.dedup();
            }
            let solvers = self.files[id]
                .solvers
                .iter()
                .map(|&solver| &self.files[solver]);

            let dialect = solvers
                .map(|solver| solver.document().fork.dialect)
                .find(|dialect| !dialect.is_stock());

            if let Some(dialect) = dialect {
                self.prefer(id, dialect);
            }
        }
        ModelSet {
            project: self.finder.project,
            files: self.files,
        }
    }

    /// If the net's Caffe version was only guessed, parses the net again and prefers `dialect`, the Caffe version of its solver.
    fn prefer(&mut self, net: FileId, dialect: &'static Dialect) {
        let read = &self.files[net].read;
        let fork = &read.document.fork;
        if !fork.is_guessed() || std::ptr::eq(fork.dialect, dialect) {
            return;
        }
        let source = read.document.source.clone();
        if let Ok(again) =
            self.finder
                .project
                .read_file(source, &read.identity, false, Some(dialect))
        {
            self.files[net].read = Arc::new(again);
        }
    }
}
