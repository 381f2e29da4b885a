//! Finds the solvers that name a net. A net does not list its solvers, so this module searches the net's project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::Finder;
use crate::base::files::{FileKind, folder_of};
use crate::base::panics::contained;
use crate::base::source::{Source, decode};
use crate::project::index::{FileRole, Scope};
use crate::project::settings::Config;
use crate::text::syntax::{self, ValueKind, literal};

/// Longer files are skipped in the search, because they are nets or solvers with inline nets.
const LONGEST_SOLVER: u64 = 32 << 10;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub solver: PathBuf,
    pub net: PathBuf,
    /// True if the solver trains the net. False if it uses the net only for testing.
    pub is_trained: bool,
}

/// An index of solvers, keyed by the nets that they name.
#[derive(Default)]
pub(super) struct Solvers {
    by_net: FxHashMap<PathBuf, Vec<Link>>,
    /// Maps each training net to the deploy nets that name it in `trained-by`.
    deployed_as: FxHashMap<PathBuf, Vec<PathBuf>>,
    is_cut_short: bool,
}

impl Finder<'_> {
    /// Returns the links from solvers to this net, sorted and without duplicates.
    pub(super) fn solvers_of(&self, net: &Path) -> Vec<Link> {
        let links_in =
            |solvers: &Arc<Solvers>| solvers.by_net.get(net).cloned().unwrap_or_default();
        let mut links = Vec::from_iter(self.solvers_near(net).iter().flat_map(links_in));
        // A file that is being checked might have changed since it was indexed, so drop its indexed links and use its current
        // text.
        links.retain(|link| !self.inputs.contains_key(&link.solver));
        links.extend(links_in(&self.asked_solvers()));
        links.sort();
        links.dedup();
        links
    }

    /// Returns a solver that names the net, but is left out of the net's model by `exclude` or an ignore rule.
    pub fn hidden_solver_of(&self, net: &Path) -> Option<PathBuf> {
        let has_rules = |scope: &Scope| {
            let holds = |name: &&str| self.project.files.kind(&scope.top.join(name)).is_ok();
            [".git", Config::NAME].iter().any(holds)
        };
        self.scopes_around(net)
            .into_iter()
            .filter(has_rules)
            .find_map(|scope| {
                let listing = self.project.listing(&Scope {
                    is_asked: true,
                    ..scope
                });
                let excluded = listing.files.iter().filter(|file| file.is_excluded);
                let hidden = excluded
                    .chain(&listing.ignored)
                    .filter(|file| file.role == FileRole::Prototxt);
                let names_the_net =
                    |path: &&PathBuf| self.links_of(path).iter().any(|link| link.net == net);
                let is_known =
                    |path: &PathBuf| self.solvers_of(net).iter().any(|link| link.solver == *path);
                hidden
                    .map(|file| &file.path)
                    .filter(names_the_net)
                    .find(|path| !is_known(path))
                    .cloned()
            })
    }

    /// Returns the links of the solvers that are directly in `folder`.
    pub(super) fn links_in(&self, folder: &Path) -> Vec<Link> {
        let is_asked = |path: &&PathBuf| self.inputs.contains_key(*path);
        let indexed = self.solvers_in(folder);
        let saved = indexed.by_net.values().flatten();
        let mut links = Vec::from_iter(saved.filter(|link| !is_asked(&&link.solver)).cloned());
        for solver in self.project.prototxts_in(folder).iter().filter(is_asked) {
            links.extend(self.links_of(solver).iter().cloned());
        }
        links
    }

    pub(super) fn configured_deploy_nets(&self, training: &Path) -> Vec<PathBuf> {
        let mut all = self.solvers_near(training);
        all.push(self.asked_solvers());
        all.iter()
            .filter_map(|solvers| solvers.deployed_as.get(training))
            .flatten()
            .cloned()
            .collect()
    }

    pub(super) fn may_have_missed_a_solver(&self, net: &Path) -> bool {
        self.solvers_near(net)
            .iter()
            .any(|solvers| solvers.is_cut_short)
    }

    /// Returns the solver indexes to search for a net. The whole project is searched only if the net has a data layer
    /// or a loss.
    fn solvers_near(&self, net: &Path) -> Vec<Arc<Solvers>> {
        self.solvers_near_net.get(&net.to_owned(), || {
            let mut near = vec![self.solvers_in(&folder_of(net))];
            if self
                .source(net)
                .is_ok_and(|source| may_be_in_training(&source))
            {
                near.extend(
                    self.scopes_around(net)
                        .iter()
                        .map(|scope| self.solvers_within(scope)),
                );
            }
            near
        })
    }

    fn solvers_in(&self, folder: &Path) -> Arc<Solvers> {
        let read = || Arc::new(self.solvers_among(self.project.prototxts_in(folder).iter()));
        self.project
            .index
            .learned
            .solvers_by_folder
            .get(&folder.to_owned(), read)
    }

    fn solvers_within(&self, scope: &Scope) -> Arc<Solvers> {
        self.project.index.learned.solvers_by_scope.get(scope, || {
            let listing = self.project.listing(scope);
            Arc::new(Solvers {
                is_cut_short: listing.is_cut_short,
                ..self.solvers_among(listing.prototxts(self.project).iter())
            })
        })
    }

    /// Indexes the solvers among the files that the user asked to check, whatever their folder or file extension.
    fn asked_solvers(&self) -> Arc<Solvers> {
        self.asked_solvers
            .get(&(), || Arc::new(self.solvers_among(self.inputs.keys())))
    }

    fn links_of(&self, file: &PathBuf) -> Arc<[Link]> {
        // Ignore a panic here, so that one bad file does not affect other models. The panic is reported when that file itself is
        // checked.
        self.links.get(file, || {
            contained(file, || self.links_from(file))
                .unwrap_or_default()
                .into()
        })
    }

    fn solvers_among<'i>(&self, identities: impl Iterator<Item = &'i PathBuf>) -> Solvers {
        let mut index = Solvers::default();
        for identity in identities {
            for link in self.links_of(identity).iter() {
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

    /// Finds the nets that a solver names. It parses without a schema, to avoid reading a Caffe source tree for an unrelated
    /// solver.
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
            let (path, _) = self.locate_net(&locator, solver, &decode(&name))?;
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
