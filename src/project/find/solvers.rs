//! Which solvers name a net. A net does not say, so this looks through its project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::{Finder, net_path};
use crate::base::files::{FileKind, folder_of};
use crate::base::panics::contained;
use crate::base::source::{Source, decode};
use crate::text::syntax::{self, ValueKind, literal};

/// A longer file is a net, or a solver that holds its nets.
const LONGEST_SOLVER: u64 = 32 << 10;
const WHOLE_PROJECT: usize = 64;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub solver: PathBuf,
    pub net: PathBuf,
    /// It is not only tested.
    pub is_trained: bool,
}

#[derive(Default)]
pub(super) struct SolverIndex {
    by_net: FxHashMap<PathBuf, Vec<Link>>,
    /// The paths of the deploy nets that `trained-by` gives a training net, by that net.
    deployed_as: FxHashMap<PathBuf, Vec<PathBuf>>,
    pub is_cut_short: bool,
}

impl SolverIndex {
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.by_net.values().flatten()
    }
}

impl Finder<'_> {
    /// Sorted, each once.
    pub(super) fn solvers_of(&self, net: &Path) -> Vec<Link> {
        let indexes = self.indexes_for(net);
        let mut links: Vec<Link> = indexes
            .iter()
            .filter_map(|index| index.by_net.get(net))
            .flatten()
            .cloned()
            .collect();
        links.sort();
        links.dedup();
        links
    }

    pub(super) fn configured_deploy_nets(&self, training: &Path) -> Vec<PathBuf> {
        let indexes = self.indexes_for(training);
        indexes
            .iter()
            .filter_map(|index| index.deployed_as.get(training))
            .flatten()
            .cloned()
            .collect()
    }

    pub(super) fn may_have_missed_a_solver(&self, net: &Path) -> bool {
        self.indexes_for(net).iter().any(|index| index.is_cut_short)
    }

    /// The solvers that lie in a folder itself.
    pub(super) fn solvers_in(&self, folder: &Path) -> Arc<SolverIndex> {
        self.index_below(folder, 1)
    }

    fn indexes_for(&self, net: &Path) -> Vec<Arc<SolverIndex>> {
        self.indexes_by_net
            .get(&net.to_owned(), || self.find_indexes(net))
    }

    /// A net with neither data nor a loss is no reason to go through a whole project.
    fn find_indexes(&self, net: &Path) -> Vec<Arc<SolverIndex>> {
        let folder = folder_of(net);
        let mut indexes = vec![self.index_of_inputs(), self.solvers_in(&folder)];
        if self
            .source(net)
            .is_ok_and(|source| may_be_in_training(&source))
        {
            let project = self.project;
            let root = project.trees.search.project_root(project.files, &folder);
            let is_common = project.trees.search.is_common(project.files, root);
            indexes.push(self.index_below(root, if is_common { 1 } else { WHOLE_PROJECT }));
        }
        indexes
    }

    fn index_below(&self, folder: &Path, depth: usize) -> Arc<SolverIndex> {
        self.solver_indexes.get(&(folder.to_owned(), depth), || {
            let (paths, is_cut_short) = self.prototxts_below(folder, depth);
            Arc::new(SolverIndex {
                is_cut_short,
                ..self.index(paths.iter())
            })
        })
    }

    /// A solver that was asked for counts wherever it lies, and whatever its suffix.
    fn index_of_inputs(&self) -> Arc<SolverIndex> {
        self.named_solvers
            .get(&(), || Arc::new(self.index(self.inputs.keys())))
    }

    fn index<'i>(&self, identities: impl Iterator<Item = &'i PathBuf>) -> SolverIndex {
        let mut index = SolverIndex::default();
        for identity in identities {
            let known = self.links.get(identity, || {
                // Its own check reports a bug, and other models need not suffer from it.
                contained(identity, || self.links_from(identity))
                    .unwrap_or_default()
                    .into()
            });
            for link in known.iter() {
                index
                    .by_net
                    .entry(link.net.clone())
                    .or_default()
                    .push(link.clone());
            }
            if let Some(training) = self.configured_training_net(identity) {
                index
                    .deployed_as
                    .entry(training)
                    .or_default()
                    .push(identity.clone());
            }
        }
        index
    }

    /// Needs no schema, so that a fork's tree is not read for a model that nobody asked for.
    fn links_from(&self, solver: &Path) -> Vec<Link> {
        let files = self.project.files;
        if !matches!(
            files.kind(solver),
            Ok(FileKind::File {
                length: ..=LONGEST_SOLVER
            })
        ) {
            return Vec::new();
        }
        let (Ok(source), Ok(settings)) = (self.source(solver), self.project.settings_for(solver))
        else {
            return Vec::new();
        };
        let bytes = &source.bytes[..];
        let is_field = |at: usize| {
            bytes[at + "net".len()..]
                .trim_ascii_start()
                .starts_with(b":")
        };
        if !memmem::find_iter(bytes, b"net").any(is_field) {
            return Vec::new();
        }
        let tree = syntax::parse(&source);
        let locator = self.locator_of(solver, &settings);
        let link = |id| {
            let field = tree.field(id);
            let is_trained = match &bytes[field.name.range()] {
                _ if field.kind != ValueKind::Text => return None,
                b"net" | b"train_net" => true,
                b"test_net" => false,
                _ => return None,
            };
            let name = literal::string(&bytes[field.value.range()]);
            let (path, _) = net_path::locate(files, &locator, solver, &decode(&name))?;
            Some(Link {
                solver: solver.to_owned(),
                net: self.project.identity(&path),
                is_trained,
            })
        };
        tree.children(None).filter_map(link).collect()
    }
}

fn may_be_in_training(source: &Source) -> bool {
    let has = |word: &&str| memmem::find(&source.bytes, word.as_bytes()).is_some();
    super::outline::mentions_a_loss(source) || ["data_param", "python_param"].iter().any(has)
}
