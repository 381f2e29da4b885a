//! Reads facts from a fork's C++ source tree. The sources are only read, never built or run.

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

/// The path of the schema inside a Caffe tree.
pub const SCHEMA: &str = "src/caffe/proto/caffe.proto";
/// The search depth below `src/caffe`, which is enough to find `ristretto/layers/fc.cpp`.
const SOURCE_DEPTH: usize = 3;
/// The search depth below a repository's root, which is enough to find `caffe/src/caffe/layers/own_layer.cpp`.
const LOOSE_DEPTH: usize = 5;
/// At most this many of a net's layer types are looked up in the sources.
const MOST_TYPES: usize = 200;

/// The Caffe source files that compute and round the output height and width of pooling and convolution.
const WINDOW_SOURCES: [&str; 3] = ["pooling_layer.cpp", "conv_layer.cpp", "deconv_layer.cpp"];

/// Finds C++ files. The project's file index implements this trait.
pub trait SourceListing {
    fn files(&self) -> &dyn Files;

    /// Returns the C++ files at most `depth` levels below a folder, nearest first. Nested repositories are skipped.
    fn sources_below(
        &self,
        folder: &Path,
        depth: usize,
        is_entered: &dyn Fn(&Path) -> bool,
    ) -> Vec<PathBuf>;
}

/// A cache of the Caffe source trees that have been read.
#[derive(Default)]
pub struct Trees {
    /// The key is the path of the source tree's `caffe.proto`.
    trees: Memo<PathBuf, Arc<CaffeTree>>,
    loose: Memo<PathBuf, Arc<Layers>>,
}

pub struct CaffeTree {
    /// The path of the tree's `caffe.proto`, as it is shown in messages.
    pub schema_path: PathBuf,
    /// The loaded schema, or the reason why it cannot be used.
    pub schema: Result<OwnSchema, String>,
    /// The root folder of the Caffe source tree, or `None` if the `caffe.proto` is not inside one.
    root: Option<PathBuf>,
    layers: OnceLock<Layers>,
    fillers: OnceLock<Words>,
    solver_words: OnceLock<Words>,
    comparison: upstream::Comparison,
}

/// A set of source files, with a cache of the layer types that have been looked up in them.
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

    /// Returns the path of `caffe.proto` in each Caffe source tree that has been read.
    pub fn schemas(&self) -> Vec<PathBuf> {
        self.trees.keys()
    }

    /// Adds each of `types` to `fork` if a source file below `folder` registers that type.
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

    /// Looks up the layer `types` and the fillers in this source tree's C++ files, and adds what it finds to `fork`.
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

    /// Records in `fork` which of the standard layer `types` differ from upstream Caffe in this source tree.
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

/// Returns the sources that have "layer" in their name or are in a `layers` folder. Below the first level, the search
/// enters only folders whose names suggest source code.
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
