//! Says what each misfit between a text and its schema is, how sure that is, and what was probably meant.

mod names;
mod repeats;
mod values;

use rustc_hash::FxHashMap;

use crate::fault::{Fault, FaultKind};
use crate::finding::Finding;
use crate::forks::{Elsewhere, Fork};
use crate::schema::{Binding, FieldType, MessageType, Misfit, MisfitKind};
use crate::source::Source;
use crate::syntax::{Field, MAX_FAULTS, Tree};
use names::UnknownName;

const REFUSES: &str = "Caffe refuses to parse the file.";

struct Explainer<'a> {
    source: &'a Source,
    tree: &'a Tree,
    binding: &'a Binding,
    fork: &'a Fork,
    /// It has a field of a fork that is not built in, which may repeat others.
    is_for_a_fork: bool,
}

pub fn explain(source: &Source, tree: &Tree, binding: &Binding, fork: &Fork) -> Vec<Fault> {
    let is_a_forks = |misfit: &Misfit| match misfit.kind {
        MisfitKind::UnknownName(owner) => {
            Elsewhere::find(owner.name, &source.text(tree.field(misfit.field).name)).is_some()
        }
        _ => false,
    };
    let has_duplicates = binding
        .misfits
        .iter()
        .any(|misfit| matches!(misfit.kind, MisfitKind::Duplicate { .. }));
    let is_for_a_fork =
        fork.is_guessed() && has_duplicates && binding.misfits.iter().any(is_a_forks);
    let explainer = Explainer {
        source,
        tree,
        binding,
        fork,
        is_for_a_fork,
    };

    // Looking for a near name is slow, and a fork's field may come in every layer.
    let mut unknown: FxHashMap<(&str, &[u8]), UnknownName> = FxHashMap::default();
    let mut faults = Vec::new();
    for misfit in binding.misfits.iter().take(MAX_FAULTS) {
        let field = tree.field(misfit.field);
        if is_misnested(tree, field) {
            continue;
        }
        if let MisfitKind::UnknownName(owner) = misfit.kind {
            let key = (owner.name, &source.bytes[field.name.range()]);
            let verdict = unknown
                .entry(key)
                .or_insert_with(|| explainer.unknown_field(misfit, owner));
            faults.push(verdict.at(field.name, FaultKind::UnknownField));
        } else if let Some(declared) = binding.types[misfit.field as usize] {
            faults.push(explainer.known_field(misfit.kind, field, declared));
        }
    }
    faults
}

/// Where the place of a brace was guessed, a field may only seem to be in the wrong block.
fn is_misnested(tree: &Tree, field: &Field) -> bool {
    let start = field.name.start();
    let around = tree
        .misnested
        .get(tree.misnested.partition_point(|span| span.end() <= start));
    around.is_some_and(|span| span.start() <= start)
}

impl Explainer<'_> {
    fn known_field(&self, kind: MisfitKind, field: &Field, declared: &FieldType) -> Fault {
        let name = declared.name;
        match kind {
            MisfitKind::UnknownEnumValue(values) => self
                .unknown_enum_value(field, declared, values)
                .at(field.value, FaultKind::UnknownEnumValue),
            MisfitKind::NotRepeated => {
                let finding =
                    Finding::new(field.span(), format!("{name} takes one value, not a list"));
                self.repeated(finding.of_kind(FaultKind::ValueType), declared)
            }
            MisfitKind::Duplicate { first } => {
                let finding = Finding::new(field.name, format!("{name} is given twice"))
                    .label("given again here")
                    .related(self.tree.field(first).name, "first given here");
                self.repeated(finding.of_kind(FaultKind::DuplicateField), declared)
            }
            MisfitKind::Lacks(lacking) => {
                Finding::new(field.name, format!("{name} needs {}", lacking.name))
                    .help(format!("{REFUSES} The field is required."))
                    .of_kind(FaultKind::MissingField)
            }
            MisfitKind::WrongValue | MisfitKind::UnknownName(_) => {
                self.wrong_value(field, declared)
            }
        }
    }

    fn is_solver(&self, message: &MessageType) -> bool {
        message.name == self.fork.schema.solver.name
    }
}
