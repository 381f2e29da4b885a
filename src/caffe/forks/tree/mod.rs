//! A fork's own tree of sources, and what its text states plainly. Nothing in it is built or run.

mod behaviour;
mod layer;
mod lineage;
mod outline;
mod reshape;
mod sources;
mod tokens;
mod upstream;
mod words;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{Fork, OwnSchema, SourceLayer, load_proto};
use crate::base::files::{self, Files};
use crate::base::memo::Memo;
use crate::caffe::forks::Trait;
use sources::{SourceFile, Sources};
use words::Words;

/// Where a tree keeps its schema.
pub const SCHEMA: &str = "src/caffe/proto/caffe.proto";
/// From `src/caffe`, enough for `ristretto/layers/fc.cpp`.
const SOURCE_DEPTH: usize = 3;
/// From a repository's root, enough for `caffe/src/caffe/layers/own_layer.cpp`.
const LOOSE_DEPTH: usize = 5;
/// A net with more types than this has only the first looked up.
const MOST_TYPES: usize = 200;

/// The stock sources that round an output's size.
const WINDOW_SOURCES: [&str; 3] = ["pooling_layer.cpp", "conv_layer.cpp", "deconv_layer.cpp"];

/// Finds C++ files. The project's index implements it.
pub trait SourceListing {
    fn files(&self) -> &dyn Files;

    /// The C++ files at most `depth` levels below a folder, the nearest first. Other repositories are not entered.
    fn sources_below(
        &self,
        folder: &Path,
        depth: usize,
        is_entered: &dyn Fn(&Path) -> bool,
    ) -> Vec<PathBuf>;
}

/// The trees that have been read.
#[derive(Default)]
pub struct Trees {
    /// By the path of the schema.
    trees: Memo<PathBuf, Arc<CaffeTree>>,
    loose: Memo<PathBuf, Arc<Layers>>,
}

pub struct CaffeTree {
    /// Its `caffe.proto`, as messages name it.
    pub schema_path: PathBuf,
    /// Or why it cannot be used.
    pub schema: Result<OwnSchema, String>,
    /// `None` for a schema that lies by itself.
    root: Option<PathBuf>,
    layers: OnceLock<Layers>,
    fillers: OnceLock<Words>,
    solver_words: OnceLock<Words>,
    comparison: upstream::Comparison,
}

/// Some sources, and the layer types that have been looked up in them.
struct Layers {
    listed: Vec<SourceFile>,
    is_cut_short: bool,
    types: Memo<String, Option<SourceLayer>>,
}

impl Trees {
    pub fn at(&self, files: &dyn Files, root: &Path) -> Arc<CaffeTree> {
        self.of_schema(
            files,
            &files::shortened(files.working_folder(), &root.join(SCHEMA)),
        )
    }

    pub fn of_schema(&self, files: &dyn Files, path: &Path) -> Arc<CaffeTree> {
        self.trees
            .get(&path.to_owned(), || Arc::new(CaffeTree::open(files, path)))
    }

    pub fn forget_all(&self) {
        self.trees.forget_if(|_| true);
        self.loose.forget_if(|_| true);
    }

    /// The paths of those that have been read.
    pub fn schemas(&self) -> Vec<PathBuf> {
        self.trees.keys()
    }

    /// Adds those of the types that some source below `folder` registers.
    pub fn add_loose_layers(
        &self,
        listing: &dyn SourceListing,
        folder: &Path,
        types: &[String],
        fork: &mut Fork,
    ) {
        if types.is_empty() {
            return;
        }
        let files = listing.files();
        let list = || Arc::new(Layers::new(files, loose_sources(listing, folder)));
        let layers = self.loose.get(&folder.to_owned(), list);
        layers.add(files, types, fork);
        let has_own_windows = layers
            .listed
            .iter()
            .any(|file| WINDOW_SOURCES.iter().any(|name| file.is_named(name)));
        fork.set_trait(Trait::OwnWindows, has_own_windows);
    }
}

impl CaffeTree {
    fn open(files: &dyn Files, path: &Path) -> Self {
        let root = root_of(files, path);
        let mut schema = files
            .source(path)
            .map_err(|error| format!("cannot read {}: {}", path.display(), files::reason(&error)))
            .and_then(|source| load_proto(files, source));
        if let (Ok(OwnSchema::Whole(fork)), Some(root)) = (&mut schema, &root) {
            behaviour::set_traits(files, root, fork);
        }
        Self {
            schema_path: path.to_owned(),
            schema,
            root,
            layers: OnceLock::new(),
            fillers: OnceLock::new(),
            solver_words: OnceLock::new(),
            comparison: upstream::Comparison::default(),
        }
    }

    /// Tells `fork` what the sources say of these layer types, and of fillers.
    pub fn add_layers(&self, listing: &dyn SourceListing, types: &[String], fork: &mut Fork) {
        let Some(root) = &self.root else { return };
        if types.is_empty() {
            return;
        }
        let files = listing.files();
        let list = || Layers::new(files, tree_sources(listing, root));
        let layers = self.layers.get_or_init(list);
        layers.add(files, types, fork);
        fork.has_sources = !layers.listed.is_empty();
        add_words(
            self.fillers.get_or_init(|| words::of_fillers(files, root)),
            fork,
        );
    }

    /// Tells `fork` which of these stock layers the tree has changed.
    pub fn add_changes(&self, files: &dyn Files, types: &[String], fork: &mut Fork) {
        if let Some(root) = self.root.as_ref().filter(|_| !types.is_empty()) {
            fork.changes = Arc::new(self.comparison.changes(files, root, types));
        }
    }

    pub fn add_solver_words(&self, listing: &dyn SourceListing, fork: &mut Fork) {
        if let Some(root) = &self.root {
            add_words(
                self.solver_words
                    .get_or_init(|| words::of_solvers(listing, root)),
                fork,
            );
        }
    }
}

impl Layers {
    fn new(files: &dyn Files, paths: Vec<PathBuf>) -> Self {
        let (listed, is_cut_short) = sources::list(files, paths);
        Self {
            listed,
            is_cut_short,
            types: Memo::default(),
        }
    }

    fn add(&self, files: &dyn Files, types: &[String], fork: &mut Fork) {
        let sources = Sources::new(files, &self.listed);
        fork.is_search_cut_short |= self.is_cut_short || types.len() > MOST_TYPES;
        for name in types.iter().take(MOST_TYPES) {
            if let Some(layer) = self.types.get(name, || layer::read(&sources, name)) {
                fork.add_source_layer(name, layer);
            }
        }
    }
}

fn add_words(words: &Words, fork: &mut Fork) {
    for (field, word) in words {
        fork.add_words(field, [word.clone()]);
    }
}

fn root_of(files: &dyn Files, schema: &Path) -> Option<PathBuf> {
    let schema = files.identity(schema);
    if !schema.ends_with(SCHEMA) {
        return None;
    }
    let depth = Path::new(SCHEMA).components().count();
    schema.ancestors().nth(depth).map(Path::to_owned)
}

fn tree_sources(listing: &dyn SourceListing, root: &Path) -> Vec<PathBuf> {
    let list = |part| {
        listing.sources_below(&root.join(part), SOURCE_DEPTH, &|folder| {
            !folder.ends_with("test")
        })
    };
    [list("src/caffe"), list("include/caffe")].concat()
}

/// The files named after a layer. Below the first level, only folders with a name that suggests sources are entered.
fn loose_sources(listing: &dyn SourceListing, root: &Path) -> Vec<PathBuf> {
    let is_entered = |folder: &Path| {
        folder.parent() == Some(root)
            || is_named_with(folder, &["caffe", "layer", "src", "include"])
    };
    let mut paths = listing.sources_below(root, LOOSE_DEPTH, &is_entered);
    paths.retain(|path| {
        is_named_with(path, &["layer"])
            || path
                .parent()
                .is_some_and(|folder| folder.ends_with("layers"))
    });
    paths
}

fn is_named_with(path: &Path, words: &[&str]) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    words.iter().any(|word| name.contains(word))
}
