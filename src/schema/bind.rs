//! Matches each field of a tree with its declaration, and lists what does not fit.

use smallvec::SmallVec;

use super::{FieldKind, FieldType, MessageId, Schema};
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
    UnknownName(MessageId),
    UnknownEnumValue,
    WrongValue,
    NotRepeated,
    Duplicate { first: FieldId },
    Lacks(&'static FieldType),
}

pub fn bind(tree: &Tree, bytes: &[u8], schema: &'static Schema, root: MessageId) -> Binding {
    let mut binder = Binder {
        tree,
        bytes,
        schema,
        binding: Binding {
            types: vec![None; tree.fields.len()],
            misfits: vec![],
        },
    };
    binder.block(None, root);
    binder.binding
}

struct Binder<'a> {
    tree: &'a Tree,
    bytes: &'a [u8],
    schema: &'static Schema,
    binding: Binding,
}

impl Binder<'_> {
    fn block(&mut self, parent: Option<FieldId>, message_id: MessageId) {
        let message = &self.schema.messages[message_id];
        let mut singular: SmallVec<[(u32, FieldId); 16]> = SmallVec::new();
        for id in self.tree.children(parent) {
            let field = self.tree.field(id);
            let misfit = |kind| Misfit {
                field: id,
                parent,
                kind,
            };
            let Some(declared) = message.field(&self.bytes[field.name.range()]) else {
                self.binding
                    .misfits
                    .push(misfit(MisfitKind::UnknownName(message_id)));
                continue;
            };
            self.binding.types[id as usize] = Some(declared);
            if !declared.is_repeated {
                match singular
                    .iter()
                    .find(|(number, _)| *number == declared.number)
                {
                    Some(&(_, first)) if self.tree.field(first).name == field.name => {}
                    Some(&(_, first)) => self
                        .binding
                        .misfits
                        .push(misfit(MisfitKind::Duplicate { first })),
                    None => {
                        singular.push((declared.number, id));
                        self.binding
                            .misfits
                            .extend(field.in_list.then(|| misfit(MisfitKind::NotRepeated)));
                    }
                }
            }
            match (declared.kind, field.kind) {
                (FieldKind::Message(inner), ValueKind::Block) => self.block(Some(id), inner),
                _ => self
                    .binding
                    .misfits
                    .extend(self.value(field, declared.kind).map(misfit)),
            }
        }
        if let Some(block) = parent.filter(|_| message.has_required) {
            let is_absent = |field: &&FieldType| {
                field.is_required && singular.iter().all(|given| given.0 != field.number)
            };
            let lacking = message.fields.iter().filter(is_absent);
            self.binding.misfits.extend(lacking.map(|field| Misfit {
                field: block,
                parent,
                kind: MisfitKind::Lacks(field),
            }));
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
            (FieldKind::Enum(id), ValueKind::Number | ValueKind::Word) => {
                return enum_value(self.schema, id, text)
                    .is_none()
                    .then_some(MisfitKind::UnknownEnumValue);
            }
            (_, ValueKind::Number) => integer_range(kind).is_some_and(|(least, _)| {
                (least < 0 || text[0] != b'-') && integer_value(kind, text).is_some()
            }),
            _ => false,
        };
        (!fits).then_some(MisfitKind::WrongValue)
    }
}

pub(super) fn integer_range(kind: FieldKind) -> Option<(i128, i128)> {
    match kind {
        FieldKind::Int32 => Some((i32::MIN.into(), i32::MAX.into())),
        FieldKind::Int64 => Some((i64::MIN.into(), i64::MAX.into())),
        FieldKind::Uint32 => Some((0, u32::MAX.into())),
        FieldKind::Uint64 => Some((0, u64::MAX.into())),
        _ => None,
    }
}

/// A whole number, unless it is out of its field's range.
pub fn integer_value(kind: FieldKind, text: &[u8]) -> Option<i128> {
    literal::integer(text).filter(|value| {
        integer_range(kind).is_none_or(|(least, most)| (least..=most).contains(value))
    })
}

/// The name of an enum value that is written by name or by number.
pub fn enum_value(schema: &'static Schema, id: usize, text: &[u8]) -> Option<&'static str> {
    let number = literal::integer(text);
    let mut values = schema.enums[id].values.iter();
    values
        .find(|(name, value)| name.as_bytes() == text || number == Some((*value).into()))
        .map(|(name, _)| name.as_str())
}
