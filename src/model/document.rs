//! A parsed file, with the schema that fits it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Block;
use crate::fault::{Fault, FaultKind};
use crate::schema::{self, Binding, Dialect, FieldType, Origin, Target, names};
use crate::source::Source;
use crate::syntax::{self, FieldId, Tree, ValueKind, literal};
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
#[derive(Clone, Copy, Default)]
pub struct Choice {
    pub id: DocumentId,
    pub target: Option<Target>,
    /// Of dialects that fit equally well, this one.
    pub preferred: Option<Dialect>,
    pub kind: Option<Kind>,
    /// The user says that it is a net or a solver.
    pub is_model: bool,
}

pub struct Document {
    pub id: DocumentId,
    pub source: Arc<Source>,
    pub tree: Tree,
    pub kind: Kind,
    pub target: Target,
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
        let mut tree = syntax::parse(&source);
        let first = choice.target.unwrap_or_else(|| {
            Target::built_in(choice.preferred.unwrap_or(Dialect::Bvlc), Origin::Guessed)
        });
        let kind = choice
            .kind
            .unwrap_or_else(|| classify(&tree, &source.bytes, first, choice.is_model));
        let (mut faults, mut damage) = (
            std::mem::take(&mut tree.faults),
            std::mem::take(&mut tree.damage),
        );
        let mut stretches = FxHashMap::default();
        if kind == Kind::Other {
            let types = vec![None; tree.fields.len()];
            return Self {
                id: choice.id,
                source,
                tree,
                kind,
                target: first,
                faults: vec![],
                types,
                is_foreign: false,
                damage,
                stretches,
            };
        }
        let mut best = Fit::new(&tree, &source.bytes, kind, first);
        for dialect in Dialect::ALL {
            if choice.target.is_none() && best.strange_names > 0 && dialect != first.dialect {
                let fit = Fit::new(
                    &tree,
                    &source.bytes,
                    kind,
                    Target::built_in(dialect, Origin::Guessed),
                );
                best = if fit.strange_names < best.strange_names {
                    fit
                } else {
                    best
                };
            }
        }
        let Fit {
            target,
            binding,
            strange_names,
        } = best;
        faults.extend(schema::explain(&source, &tree, &binding, target));
        damage.extend(
            binding
                .misfits
                .iter()
                .map(|misfit| tree.field(misfit.field).name.start()),
        );
        damage.sort_unstable();
        // What lacks a colon and is no field either may be a remark.
        for fault in faults
            .iter_mut()
            .filter(|fault| fault.kind == FaultKind::Syntax)
        {
            if let Some(fix) = &mut fault.finding.fix {
                fix.safe &= damage.binary_search(&fault.finding.span.start()).is_err();
            }
        }
        for (id, declared) in tree
            .children(None)
            .filter_map(|id| Some((id, binding.types[id as usize]?)))
        {
            stretches
                .entry(declared.name.as_str())
                .or_insert(id..id)
                .end = id + 1;
        }
        Self {
            id: choice.id,
            source,
            tree,
            kind,
            target,
            faults,
            types: binding.types,
            is_foreign: strange_names > 0,
            damage,
            stretches,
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
                .filter(|declared| names.contains(&declared.name.as_str()));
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

    pub fn root(&self) -> Block<'_> {
        Block::file(self)
    }
}

struct Fit {
    target: Target,
    binding: Binding,
    /// Distinct fields and layer types that the target does not take.
    strange_names: usize,
}

impl Fit {
    fn new(tree: &Tree, bytes: &[u8], kind: Kind, target: Target) -> Self {
        let schema = target.schema;
        let binding = schema::bind(
            tree,
            bytes,
            schema,
            if kind == Kind::Solver {
                schema.solver
            } else {
                schema.net
            },
        );
        let mut strange: FxHashSet<&[u8]> = binding
            .misfits
            .iter()
            .map(|misfit| &bytes[tree.field(misfit.field).name.range()])
            .collect();
        let mut seen = FxHashSet::default();
        let type_field = schema
            .message("LayerParameter")
            .and_then(|layer| layer.field(b"type"));
        for (field, declared) in tree.fields.iter().zip(&binding.types) {
            if declared
                .zip(type_field)
                .is_some_and(|(declared, type_field)| std::ptr::eq(declared, type_field))
            {
                let text = &bytes[field.value.range()];
                if seen.insert(text)
                    && !names::has_layer_type(
                        target.dialect,
                        &String::from_utf8_lossy(&literal::string(text)),
                    )
                {
                    strange.insert(text);
                }
            }
        }
        Self {
            target,
            strange_names: strange.len(),
            binding,
        }
    }
}

/// Counts the distinct names at the top of the file that only a net, only a solver or neither has.
fn classify(tree: &Tree, bytes: &[u8], target: Target, is_model: bool) -> Kind {
    let (net, solver) = (
        &target.schema.messages[target.schema.net],
        &target.schema.messages[target.schema.solver],
    );
    let mut seen = FxHashSet::default();
    let (mut has_layers, mut of_net, mut of_solver, mut of_neither) = (false, 0, 0, 0);
    for field in tree.children(None).map(|id| tree.field(id)) {
        let name = &bytes[field.name.range()];
        if !seen.insert(name) {
            continue;
        }
        has_layers |= field.kind == ValueKind::Block
            && [&b"layer"[..], b"layers"]
                .iter()
                .any(|word| name.eq_ignore_ascii_case(word));
        match (net.field(name), solver.field(name)) {
            // Too common in other formats to tell anything.
            _ if matches!(name, b"name" | b"type" | b"debug_info") => {}
            (Some(_), _) => of_net += 1,
            (_, Some(_)) => of_solver += 1,
            _ => of_neither += 1,
        }
    }
    match () {
        () if of_solver > of_net && (is_model || of_solver >= of_neither) => Kind::Solver,
        () if is_model || has_layers || of_neither == 0 => Kind::Net,
        () => Kind::Other,
    }
}
