//! Which training net of a folder each deploy net belongs to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Project, locked};
use crate::compare::fingerprint;
use crate::disk;
use crate::layers::is_computing;
use crate::model::{Choice, Document, Kind, Layer, Net};

const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 32 << 20;
/// The shares of a deploy net's and of a training net's layers that the other must have by name.
const LEAST_OF_DEPLOY: f64 = 0.7;
const LEAST_OF_TRAINING: f64 = 0.5;
/// The words of a file's name that tell its role, and not its model.
const ROLE_WORDS: [&str; 12] = [
    "train",
    "training",
    "val",
    "test",
    "trainval",
    "traintest",
    "deploy",
    "inference",
    "predict",
    "net",
    "model",
    "and",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Training,
    Deploy,
}

/// As much of a net as it takes to tell its relatives.
struct Outline {
    path: PathBuf,
    role: Role,
    words: BTreeSet<String>,
    names: FxHashSet<String>,
    fingerprints: FxHashSet<u64>,
}

/// The full paths of a deploy net and of its training net.
pub(super) type Pairs = Vec<(PathBuf, PathBuf)>;

fn role_of(net: &Net) -> Option<Role> {
    let is_loss = |layer: &Layer| {
        layer.is_named_like_a_loss() || layer.loss_weights.iter().any(|weight| weight.value != 0.0)
    };
    let mut sources = net
        .layers
        .iter()
        .filter(|layer| layer.bottoms.is_empty())
        .peekable();
    if net.layers.iter().any(is_loss) {
        Some(Role::Training)
    } else if sources.peek().is_some() && sources.all(crate::layers::is_input) {
        Some(Role::Deploy)
    } else {
        None
    }
}

impl Outline {
    fn new(path: &Path, document: &Document) -> Option<Self> {
        if document.kind != Kind::Net || document.faults.iter().any(|fault| fault.aborts()) {
            return None;
        }
        let net = Net::from_file(document.root());
        let inner = || net.layers.iter().filter(|layer| is_computing(layer));
        let stem = path.file_stem()?.to_string_lossy().to_lowercase();
        let words = stem.split(|character: char| !character.is_alphanumeric());
        Some(Self {
            path: path.to_owned(),
            role: role_of(&net)?,
            words: words
                .filter(|word| !word.is_empty() && !ROLE_WORDS.contains(word))
                .map(str::to_owned)
                .collect(),
            names: inner().map(|layer| layer.name.value.to_string()).collect(),
            fingerprints: inner().map(fingerprint).collect(),
        })
    }

    fn has_the_layers_of(&self, training: &Self) -> bool {
        let shared = self.names.intersection(&training.names).count() as f64;
        shared > 0.0
            && shared >= LEAST_OF_DEPLOY * self.names.len() as f64
            && shared >= LEAST_OF_TRAINING * training.names.len() as f64
    }

    /// How many layers of this deploy net the training net lacks or sets up otherwise, and the reverse.
    fn distance(&self, training: &Self) -> (usize, usize) {
        let shared = self
            .fingerprints
            .intersection(&training.fingerprints)
            .count();
        (
            self.fingerprints.len() - shared,
            training.fingerprints.len() - shared,
        )
    }

    fn is_named_like(&self, other: &Self) -> bool {
        self.words.is_subset(&other.words) || other.words.is_subset(&self.words)
    }
}

/// The closest, unless the files' names or a closer deploy net suggest that it is another variant's.
fn training_net_of<'o>(
    deploy: &Outline,
    deploys: &[Outline],
    trainings: &'o [Outline],
) -> Option<&'o Outline> {
    let is_only_pair = deploys.len() == 1 && trainings.len() == 1;
    let candidates = trainings.iter().filter(|training| {
        (is_only_pair
            || deploy.is_named_like(training)
            || deploy.fingerprints.is_subset(&training.fingerprints))
            && deploy.has_the_layers_of(training)
    });
    let closest = candidates.min_by_key(|training| {
        let (own, theirs) = deploy.distance(training);
        (own, deploy.words != training.words, theirs)
    })?;
    let distance = deploy.distance(closest).0;
    let is_rival =
        |other: &Outline| other.has_the_layers_of(closest) && other.distance(closest).0 < distance;
    let is_clear = deploy.words == closest.words || !deploys.iter().any(is_rival);
    is_clear.then_some(closest)
}

impl Project<'_> {
    /// The training net of a deploy net.
    pub fn training_partner(&self, deploy: &Path) -> Option<PathBuf> {
        if let Some(configured) = &self.settings_for(deploy).ok()?.model.trained_by {
            return Some(configured.clone());
        }
        let pairs = self.pairs_beside(deploy);
        let (_, training) = pairs
            .iter()
            .find(|(own, _)| own.file_name() == deploy.file_name())?;
        Some(deploy.with_file_name(training.file_name()?))
    }

    /// The deploy nets in a training net's folder that belong to it.
    pub fn deploy_partners(&self, training: &Path) -> Vec<PathBuf> {
        let identity = self.files.identity(training);
        let pairs = self.pairs_beside(training);
        let own = pairs.iter().filter(|(_, partner)| *partner == identity);
        own.filter_map(|(deploy, _)| Some(training.with_file_name(deploy.file_name()?)))
            .collect()
    }

    fn pairs_beside(&self, file: &Path) -> Arc<Pairs> {
        if self.files.entry(file).is_err() {
            return Arc::default();
        }
        let folder = self
            .files
            .identity(&disk::tidied(file.parent().unwrap_or(file)));
        let cell = locked(&self.pairs)
            .entry(folder.clone())
            .or_default()
            .clone();
        cell.get_or_init(|| Arc::new(self.pairs_in(&folder)))
            .clone()
    }

    fn pairs_in(&self, folder: &Path) -> Pairs {
        let (deploys, trainings): (Vec<_>, Vec<_>) = self
            .outlines_in(folder)
            .into_iter()
            .partition(|outline| outline.role == Role::Deploy);
        let mut pairs = Pairs::new();
        for deploy in &deploys {
            let configured = self
                .settings_for(&deploy.path)
                .ok()
                .and_then(|settings| settings.model.trained_by.clone());
            let found = || Some(training_net_of(deploy, &deploys, &trainings)?.path.clone());
            if let Some(training) = configured.or_else(found) {
                pairs.push((deploy.path.clone(), self.files.identity(&training)));
            }
        }
        pairs
    }

    /// None of a folder that is past the limits, since a part of it could pair wrongly.
    fn outlines_in(&self, folder: &Path) -> Vec<Outline> {
        let mut paths = disk::files_below(folder, 1, |_| false);
        paths.retain(|path| {
            path.extension()
                .is_some_and(|suffix| suffix == "prototxt" || suffix == "pt")
                && !self.is_excluded(path)
        });
        let is_text = |path: &PathBuf| {
            self.files
                .start(path)
                .is_ok_and(|start| !crate::source::is_binary(&start))
        };
        if !(2..=MOST_FILES).contains(&paths.len()) {
            return Vec::new();
        }
        paths.retain(is_text);
        let lengths = paths
            .iter()
            .filter_map(|path| Some(self.files.open(path).ok()?.1));
        if lengths.sum::<u64>() > MOST_BYTES {
            return Vec::new();
        }
        let outline = |path: &PathBuf| {
            let document =
                Document::new(Arc::new(self.files.source(path).ok()?), Choice::default());
            Outline::new(path, &document.within_limits().ok()?)
        };
        paths.iter().filter_map(outline).collect()
    }
}
