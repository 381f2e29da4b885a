//! A parsed file, with the schema that fits it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, misfits};
use crate::fault::{Fault, FaultKind};
use crate::forks::{self, Dialect, Fit, Fork, Origin, Variant};
use crate::schema::{FieldType, MessageType, Schema};
use crate::source::Source;
use crate::syntax::{self, FieldId, Tree, ValueKind};
use crate::wording::grouped;

const MOST_LAYERS: usize = 200_000;
const MOST_BLOBS: usize = 500_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Net,
    Solver,
    /// A label map, or not Caffe's at all.
    Other,
}

/// Tells apart the documents that are loaded together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DocumentId(pub usize);

/// What the caller knows before the file is read.
#[derive(Clone, Default)]
pub struct Choice {
    pub id: DocumentId,
    /// `None` leaves it to a guess.
    pub fork: Option<Fork>,
    /// Of dialects that fit equally well, this one.
    pub preferred: Option<&'static Dialect>,
    /// Layer types that the user's own Caffe has.
    pub own_types: Vec<String>,
    /// The user says that it is a net or a solver.
    pub is_model: bool,
}

pub struct Document {
    pub id: DocumentId,
    pub source: Arc<Source>,
    pub tree: Tree,
    pub kind: Kind,
    pub fork: Fork,
    /// Of the syntax and the schema.
    pub faults: Vec<Fault>,
    /// The declaration of each field of the tree.
    pub types: Vec<Option<&'static FieldType>>,
    /// Whether it has names that its dialect lacks, so that it is for some other Caffe.
    pub is_foreign: bool,
    /// Sorted offsets of what could not be read.
    pub(super) damage: Vec<usize>,
    /// For each name at the top of the file, from its first field to its last, so that finding one passes no layers.
    stretches: FxHashMap<&'static str, Range<FieldId>>,
}

impl Document {
    pub fn new(source: Arc<Source>, choice: Choice) -> Self {
        let tree = syntax::parse(&source);
        let dialect = choice.preferred.unwrap_or(Dialect::stock());
        let fork = choice
            .fork
            .unwrap_or_else(|| Fork::built_in(dialect, Origin::Guessed));
        let mut document = Self {
            id: choice.id,
            kind: classify(&tree, &source.bytes, fork.schema, choice.is_model),
            types: vec![None; tree.fields.len()],
            source,
            tree,
            fork,
            faults: Vec::new(),
            is_foreign: false,
            damage: Vec::new(),
            stretches: FxHashMap::default(),
        };
        if document.kind != Kind::Other {
            document.bind();
        }
        for name in &choice.own_types {
            document.fork.add_layer_type(name, Variant::Undescribed);
        }
        document
    }

    /// Settles the fork, and reads the tree by its schema.
    fn bind(&mut self) {
        let root = match self.kind {
            Kind::Solver => |schema: &Schema| schema.solver,
            _ => |schema: &Schema| schema.net,
        };
        let read = if self.fork.is_guessed() {
            forks::best_fit
        } else {
            Fit::new
        };
        let fit = read(&self.tree, &self.source.bytes, root, self.fork.clone());

        self.faults = std::mem::take(&mut self.tree.faults);
        self.faults.extend(misfits::explain(
            &self.source,
            &self.tree,
            &fit.binding,
            &fit.fork,
        ));
        self.damage = std::mem::take(&mut self.tree.damage);
        self.damage.extend(
            fit.binding
                .misfits
                .iter()
                .map(|misfit| self.tree.field(misfit.field).name.start()),
        );
        self.damage.sort_unstable();
        self.doubt_missing_colons();

        self.fork = fit.fork;
        self.types = fit.binding.types;
        self.is_foreign = fit.strange_names > 0;
        for id in self.tree.children(None) {
            if let Some(declared) = self.types[id as usize] {
                self.stretches.entry(declared.name).or_insert(id..id).end = id + 1;
            }
        }
    }

    /// What lacks a colon and is no field either may be a remark.
    fn doubt_missing_colons(&mut self) {
        for fault in self
            .faults
            .iter_mut()
            .filter(|fault| fault.kind == FaultKind::Syntax)
        {
            if let Some(fix) = &mut fault.finding.fix {
                fix.safe &= self
                    .damage
                    .binary_search(&fault.finding.span.start())
                    .is_err();
            }
        }
    }

    /// Refuses a file of so many small layers that analysing it would exhaust the memory.
    pub fn within_limits(self) -> Result<Self, String> {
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
                    "cannot check {path}: it has more than {} {noun}, the limit",
                    grouped(most)
                ));
            }
        }
        Ok(self)
    }

    pub(super) fn stretch_of(&self, name: &str) -> Range<FieldId> {
        self.stretches.get(name).cloned().unwrap_or(0..0)
    }

    pub(super) fn root_in(&self, schema: &Schema) -> &'static MessageType {
        if self.kind == Kind::Solver {
            schema.solver
        } else {
            schema.net
        }
    }

    pub fn root(&self) -> Block<'_> {
        Block::file(self)
    }
}

/// Counts the distinct names at the top of the file that only a net, only a solver or neither has.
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
            // Too common in other formats to tell anything.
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
