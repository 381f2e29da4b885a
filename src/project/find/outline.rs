//! An outline summarises a net, with just enough detail to pair deploy nets with training nets.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use memchr::memmem;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::lent_sizes::{Feed, feeds, is_dense};
use crate::analysis::compare::fingerprint;
use crate::base::memo::locked;
use crate::base::source::Source;
use crate::caffe::layers::is_computing;
use crate::caffe::model::{Document, Kind, Layer, Net};

/// To be paired, two nets must share at least these fractions of the deploy net's and the training net's layer names.
const LEAST_OF_DEPLOY: f64 = 0.7;
const LEAST_OF_TRAINING: f64 = 0.5;
/// Words in a file name that describe the file's role. They are ignored when file names are compared.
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
pub(super) enum Role {
    Training,
    Deploy,
}

pub(super) struct Outline {
    pub path: PathBuf,
    pub role: Role,
    pub words: BTreeSet<String>,
    pub feeds: Vec<Feed>,
    pub has_dense_layer: bool,
    /// Hashes of the layer names. Hashes are enough, because only the overlap between two nets matters.
    names: FxHashSet<u64>,
    /// The number of layers that share weights with an earlier layer, such as the second tower of a siamese net.
    repeated: usize,
    fingerprints: FxHashSet<u64>,
    /// The number of layers of each type.
    types: FxHashMap<String, usize>,
}

fn role_of(net: &Net) -> Option<Role> {
    let mut sources = net
        .layers
        .iter()
        .filter(|layer| layer.bottoms.is_empty())
        .peekable();
    if net.layers.iter().any(Layer::is_loss) {
        Some(Role::Training)
    } else if sources.peek().is_some() && sources.all(crate::caffe::layers::is_input) {
        Some(Role::Deploy)
    } else {
        None
    }
}

fn count_repeated<'a>(layers: impl Iterator<Item = &'a Layer<'a>>) -> usize {
    let mut seen = FxHashSet::default();
    let first_weights = layers.filter_map(|layer| layer.params.first()?.shared_name.as_ref());
    first_weights
        .filter(|name| !seen.insert(&name.value))
        .count()
}

impl Outline {
    pub fn new(path: &Path, document: &Document) -> Option<Self> {
        if document.kind != Kind::Net || document.faults.iter().any(|fault| fault.aborts()) {
            return None;
        }
        let net = Net::from_file(document.root());
        let role = role_of(&net)?;
        let computing: Vec<&Layer> = net
            .layers
            .iter()
            .filter(|layer| is_computing(layer))
            .collect();
        let inner = || computing.iter().copied();
        let stem = path.file_stem()?.to_string_lossy().to_lowercase();
        let words = stem.split(|character: char| !character.is_alphanumeric());
        let mut types: FxHashMap<&str, usize> = FxHashMap::default();
        for layer in inner() {
            *types.entry(&layer.kind.value).or_default() += 1;
        }
        Some(Self {
            types: types
                .into_iter()
                .map(|(name, count)| (name.to_owned(), count))
                .collect(),
            path: path.to_owned(),
            role,
            feeds: feeds(&net),
            has_dense_layer: inner().any(is_dense),
            words: words
                .filter(|word| !word.is_empty() && !ROLE_WORDS.contains(word))
                .map(str::to_owned)
                .collect(),
            names: inner()
                .map(|layer| FxBuildHasher.hash_one(&layer.name.value))
                .collect(),
            repeated: count_repeated(inner()),
            fingerprints: inner().map(fingerprint).collect(),
        })
    }

    pub fn has_the_layers_of(&self, training: &Self) -> bool {
        let shared = self.names.intersection(&training.names).count() as f64;
        shared > 0.0
            && shared >= LEAST_OF_DEPLOY * self.names.len() as f64
            && shared
                >= LEAST_OF_TRAINING * training.names.len().saturating_sub(training.repeated) as f64
    }

    pub fn shares_half_of_the_names(&self, training: &Self) -> bool {
        let shared = self.names.intersection(&training.names).count();
        shared > 0 && 2 * shared >= self.names.len().max(training.names.len())
    }

    /// A loose test, used when a folder has only one possible pair. The nets must share half of their layer names, or
    /// have mostly the same layer types.
    pub fn resembles(&self, training: &Self) -> bool {
        let count = |net: &Self| net.types.values().sum::<usize>() as f64;
        let shared_types: usize = self
            .types
            .iter()
            .filter_map(|(name, own)| Some(own.min(training.types.get(name)?)))
            .sum();
        self.shares_half_of_the_names(training)
            || self.has_the_layers_of(training)
            || shared_types > 0
                && shared_types as f64 >= LEAST_OF_DEPLOY * count(self).max(count(training))
    }

    /// Returns how many layers of this deploy net have no identical layer in the training net, and the same count in
    /// the other direction.
    pub fn distance(&self, training: &Self) -> (usize, usize) {
        let shared = self
            .fingerprints
            .intersection(&training.fingerprints)
            .count();
        (
            self.fingerprints.len() - shared,
            training.fingerprints.len() - shared,
        )
    }

    pub fn is_part_of(&self, training: &Self) -> bool {
        self.fingerprints.is_subset(&training.fingerprints)
    }

    pub fn is_named_like(&self, other: &Self) -> bool {
        self.words.is_subset(&other.words) || other.words.is_subset(&self.words)
    }
}

/// Whether a text mentions a loss, and so may be a training net. This is much faster than parsing it.
pub(super) fn mentions_a_loss(source: &Source) -> bool {
    crate::caffe::layers::loss_words()
        .any(|word| memmem::find(&source.bytes, word.as_bytes()).is_some())
}

/// A cache of each file's latest outline, so that an edit in the editor does not parse the whole folder again.
#[derive(Default)]
pub(super) struct Outlines(Mutex<FxHashMap<PathBuf, Remembered>>);

struct Remembered {
    /// A hash of the text that the outline was built from. `None` for a file that the user did not ask to check.
    text_hash: Option<u64>,
    outline: Option<Arc<Outline>>,
}

impl Outlines {
    /// Returns the cached outline, or builds it with `make`. `asked` is the text of a file that is being checked. That text can
    /// change without a notification from the editor, so its hash is compared with the cached hash.
    pub fn of(
        &self,
        identity: &Path,
        asked: Option<&Source>,
        make: impl FnOnce() -> Option<Arc<Outline>>,
    ) -> Option<Arc<Outline>> {
        let text_hash = asked.map(|source| FxBuildHasher.hash_one(&source.bytes[..]));
        if let Some(known) = locked(&self.0).get(identity)
            && known.text_hash == text_hash
        {
            return known.outline.clone();
        }
        let outline = make();
        let remembered = Remembered {
            text_hash,
            outline: outline.clone(),
        };
        locked(&self.0).insert(identity.to_owned(), remembered);
        outline
    }

    pub fn forget_below(&self, identity: &Path) {
        locked(&self.0).retain(|path, _| !path.starts_with(identity));
    }
}
