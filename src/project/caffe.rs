//! Parses a prototxt with the schema of the Caffe version that it is written for. The user can name that version. Otherwise
//! caffelint looks for a Caffe source tree near the file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Project;
use super::index::Place;
use crate::base::files::{Locator, folder_of};
use crate::base::source::Source;
use crate::caffe::forks::{CaffeTree, Dialect, Fork, Origin, OwnSchema};
use crate::caffe::model::{Choice, Document, Kind, Net};
use crate::project::settings::{DialectChoice, Settings};
use crate::text::schema::{self, Root};
use crate::text::syntax;

/// A parsed file, with the settings that apply to it.
pub(super) struct ReadFile {
    pub document: Document,
    pub identity: PathBuf,
    pub settings: Arc<Settings>,
    /// The Caffe source tree found near the file. `None` if there is none, or if the user has chosen the Caffe version.
    pub found_tree: Option<Arc<CaffeTree>>,
}

impl Project<'_> {
    /// The `caffe.proto` files that the run has read.
    pub fn schemas(&self) -> Vec<PathBuf> {
        self.index.trees.schemas()
    }

    /// Parses a file. `is_named` is true if the user gave the file's path. `preferred` is the built-in Caffe version that was
    /// chosen for the file's solver.
    pub(super) fn read_file(
        &self,
        source: Arc<Source>,
        identity: &Path,
        is_named: bool,
        preferred: Option<&'static Dialect>,
    ) -> Result<ReadFile, String> {
        let settings = self.settings_for(identity)?;
        self.check_root(&settings);
        let choice = Choice {
            preferred,
            ..self.choice(&settings, is_named)
        };
        let dialect = settings.model.dialect.and_then(DialectChoice::named);
        let (document, found_tree) = match (&settings.model.proto, dialect) {
            (None, None) => self.read_by_search(source, &folder_of(identity), choice),
            (None, Some(dialect)) => {
                let fork = Some(Fork::built_in(dialect, Origin::Named));
                (Document::new(source, Choice { fork, ..choice }), None)
            }
            (Some(proto), _) => (self.read_by_proto(source, choice, proto, dialect)?, None),
        };
        Ok(ReadFile {
            document: document.within_limits()?,
            identity: identity.to_owned(),
            settings,
            found_tree,
        })
    }

    fn read_by_proto(
        &self,
        source: Arc<Source>,
        choice: Choice,
        proto: &Path,
        dialect: Option<&'static Dialect>,
    ) -> Result<Document, String> {
        let tree = self.index.trees.of_schema(self.files, proto);
        let without_outside_text = |error| {
            let locator = Locator::new(self.files, None, &[&self.identity(&source.path)]);
            if self.flags.model.proto.is_some() || locator.may_quote(proto) {
                return error;
            }
            format!(
                "cannot read {0} as a caffe.proto. Run with --proto {0} to see why",
                proto.display()
            )
        };
        let mut fork = match (tree.schema.clone().map_err(without_outside_text)?, dialect) {
            (OwnSchema::Whole(fork), None) => fork,
            (OwnSchema::Whole(fork), Some(dialect)) => {
                Fork::with_schema(dialect, fork.schema, Origin::Proto)
            }
            (OwnSchema::Fragment(fragment), None) => {
                fragment.added_to(guessed_dialect(&source, &choice))
            }
            (OwnSchema::Fragment(fragment), Some(dialect)) => {
                Fork::with_schema(dialect, fragment.added_to(dialect).schema, Origin::Proto)
            }
        };
        fork.reason = format!("you named {} as its schema", proto.display());
        Ok(self.read_in_tree(source, choice, Some(fork), &tree, dialect))
    }

    fn read_by_search(
        &self,
        source: Arc<Source>,
        folder: &Path,
        choice: Choice,
    ) -> (Document, Option<Arc<CaffeTree>>) {
        let searched = self.place_of(folder);
        let place = searched.place;
        let (found, origin) = match &place {
            Place::Inside(root) => (Some(self.index.trees.at(self.files, root)), Origin::Proto),
            Place::Beside(roots) => (self.tree_that_fits(roots, &source), Origin::Beside),
            Place::Loose(_) | Place::Nowhere => (None, Origin::Guessed),
        };
        let mut document = match &found {
            Some(tree) => {
                let fork = fork_of(tree, origin, &source, &choice);
                self.read_in_tree(source, choice, fork, tree, None)
            }
            None => Document::new(source, choice),
        };
        if let Place::Loose(folder) = &place {
            // Ignore a stray C++ file that redefines a built-in layer type, because it might be a copy that was never compiled.
            let mut types = layer_types(&document);
            types.retain(|name| document.fork.dialect.variant(name).is_none());
            self.index
                .trees
                .add_loose_layers(self, folder, &types, &mut document.fork);
        }
        document.fork.is_search_cut_short |= searched.is_cut_short;
        (document, found)
    }

    /// Chooses among Caffe source trees that are equally near the file. If there are several, returns the only one whose schema
    /// accepts the file, or else `None`.
    fn tree_that_fits(&self, roots: &[PathBuf], source: &Source) -> Option<Arc<CaffeTree>> {
        let mut trees: Vec<_> = roots
            .iter()
            .map(|root| self.index.trees.at(self.files, root))
            .collect();
        if trees.len() > 1 {
            let text = syntax::parse(source);
            let takes = |fork: &Fork, root| {
                let binding = schema::bind(&text, &source.bytes, fork.schema, root, false);
                binding.violations.is_empty()
            };
            trees.retain(|tree| match &tree.schema {
                Ok(OwnSchema::Whole(fork)) => takes(fork, Root::Net) || takes(fork, Root::Solver),
                _ => false,
            });
        }
        if trees.len() == 1 { trees.pop() } else { None }
    }

    fn read_in_tree(
        &self,
        source: Arc<Source>,
        choice: Choice,
        fork: Option<Fork>,
        tree: &CaffeTree,
        named: Option<&Dialect>,
    ) -> Document {
        let mut document = Document::new(source, Choice { fork, ..choice });
        let types = layer_types(&document);
        tree.add_layers(self, &types, &mut document.fork);
        // If the user chose a built-in Caffe version, it defines how the standard layers work, so ignore changes to their C++
        // sources.
        if named.is_none() {
            tree.add_changes(self.files, &types, &mut document.fork);
        }
        if document.kind == Kind::Solver {
            tree.add_solver_words(self, &mut document.fork);
        }
        document
    }
}

/// Returns the fork that a Caffe source tree defines, or `None` if its `caffe.proto` is invalid. For `None`, the caller guesses
/// the Caffe version instead.
fn fork_of(
    tree: &CaffeTree,
    origin: Origin,
    source: &Arc<Source>,
    choice: &Choice,
) -> Option<Fork> {
    let path = tree.schema_path.display();
    match tree.schema.as_ref().ok()? {
        OwnSchema::Whole(fork) => {
            let mut fork = fork.clone();
            fork.origin = origin;
            fork.reason = if origin == Origin::Proto {
                format!("the file is inside the Caffe tree that has {path}")
            } else {
                format!("the Caffe tree that has {path} is beside the file")
            };
            Some(fork)
        }
        OwnSchema::Fragment(fragment) => {
            let mut fork = fragment.added_to(guessed_dialect(source, choice));
            fork.reason = format!("this dialect fits the file best, and {path} is only a fragment");
            Some(fork)
        }
    }
}

fn guessed_dialect(source: &Arc<Source>, choice: &Choice) -> &'static Dialect {
    Document::new(source.clone(), choice.clone()).fork.dialect
}

fn layer_types(document: &Document) -> Vec<String> {
    let mut types = document.layer_types();
    if document.kind == Kind::Net && document.root().has("layers") {
        let net = Net::from_file(document.root());
        types.extend(net.layers.iter().map(|layer| layer.kind.value.to_string()));
    }
    types.sort();
    types.dedup();
    types
}
