//! Pairs each deploy net in a folder with its training net.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Finder;
use super::outline::{Outline, Role, mentions_a_loss};
use crate::base::files::FileKind;
use crate::base::source::is_binary;

const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 32 << 20;

/// Why a deploy net was not paired with a training net.
#[derive(Clone)]
pub enum Unpaired {
    /// The folder has too many prototxt files, or they are too large. Reading only some of them could give wrong pairs.
    FolderTooLarge,
    /// The deploy net differs too much from the only training net in its folder. Holds the path of that training net.
    Unlike(PathBuf),
}

#[derive(Default)]
pub(super) struct Pairs {
    /// Maps each deploy net to (training net, `is_sure`). `is_sure` is false if they were paired only because their layers are
    /// similar.
    pub training_nets: FxHashMap<PathBuf, (PathBuf, bool)>,
    deploy_nets: FxHashMap<PathBuf, Vec<PathBuf>>,
    unlike: Option<(PathBuf, PathBuf)>,
    is_too_large: bool,
    /// The outlines of the folder's nets, and of the nets that the folder's solvers train.
    pub outlines: Vec<Arc<Outline>>,
}

struct Candidate {
    outline: Arc<Outline>,
    /// Whether any solver trains this net.
    is_trained: bool,
    /// How many layers differ between this net and the most similar deploy net in the folder.
    least_distance: OnceCell<Option<usize>>,
}

impl Finder<'_> {
    pub(super) fn configured_training_net(&self, deploy: &Path) -> Option<PathBuf> {
        Some(self.project.identity(&self.project.trained_by(deploy)?))
            .filter(|training| training != deploy)
    }

    /// Returns the deploy net's training net, and a flag that is false if the two were paired only because their layers are
    /// similar.
    pub(super) fn training_net_of(&self, deploy: &Path) -> Option<(PathBuf, bool)> {
        match self.configured_training_net(deploy) {
            Some(configured) => self
                .outline(deploy)
                .is_none_or(|own| own.role != Role::Training)
                .then_some((configured, true)),
            None => self.pairs_beside(deploy).training_nets.get(deploy).cloned(),
        }
    }

    /// Returns the deploy nets of a training net. They are beside the net or one of its solvers, or they name it in
    /// `trained-by`.
    pub(super) fn deploy_nets_of(&self, training: &Path) -> Vec<PathBuf> {
        let solvers = self.solvers_of(training);
        let mut beside: Vec<&Path> = solvers
            .iter()
            .map(|link| &*link.solver)
            .chain([training])
            .collect();
        beside.dedup_by_key(|file| file.parent());
        let mut deploys = self.configured_deploy_nets(training);
        for file in beside {
            deploys.extend(
                self.pairs_beside(file)
                    .deploy_nets
                    .get(training)
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
        }
        deploys
    }

    pub(super) fn why_unpaired(&self, net: &Path) -> Option<Unpaired> {
        if self.configured_training_net(net).is_some() {
            return None;
        }
        let pairs = self.pairs_beside(net);
        match &pairs.unlike {
            Some((deploy, training)) if deploy == net => {
                Some(Unpaired::Unlike(self.shown_path(training)))
            }
            _ => pairs.is_too_large.then_some(Unpaired::FolderTooLarge),
        }
    }

    pub(super) fn pairs_in(&self, folder: &Path) -> Pairs {
        let Some(mut paths) = self.texts_in(folder) else {
            return Pairs {
                is_too_large: true,
                ..Pairs::default()
            };
        };
        let links = self.links_in(folder);
        let mut elsewhere: Vec<&PathBuf> = links
            .iter()
            .filter(|link| link.is_trained)
            .map(|link| &link.net)
            .collect();
        elsewhere.retain(|net| !paths.contains(net));
        elsewhere.sort();
        elsewhere.dedup();
        let own_count = paths.len();
        paths.extend(elsewhere.into_iter().cloned());
        if paths.len() < 2 || !paths.iter().any(|path| self.may_train(path)) {
            return Pairs::default();
        }
        let (mut deploys, mut trainings) = (Vec::new(), Vec::new());
        for (index, outline) in paths.iter().map(|path| self.outline(path)).enumerate() {
            match outline {
                Some(outline) if outline.role == Role::Training => trainings.push(outline),
                Some(outline) if index < own_count => deploys.push(outline),
                _ => {}
            }
        }
        let outlines = Vec::from_iter(trainings.iter().chain(&deploys).cloned());
        deploys.retain(|deploy| self.configured_training_net(&deploy.path).is_none());
        if deploys.is_empty() {
            return Pairs {
                outlines,
                ..Pairs::default()
            };
        }
        let candidate = |outline: Arc<Outline>| Candidate {
            is_trained: self
                .solvers_of(&outline.path)
                .iter()
                .any(|link| link.is_trained),
            outline,
            least_distance: OnceCell::new(),
        };
        let trainings = Vec::from_iter(trainings.into_iter().map(candidate));
        Pairs {
            outlines,
            ..pair(&deploys, &trainings)
        }
    }

    pub(super) fn may_train(&self, file: &Path) -> bool {
        self.source(file)
            .is_ok_and(|source| mentions_a_loss(&source))
    }

    /// Returns the folder's prototxt files, or `None` if they exceed `MOST_FILES` or `MOST_BYTES`.
    fn texts_in(&self, folder: &Path) -> Option<Vec<PathBuf>> {
        let files = self.project.files;
        let paths = self.project.prototxts_in(folder);
        if paths.len() > MOST_FILES {
            return None;
        }
        let mut paths = paths.to_vec();
        if paths.len() < 2 {
            return Some(paths);
        }
        let mut bytes = 0;
        paths.retain(|path| {
            let Ok(FileKind::File { length }) = files.kind(path) else {
                return false;
            };
            let is_text =
                length < 1 << 20 || files.start(path).is_ok_and(|start| !is_binary(&start));
            bytes += if is_text { length } else { 0 };
            is_text
        });
        (bytes <= MOST_BYTES).then_some(paths)
    }

    pub(super) fn outline(&self, identity: &Path) -> Option<Arc<Outline>> {
        let make = || Outline::new(identity, &self.file(identity).ok()?.document).map(Arc::new);
        let asked = self
            .inputs
            .contains_key(identity)
            .then(|| self.source(identity).ok())
            .flatten();
        self.project
            .index
            .learned
            .outlines
            .of(identity, asked.as_deref(), make)
    }
}

fn pair(deploys: &[Arc<Outline>], trainings: &[Candidate]) -> Pairs {
    let mut pairs = Pairs::default();
    let trained: Vec<&Candidate> = trainings
        .iter()
        .filter(|training| training.is_trained)
        .collect();
    let only_training = match (deploys, trainings, &trained[..]) {
        ([_], [only], _) | ([_], _, &[only]) => Some(&*only.outline),
        _ => None,
    };
    for deploy in deploys {
        let closest = closest_training_net(deploy, deploys, trainings);
        // Prefer a training net with a matching file name (train_bn for deploy_bn), even if a solver trains a different net.
        let is_named_for_another = closest
            .is_some_and(|closest| !deploy.words.is_empty() && deploy.words == closest.words);
        let (training, is_sure) = match (only_training, closest) {
            (Some(only), _) if trainings.len() == 1 && deploy.resembles(only) => (only, true),
            (Some(only), _) if !is_named_for_another && deploy.has_the_layers_of(only) => {
                (only, true)
            }
            (_, Some(closest)) => (closest, false),
            (Some(only), None) if deploy.is_named_like(only) && deploy.resembles(only) => {
                (only, true)
            }
            (only, None) => {
                pairs.unlike = only.map(|only| (deploy.path.clone(), only.path.clone()));
                continue;
            }
        };
        pairs
            .training_nets
            .insert(deploy.path.clone(), (training.path.clone(), is_sure));
        pairs
            .deploy_nets
            .entry(training.path.clone())
            .or_default()
            .push(deploy.path.clone());
    }
    pairs
}

/// Returns the training net that best matches a deploy net. A net that a solver trains is preferred. Returns `None` if
/// the file names, or a more similar deploy net, suggest that the best match belongs to another variant.
fn closest_training_net<'o>(
    deploy: &Outline,
    deploys: &[Arc<Outline>],
    trainings: &'o [Candidate],
) -> Option<&'o Outline> {
    let has_same_name =
        |training: &&Candidate| !deploy.words.is_empty() && deploy.words == training.outline.words;
    let fits = |training: &&Candidate| {
        let training = &training.outline;
        (deploy.is_named_like(training) || deploy.is_part_of(training))
            && deploy.has_the_layers_of(training)
            || deploy.words == training.words && deploy.shares_half_of_the_names(training)
    };
    let rank = |training: &&Candidate| {
        let (own, theirs) = deploy.distance(&training.outline);
        let has_same_words = deploy.words == training.outline.words;
        (
            !(training.is_trained && has_same_words),
            own,
            !training.is_trained,
            !has_same_words,
            theirs,
        )
    };
    let same_name = trainings
        .iter()
        .filter(has_same_name)
        .filter(fits)
        .min_by_key(rank);
    let closest = match same_name {
        Some(same_name) if same_name.is_trained || deploy.is_part_of(&same_name.outline) => {
            same_name
        }
        _ => trainings.iter().filter(fits).min_by_key(rank)?,
    };
    let training = &*closest.outline;
    let least_distance = || {
        let rivals = deploys
            .iter()
            .filter(|other| other.has_the_layers_of(training));
        rivals.map(|other| other.distance(training).0).min()
    };
    let is_clear = deploy.words == training.words
        || *closest.least_distance.get_or_init(least_distance) == Some(deploy.distance(training).0);
    is_clear.then_some(training)
}
