//! Matches each field of a syntax tree with its declaration in the schema, and lists the violations.

use smallvec::SmallVec;

use super::{EnumType, FieldKind, FieldType, MessageType, Schema, union};
use crate::base::source::decode;
use crate::base::wording::nearest;
use crate::text::syntax::{Field, FieldId, Tree, ValueKind, literal};

pub struct Binding {
    /// The schema declaration of each field in the syntax tree, or `None` if the field is unknown.
    pub types: Vec<Option<&'static FieldType>>,
    pub violations: Vec<Violation>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Net,
    Solver,
}

impl Root {
    pub fn message(self, schema: &Schema) -> &'static MessageType {
        match self {
            Self::Net => schema.net,
            Self::Solver => schema.solver,
        }
    }

    /// Returns the block name that stands for this kind of file's top level in `union::held_by`.
    pub fn holder(self) -> &'static str {
        match self {
            Self::Net => union::NET,
            Self::Solver => union::SOLVER,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Violation {
    pub field: FieldId,
    pub parent: Option<FieldId>,
    pub kind: ViolationKind,
    /// True if another fork accepts the field as it is written, and it was read the way that fork reads it.
    pub is_understood: bool,
}

#[derive(Clone, Copy)]
pub enum ViolationKind {
    UnknownName(&'static MessageType),
    UnknownEnumValue(&'static EnumType),
    WrongValue,
    NotRepeated,
    Duplicate { first: FieldId },
    Lacks(&'static FieldType),
}

/// Checks a syntax tree against a schema. If `knows_other_forks` is true, a field that the schema lacks is looked up in
/// the schemas of all other known forks.
pub fn bind(
    tree: &Tree,
    bytes: &[u8],
    schema: &Schema,
    root: Root,
    knows_other_forks: bool,
) -> Binding {
    let binding = Binding {
        types: vec![None; tree.fields.len()],
        violations: Vec::new(),
    };
    let mut binder = Binder {
        tree,
        bytes,
        binding,
        knows_other_forks,
    };
    binder.block(None, root.holder(), root.message(schema));
    binder.binding
}

/// Whether a name is one letter away from a field of this message, and is not a field of any known fork.
fn is_slip(name: &str, message: &MessageType) -> bool {
    nearest(name, message.field_names()).is_some_and(|meant| meant.is_slip)
        && !union::has_field_named(name)
}

struct Binder<'a> {
    tree: &'a Tree,
    bytes: &'a [u8],
    binding: Binding,
    knows_other_forks: bool,
}

/// The non-repeated fields seen so far in a block: each field's number and its first occurrence.
type Given = SmallVec<[(u32, FieldId); 16]>;

impl Binder<'_> {
    fn block(&mut self, parent: Option<FieldId>, holder: &str, message: &'static MessageType) {
        let mut given = Given::new();
        for id in self.tree.children(parent) {
            let field = self.tree.field(id);
            let name = &self.bytes[field.name.range()];
            let Some(declared) = message.field(name) else {
                let is_understood = self
                    .elsewhere(holder, name)
                    .is_some_and(|declared| self.foreign(id, declared));
                self.report(
                    id,
                    parent,
                    ViolationKind::UnknownName(message),
                    is_understood,
                );
                continue;
            };
            self.binding.types[id as usize] = Some(declared);
            if let Some(kind) = self.repetition(id, declared, &mut given) {
                let is_understood = self
                    .elsewhere(holder, name)
                    .is_some_and(|other| other.is_repeated);
                self.report(id, parent, kind, is_understood);
            }
            if let (FieldKind::Message(inner), ValueKind::Block) = (declared.kind, field.kind) {
                self.block(Some(id), declared.name, inner);
            } else if let Some(kind) = self.value(field, declared.kind) {
                let is_understood = matches!(kind, ViolationKind::UnknownEnumValue(_))
                    && field.kind == ValueKind::Word
                    && self
                        .elsewhere(holder, name)
                        .is_some_and(|other| self.foreign(id, other));
                self.report(id, parent, kind, is_understood);
            }
        }
        if let Some(block) = parent {
            for required in message.required_fields() {
                if given.iter().all(|(number, _)| *number != required.number) {
                    self.report(block, parent, ViolationKind::Lacks(required), false);
                }
            }
        }
    }

    fn elsewhere(&self, holder: &str, name: &[u8]) -> Option<&'static FieldType> {
        if self.knows_other_forks {
            union::held_by(holder)?.field(name)
        } else {
            None
        }
    }

    /// Checks a field that only another fork declares, and returns whether its value has the right type. Inside it, only
    /// likely typos are reported, because forks give the same block different fields.
    fn foreign(&mut self, id: FieldId, declared: &'static FieldType) -> bool {
        let field = self.tree.field(id);
        if let (FieldKind::Message(message), ValueKind::Block) = (declared.kind, field.kind) {
            for inner in self.tree.children(Some(id)) {
                let name = &self.bytes[self.tree.field(inner).name.range()];
                if let Some(declared) = message.field(name) {
                    self.foreign(inner, declared);
                } else if is_slip(&decode(name), message) {
                    self.report(inner, Some(id), ViolationKind::UnknownName(message), false);
                }
            }
        } else if self.value(field, declared.kind).is_some() {
            return false;
        }
        self.binding.types[id as usize] = Some(declared);
        true
    }

    fn report(
        &mut self,
        field: FieldId,
        parent: Option<FieldId>,
        kind: ViolationKind,
        is_understood: bool,
    ) {
        self.binding.violations.push(Violation {
            field,
            parent,
            kind,
            is_understood,
        });
    }

    fn repetition(
        &self,
        id: FieldId,
        declared: &FieldType,
        given: &mut Given,
    ) -> Option<ViolationKind> {
        if declared.is_repeated {
            return None;
        }
        let field = self.tree.field(id);
        match given.iter().find(|(number, _)| *number == declared.number) {
            // This is a later element of a list that has already been reported.
            Some(&(_, first)) if self.tree.field(first).name == field.name => None,
            Some(&(_, first)) => Some(ViolationKind::Duplicate { first }),
            None => {
                given.push((declared.number, id));
                field.in_list.then_some(ViolationKind::NotRepeated)
            }
        }
    }

    fn value(&self, field: &Field, kind: FieldKind) -> Option<ViolationKind> {
        let text = &self.bytes[field.value.range()];
        let fits = match (kind, field.kind) {
            (_, ValueKind::Broken | ValueKind::EmptyList) | (FieldKind::Text, ValueKind::Text) => {
                true
            }
            (FieldKind::Float, ValueKind::Number | ValueKind::Word) => {
                literal::float(text).is_some()
            }
            (FieldKind::Bool, ValueKind::Number | ValueKind::Word) => {
                literal::boolean(text).is_some()
            }
            (FieldKind::Enum(values), ValueKind::Number | ValueKind::Word) => {
                return values
                    .value(text)
                    .is_none()
                    .then_some(ViolationKind::UnknownEnumValue(values));
            }
            (_, ValueKind::Number) => kind.integer_range().is_some_and(|(least, _)| {
                (least < 0 || text[0] != b'-') && integer_value(kind, text).is_some()
            }),
            _ => false,
        };
        (!fits).then_some(ViolationKind::WrongValue)
    }
}

/// Parses an integer. Returns `None` if it is invalid or outside the range of the field's type.
pub fn integer_value(kind: FieldKind, text: &[u8]) -> Option<i128> {
    let is_in_range = |value: &i128| {
        kind.integer_range()
            .is_none_or(|(least, most)| (least..=most).contains(value))
    };
    literal::integer(text).filter(is_in_range)
}
