//! A parsed file, with the schema that fits it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, unknown_fields, violations};
use crate::base::fault::{Fault, FaultKind};
use crate::base::source::Source;
use crate::base::wording::grouped;
use crate::caffe::forks::{
    self, Claim, Dialect, Fit, Fork, Origin, Stability, Trait, Variant, synonyms,
};
use crate::text::schema::{FieldType, Root, Schema};
use crate::text::syntax::{self, FieldId, Tree, ValueKind};

const MOST_LAYERS: usize = 200_000;
const MOST_BLOBS: usize = 500_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Net,
    Solver,
    /// A label map, or a file that is not for Caffe.
    Other,
}

/// Identifies a document among the documents that are loaded together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DocumentId(pub usize);

/// What the caller knows before the file is read.
#[derive(Clone, Default)]
pub struct Choice {
    pub id: DocumentId,
    /// The fork to check against, or `None` to guess it from the file.
    pub fork: Option<Fork>,
    /// The built-in Caffe version to choose if several fit the file equally well.
    pub preferred: Option<&'static Dialect>,
    /// Layer types and Python classes that the user's own Caffe has.
    pub own_types: Vec<(String, Variant)>,
    /// The extra fields of the user's Caffe, as pairs of a block name and a field name.
    pub own_fields: Vec<(String, String)>,
    /// True if the user says that the file is a net or a solver.
    pub is_model: bool,
}

pub struct Document {
    pub id: DocumentId,
    pub source: Arc<Source>,
    pub tree: Tree,
    pub kind: Kind,
    pub fork: Fork,
    /// The syntax errors and schema violations.
    pub faults: Vec<Fault>,
    /// The schema declaration of each field in the syntax tree.
    pub types: Vec<Option<&'static FieldType>>,

    /// The offsets of the parts that could not be read, sorted.
    pub(super) damage: Vec<usize>,
    /// The fields whose effect caffelint does not know, sorted.
    pub(super) unknown_fields: Vec<FieldId>,
    /// For each top-level field name, the range from its first occurrence to its last. A lookup searches only this range,
    /// so it need not scan all the `layer` blocks.
    stretches: FxHashMap<&'static str, Range<FieldId>>,
}

impl Document {
    pub fn new(source: Arc<Source>, choice: Choice) -> Self {
        let tree = syntax::parse(&source);
        let dialect = choice.preferred.unwrap_or(Dialect::stock());
        let mut fork = choice
            .fork
            .unwrap_or_else(|| Fork::built_in(dialect, Origin::Guessed));
        if fork.is_guessed() && !dialect.is_stock() {
            fork.reason = "its solver was written for that fork".to_owned();
        }
        let mut document = Self {
            id: choice.id,
            kind: classify(&tree, &source.bytes, fork.schema, choice.is_model),
            types: vec![None; tree.fields.len()],
            source,
            tree,
            fork,
            faults: Vec::new(),

            damage: Vec::new(),
            unknown_fields: Vec::new(),
            stretches: FxHashMap::default(),
        };
        if document.kind != Kind::Other {
            document.bind(&choice.own_fields);
        }
        for (name, variant) in &choice.own_types {
            document.fork.add_layer_type(name, *variant);
        }
        document
    }

    /// Chooses the fork, and checks the syntax tree against that fork's schema.
    fn bind(&mut self, own_fields: &[(String, String)]) {
        let root = self.root_kind();
        let read = if self.fork.is_guessed() {
            forks::best_fit
        } else {
            Fit::new
        };
        let mut fit = read(&self.tree, &self.source.bytes, root, self.fork.clone());
        for (holder, name) in own_fields {
            fit.fork.add_own_field(holder, name);
        }

        let explained = violations::explain(&self.source, &self.tree, root, &fit);
        self.faults = std::mem::take(&mut self.tree.faults);
        self.faults.extend(explained.faults);
        self.damage = std::mem::take(&mut self.tree.damage);
        self.damage.extend(explained.damage);
        self.damage.sort_unstable();

        let has_unknown_names = fit.unknown_names() > 0;
        self.types = fit.binding.types;
        let is_for_volumes = !fit.fork.is_sure_of(Claim::Schema) && self.is_for_volumes();
        let has_other_forks_names = fit.unknown_types > 0
            || is_for_volumes
            || self
                .faults
                .iter()
                .any(|fault| !fault.aborts() && fault.kind != FaultKind::Encoding);
        self.fork = fit.fork;
        self.fork
            .note_names(has_unknown_names, has_other_forks_names);
        if has_unknown_names {
            let count = fit.unknown_fields + self.count_foreign_types();
            self.fork.note_foreign_names(count);
        }
        if is_for_volumes || has_other_forks_names && self.shows_an_nd_variant() {
            self.fork.allow_any_axes();
        }
        self.weigh_colon_fixes();
        if has_unknown_names || !self.fork.is_sure_of(Claim::Framework(Stability::Stable)) {
            let mut found = Vec::new();
            unknown_fields::find(self, None, root.holder(), &mut found);
            self.unknown_fields = found;
        }
        for id in self.tree.children(None) {
            if let Some(declared) = self.types[id as usize] {
                self.stretches.entry(declared.name).or_insert(id..id).end = id + 1;
            }
        }
    }

    /// Counts the layer types that the guessed Caffe version lacks. Other frameworks' names for standard types, such as
    /// `Conv`, do not count.
    fn count_foreign_types(&self) -> usize {
        if !self.fork.is_guessed() {
            return 0;
        }
        let is_foreign = |name: &&String| {
            self.fork.dialect.variant(name).is_none() && synonyms::of_layer_type(name).is_none()
        };
        self.layer_types().iter().filter(is_foreign).count()
    }

    /// Whether the file has a kernel or dilation with three axes, and no schema of an N-dimensional fork is available.
    fn shows_an_nd_variant(&self) -> bool {
        let is_three = |run: &[Option<&FieldType>], name| {
            run.iter()
                .all(|declared| declared.is_some_and(|declared| declared.name == name))
        };
        let is_unseen = self.fork.is_guessed() || self.fork.has(Trait::FourAxisConvolution);
        is_unseen
            && !self.fork.is_sure_of(Claim::Schema)
            && self
                .types
                .windows(3)
                .any(|run| is_three(run, "kernel_size") || is_three(run, "dilation"))
    }

    /// Whether the net seems to be for a fork that handles 3-D data. It must declare an input with five axes, and have
    /// either cuDNN pooling, or a PReLU and no pooling. In other nets, a fifth `dim` is probably a mistake.
    fn is_for_volumes(&self) -> bool {
        let is = |declared: &Option<&FieldType>, owner, name| {
            declared.is_some_and(|declared| declared.name == name && declared.owner == owner)
        };
        let has = |owner, name, value| {
            let mut fields = self.tree.fields.iter().zip(&self.types);
            fields.any(|(field, declared)| {
                is(declared, owner, name)
                    && self.source.text(field.value).trim_matches(['"', '\'']) == value
            })
        };
        let has_type = |name| has("LayerParameter", "type", name);
        self.types
            .windows(5)
            .any(|run| run.iter().all(|dim| is(dim, "BlobShape", "dim")))
            && (has("PoolingParameter", "engine", "CUDNN")
                || has_type("PReLU") && !has_type("Pooling"))
    }

    /// Makes the "add a colon" fix require --unsafe-fixes if the word before the colon is not a known field. The line
    /// could be a comment that lacks its `#`.
    fn weigh_colon_fixes(&mut self) {
        for fault in self
            .faults
            .iter_mut()
            .filter(|fault| fault.kind == FaultKind::Syntax)
        {
            if let Some(fix) = &mut fault.finding.fix {
                let fields = &self.tree.fields;
                let at =
                    fields.partition_point(|field| field.name.start() < fault.finding.span.start());
                let is_unknown = fields
                    .get(at)
                    .is_some_and(|field| field.name == fault.finding.span)
                    && self.types[at].is_none();
                fix.safe &= !is_unknown
                    && self
                        .damage
                        .binary_search(&fault.finding.span.start())
                        .is_err();
            }
        }
    }

    /// Returns an error if the file is so large that analysing it would exhaust the memory.
    pub fn within_limits(self) -> Result<Self, String> {
        if let Some(fault) = self.faults.first().filter(|_| self.tree.is_too_large) {
            let reason = &fault.finding.message;
            return Err(format!(
                "cannot check {}: {reason}",
                self.source.path.display()
            ));
        }
        if self.tree.fields.len() <= MOST_LAYERS {
            return Ok(self);
        }
        let limits = [
            (["layer", "layers"], MOST_LAYERS, "layers"),
            (["top", "bottom"], MOST_BLOBS, "tops and bottoms"),
        ];
        for (names, most, noun) in limits {
            let given = self
                .types
                .iter()
                .flatten()
                .filter(|declared| names.contains(&declared.name));
            if given.count() > most {
                let path = self.source.path.display();
                return Err(format!(
                    "cannot check {path}: it exceeds the limit of {} {noun}",
                    grouped(most)
                ));
            }
        }
        Ok(self)
    }

    pub(super) fn stretch_of(&self, name: &str) -> Range<FieldId> {
        self.stretches.get(name).cloned().unwrap_or(0..0)
    }

    pub(super) fn root_kind(&self) -> Root {
        if self.kind == Kind::Solver {
            Root::Solver
        } else {
            Root::Net
        }
    }

    /// Returns the distinct types of the file's `layer` blocks.
    pub fn layer_types(&self) -> Vec<String> {
        forks::layer_types(&self.tree, &self.source.bytes, &self.types).collect()
    }

    pub fn root(&self) -> Block<'_> {
        Block::file(self)
    }
}

/// Decides whether a file is a net or a solver, by counting the top-level field names that belong to each.
fn classify(tree: &Tree, bytes: &[u8], schema: &Schema, is_model: bool) -> Kind {
    let mut seen = FxHashSet::default();
    let mut has_layers = false;
    let [mut of_net, mut of_solver, mut of_neither] = [0; 3];
    for field in tree.children(None).map(|id| tree.field(id)) {
        let name = &bytes[field.name.range()];
        if !seen.insert(name) {
            continue;
        }
        let is_layer = name.eq_ignore_ascii_case(b"layer") || name.eq_ignore_ascii_case(b"layers");
        has_layers |= is_layer && field.kind == ValueKind::Block;
        match (schema.net.field(name), schema.solver.field(name)) {
            // These names are too common in other formats to count as evidence.
            _ if matches!(name, b"name" | b"type" | b"debug_info") => {}
            (Some(_), _) => of_net += 1,
            (_, Some(_)) => of_solver += 1,
            _ => of_neither += 1,
        }
    }
    if of_solver > of_net && (is_model || of_solver >= of_neither) {
        Kind::Solver
    } else if is_model || has_layers || of_neither == 0 {
        Kind::Net
    } else {
        Kind::Other
    }
}
