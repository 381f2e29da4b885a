//! Matches each field of a tree with its declaration, and lists what does not fit.

use smallvec::SmallVec;

use super::{EnumType, FieldKind, FieldType, MessageType};
use crate::syntax::{Field, FieldId, Tree, ValueKind, literal};

pub struct Binding {
    /// For each field of the tree.
    pub types: Vec<Option<&'static FieldType>>,
    pub misfits: Vec<Misfit>,
}

#[derive(Clone, Copy)]
pub struct Misfit {
    pub field: FieldId,
    pub parent: Option<FieldId>,
    pub kind: MisfitKind,
}

#[derive(Clone, Copy)]
pub enum MisfitKind {
    UnknownName(&'static MessageType),
    UnknownEnumValue(&'static EnumType),
    WrongValue,
    NotRepeated,
    Duplicate { first: FieldId },
    Lacks(&'static FieldType),
}

pub fn bind(tree: &Tree, bytes: &[u8], root: &'static MessageType) -> Binding {
    let binding = Binding {
        types: vec![None; tree.fields.len()],
        misfits: Vec::new(),
    };
    let mut binder = Binder {
        tree,
        bytes,
        binding,
    };
    binder.block(None, root);
    binder.binding
}

struct Binder<'a> {
    tree: &'a Tree,
    bytes: &'a [u8],
    binding: Binding,
}

/// The fields of a block that take one value: each one's number, and where it is first given.
type Given = SmallVec<[(u32, FieldId); 16]>;

impl Binder<'_> {
    fn block(&mut self, parent: Option<FieldId>, message: &'static MessageType) {
        let mut given = Given::new();
        for id in self.tree.children(parent) {
            let field = self.tree.field(id);
            let Some(declared) = message.field(&self.bytes[field.name.range()]) else {
                self.report(id, parent, MisfitKind::UnknownName(message));
                continue;
            };
            self.binding.types[id as usize] = Some(declared);
            if let Some(kind) = self.repetition(id, declared, &mut given) {
                self.report(id, parent, kind);
            }
            if let (FieldKind::Message(inner), ValueKind::Block) = (declared.kind, field.kind) {
                self.block(Some(id), inner);
            } else if let Some(kind) = self.value(field, declared.kind) {
                self.report(id, parent, kind);
            }
        }
        if let Some(block) = parent {
            for required in message.fields().iter().filter(|field| field.is_required) {
                if given.iter().all(|(number, _)| *number != required.number) {
                    self.report(block, parent, MisfitKind::Lacks(required));
                }
            }
        }
    }

    fn report(&mut self, field: FieldId, parent: Option<FieldId>, kind: MisfitKind) {
        self.binding.misfits.push(Misfit {
            field,
            parent,
            kind,
        });
    }

    fn repetition(
        &self,
        id: FieldId,
        declared: &FieldType,
        given: &mut Given,
    ) -> Option<MisfitKind> {
        if declared.is_repeated {
            return None;
        }
        let field = self.tree.field(id);
        match given.iter().find(|(number, _)| *number == declared.number) {
            // A later element of a list that has been reported.
            Some(&(_, first)) if self.tree.field(first).name == field.name => None,
            Some(&(_, first)) => Some(MisfitKind::Duplicate { first }),
            None => {
                given.push((declared.number, id));
                field.in_list.then_some(MisfitKind::NotRepeated)
            }
        }
    }

    fn value(&self, field: &Field, kind: FieldKind) -> Option<MisfitKind> {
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
                    .then_some(MisfitKind::UnknownEnumValue(values));
            }
            (_, ValueKind::Number) => kind.integer_range().is_some_and(|(least, _)| {
                (least < 0 || text[0] != b'-') && integer_value(kind, text).is_some()
            }),
            _ => false,
        };
        (!fits).then_some(MisfitKind::WrongValue)
    }
}

/// A whole number, unless it is out of its field's range.
pub fn integer_value(kind: FieldKind, text: &[u8]) -> Option<i128> {
    let is_in_range = |value: &i128| {
        kind.integer_range()
            .is_none_or(|(least, most)| (least..=most).contains(value))
    };
    literal::integer(text).filter(is_in_range)
}
