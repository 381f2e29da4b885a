//! Turns schema violations into errors for the user, each with a message, a certainty and a suggested correction.

mod names;
mod repeats;
mod values;

use rustc_hash::FxHashMap;

use crate::base::fault::{Fault, FaultKind};
use crate::base::finding::Finding;
use crate::base::source::{Source, Span, decode};
use crate::caffe::forks::{Claim, Elsewhere, Fit, Fork};
use crate::text::schema::{Binding, FieldType, MessageType, Root, Violation, ViolationKind};
use crate::text::syntax::{Field, FieldId, MAX_FAULTS, Tree, ValueKind, literal};
use names::UnknownName;

/// Limits how many violations are looked up in other forks, because that lookup is slow.
const MOST_TRIED: usize = 200;
const REFUSES: &str = "Caffe refuses to parse the file.";

struct Explainer<'a> {
    source: &'a Source,
    tree: &'a Tree,
    binding: &'a Binding,
    fork: &'a Fork,
    root: Root,
    /// True if the file seems to be for a fork that caffelint does not know. In that fork, a field could be repeated or
    /// belong to another block.
    is_for_a_fork: bool,
    /// Up to two unknown field names that are not typos. They are evidence that the file is for another fork.
    signs: Vec<String>,
    /// True if the Caffe version is only guessed, and the file has a layer type that the guessed version lacks.
    has_foreign_types: bool,
    /// The span and type name of each layer whose type the chosen Caffe version lacks, in file order.
    foreign_layers: Vec<(Span, String)>,
}

#[derive(Default)]
pub struct Explained {
    pub faults: Vec<Fault>,
    /// The start offsets of the invalid fields, whose meaning is therefore unknown.
    pub damage: Vec<usize>,
}

pub fn explain(source: &Source, tree: &Tree, root: Root, fit: &Fit) -> Explained {
    let Fit { fork, binding, .. } = fit;
    let is_a_forks = |violation: &Violation| match violation.kind {
        ViolationKind::UnknownName(owner) => {
            violation.is_understood
                || Elsewhere::find(owner.name, &source.text(tree.field(violation.field).name))
                    .is_some()
        }
        _ => false,
    };
    let shows_a_fork =
        || fit.unknown_types > 0 || binding.violations.iter().take(MOST_TRIED).any(is_a_forks);
    let is_for_a_fork =
        !fork.is_sure_of(Claim::Schema) && (fork.is_sure_of(Claim::Ancestry) || shows_a_fork());
    let mut explainer = Explainer {
        source,
        tree,
        binding,
        fork,
        root,
        is_for_a_fork,
        signs: Vec::new(),
        has_foreign_types: fork.is_guessed() && fit.unknown_types > 0,
        foreign_layers: foreign_layers(source, tree, fit),
    };
    explainer.signs = explainer.find_signs();

    // Cache the result for each unknown name. Searching for similar names is slow, and a fork's field may appear in
    // every layer.
    let mut unknown = FxHashMap::<_, UnknownName>::default();
    let mut explained = Explained::default();
    for violation in &binding.violations {
        let field = tree.field(violation.field);
        if explained.faults.len() >= MAX_FAULTS || is_misnested(tree, field) {
            explained.damage.push(field.name.start());
            continue;
        }
        let name = &source.bytes[field.name.range()];
        let (fault, is_readable) = match (violation.kind, binding.types[violation.field as usize]) {
            _ if fork.has_own_field(explainer.holder(violation), name) => continue,
            (ViolationKind::UnknownName(owner), _) => {
                let layer_type = explainer.foreign_type(violation);
                let verdict =
                    unknown.entry((owner.name, name, violation.is_understood, layer_type));
                let verdict = verdict.or_insert_with(|| explainer.unknown_field(violation, owner));
                (verdict.at(field.name, FaultKind::UnknownField), true)
            }
            (_, Some(declared)) => (
                explainer.known_field(violation, field, declared),
                violation.is_understood,
            ),
            (_, None) => continue,
        };
        if fault.aborts() || !is_readable {
            explained.damage.push(field.name.start());
        }
        explained.faults.push(fault);
    }
    explained
}

fn foreign_layers(source: &Source, tree: &Tree, fit: &Fit) -> Vec<(Span, String)> {
    if fit.unknown_types == 0 {
        return Vec::new();
    }
    let with_type = |layer| {
        let mut fields = tree.children(Some(layer)).map(|id| tree.field(id));
        let kind = fields
            .find(|field| source.text(field.name) == "type" && field.kind == ValueKind::Text)?;
        let name = decode(&literal::string(&source.bytes[kind.value.range()])).into_owned();
        fit.fork
            .dialect
            .variant(&name)
            .is_none()
            .then(|| (tree.field(layer).span(), name))
    };
    let is_layer = |id: &FieldId| {
        fit.binding.types[*id as usize]
            .is_some_and(|declared| declared.name == "layer" && declared.owner == "NetParameter")
    };
    tree.descendants(None)
        .filter(is_layer)
        .filter_map(with_type)
        .collect()
}

/// Whether the field is in a block where the parser guessed a brace's position. The field may then only seem to be
/// misplaced.
fn is_misnested(tree: &Tree, field: &Field) -> bool {
    let start = field.name.start();
    let around = tree
        .misnested
        .get(tree.misnested.partition_point(|span| span.end() <= start));
    around.is_some_and(|span| span.start() <= start)
}

impl Explainer<'_> {
    fn find_signs(&self) -> Vec<String> {
        let mut signs = Vec::new();
        for violation in self.binding.violations.iter().take(MOST_TRIED) {
            let ViolationKind::UnknownName(owner) = violation.kind else {
                continue;
            };
            let name = self
                .source
                .text(self.tree.field(violation.field).name)
                .to_string();
            if signs.len() < 2
                && !signs.contains(&name)
                && (violation.is_understood || self.is_no_slip(&name, owner))
            {
                signs.push(name);
            }
        }
        signs
    }

    /// Whether anything other than `name` suggests that the file is for a different fork than the chosen one.
    fn has_other_signs(&self, name: &str) -> bool {
        self.has_foreign_types || self.signs.iter().any(|sign| sign != name)
    }

    /// Returns the type of the layer that contains the invalid field, if the chosen Caffe version lacks that type.
    fn foreign_type(&self, violation: &Violation) -> Option<&str> {
        let at = self.tree.field(violation.field).name.start();
        let later = self
            .foreign_layers
            .partition_point(|(span, _)| span.end() <= at);
        let (span, name) = self.foreign_layers.get(later)?;
        span.touches(at).then_some(name)
    }

    fn holder(&self, violation: &Violation) -> &'static str {
        let parent = violation
            .parent
            .and_then(|parent| self.binding.types[parent as usize]);
        parent.map_or(self.root.holder(), |parent| parent.name)
    }

    fn known_field(&self, violation: &Violation, field: &Field, declared: &FieldType) -> Fault {
        let name = declared.name;
        match violation.kind {
            ViolationKind::UnknownEnumValue(values) => self
                .unknown_enum_value(violation, declared, values)
                .for_value_of(declared)
                .at(field.value, FaultKind::UnknownEnumValue),
            ViolationKind::NotRepeated => {
                let finding = Finding::new(
                    field.span(),
                    format!("the field \"{name}\" takes one value, not a list"),
                );
                self.repeated(finding.of_kind(FaultKind::ValueType), violation, declared)
            }
            ViolationKind::Duplicate { first } => {
                let finding =
                    Finding::new(field.name, format!("the field \"{name}\" is given twice"))
                        .label("given again here")
                        .related(self.tree.field(first).name, "first given here");
                self.repeated(
                    finding.of_kind(FaultKind::DuplicateField),
                    violation,
                    declared,
                )
            }
            ViolationKind::Lacks(lacking) => Finding::new(
                field.name,
                format!("{name} lacks the required field {}", lacking.name),
            )
            .help(format!("{REFUSES} Add the field."))
            .of_kind(FaultKind::MissingField),
            ViolationKind::WrongValue | ViolationKind::UnknownName(_) => {
                self.wrong_value(field, declared)
            }
        }
    }

    fn is_solver(&self, message: &MessageType) -> bool {
        message.name == self.fork.schema.solver.name
    }
}
